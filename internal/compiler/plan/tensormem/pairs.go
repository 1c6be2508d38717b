package tensormem

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/compiler/plan/tiling"
	"github.com/gotile/gotile/internal/ir"
)

// paysFrom is the fewest columns of sums at which a second factor is worth sharing.
const paysFrom = 128

// Pairs has the CTAs of two neighbours along axis 0 make their products together, if those have the same second factors.
// Each then loads half of them, and its tensor cores read the rest from the other's shared memory.
// That pays in a loop of wide products. A Cluster hint of 2 asks for it anyway, and one of 1 forbids it.
func Pairs(k plan.Kernel) bool {
	if k.Multiplier() == nil || !k.Blocks().Persistent || k.Hints.Cluster[0] == 1 {
		return false
	}
	code := plan.CodeOf(k.Multiplier())
	issues := code.Collect(ir.Issue)
	pays := func(op *ir.Op) bool { return op.OutermostLoop() != nil && op.Args[1].Type.Dim(1) >= paysFrom }
	if k.Hints.Cluster[0] < ir.Pair && !slices.ContainsFunc(issues, pays) {
		return false
	}
	if op, why := obstacleToPairs(k, issues); op != nil {
		k.Note(op, "no pair of CTAs: %s", why)
		return false
	}
	axes := map[slot]int{}
	for _, op := range issues {
		axes[slotOf(op.Args[1])] = columnAxis(op.Args[1])
	}
	guards := guardsOf(k)
	halves := planHalves(k, axes, guards)
	if halves == nil {
		return false
	}
	for _, g := range guards {
		g.repeat(k)
	}
	for _, h := range halves {
		h.apply(k)
	}
	for s, axis := range axes {
		ir.Edit(s.channel, func(c *ir.ChannelAttr) {
			c.Tiles = slices.Clone(c.Tiles)
			c.Tiles[s.tile] = halved(c.Tiles[s.tile], axis)
		})
	}
	for _, op := range code.Collect(ir.Consume, ir.SharedView) {
		if op.Code == ir.Consume {
			for i, t := range ir.ChannelOf(op).Tiles {
				op.Results[1+i].Type = t
			}
		} else if v := op.Result(); v.Type.Len() > op.Args[0].Type.Len() {
			v.Type = halved(v.Type, 1)
		}
	}
	k.DropUnusedMaps()
	k.EditBlocks(func(b *ir.BlocksAttr) { b.Paired, b.Halved, b.Across = true, true, false })
	return true
}

// A slot is one tile of a channel's stages.
type slot struct {
	channel *ir.Op
	tile    int
}

func slotOf(v *ir.Value) slot {
	v = plan.RootOf(v)
	return slot{v.Def.Args[0].Def, v.Index - 1}
}

// columnAxis returns the axis of the loaded matrix that is N in a second factor, or -1 if that is no view of a matrix as it is or transposed.
func columnAxis(factor *ir.Value) int {
	viewed, loaded := factor.Type.Slabs(), plan.RootOf(factor).Type.Slabs()
	if len(loaded.Shape) != 2 || loaded.Shape[loaded.Inner] != viewed.Shape[viewed.Inner] {
		return -1
	}
	return 1 ^ viewed.Inner ^ loaded.Inner
}

// obstacleToPairs returns an Op that rules them out, and why.
func obstacleToPairs(k plan.Kernel, issues []*ir.Op) (_ *ir.Op, why string) {
	if own := k.TensorProducts(); len(own) > 0 {
		return issues[0], "all products must then run ahead, and that of " + plan.Line(own[0]) + " does not"
	}
	for _, op := range issues {
		b, sums := op.Args[1], ir.SumsOf(ir.AccumulatorOf(op))
		if sums.Dim(0)%plan.TensorLanes != 0 || sums.Dim(1)%32 != 0 || op.Attr.(ir.MMAAttr).Width != sums.Dim(1) {
			return op, "that needs a result whose rows are a multiple of 128, and columns of 32 up to 256"
		}
		readsOtherwise := func(other *ir.Op) bool {
			isB := func(v *ir.Value) bool { return slotOf(v) == slotOf(b) }
			return isB(other.Args[0]) || slices.ContainsFunc(plan.ScalesOf(other), isB) || isB(other.Args[1]) && columnAxis(other.Args[1]) != columnAxis(b)
		}
		if columnAxis(b) < 0 || slices.ContainsFunc(issues, readsOtherwise) {
			return op, "its second factor is reshaped, or is also read in another way"
		}
	}
	// A CTA with no block of its own empties its channels first, and then its accumulators.
	if consumes := k.Code().Collect(ir.Consume); len(consumes) > 0 {
		for _, op := range k.Code().Collect(ir.Receive) {
			if op.OutermostLoop() != nil {
				return op, "threads read both its sums and " + plan.Line(consumes[0]) + " while it runs on"
			}
		}
	}
	return nil, ""
}

// A half is what a CTA of a pair makes of a load.
type half struct {
	load *ir.Op
	axis int
	tma  *ir.TMA
}

// planHalves plans each load into the given slots, cut along their axes. It returns nil, and notes why, if one cannot be shared.
func planHalves(k plan.Kernel, axes map[slot]int, guards []guard) (halves []half) {
	var mended []*ir.Op
	for _, g := range guards {
		mended = append(mended, g.Op)
	}
	isCommon, maps := tiling.InStep(k, mended...), k.Recipe.TensorMaps
	if isCommon == nil {
		return nil
	}
	for _, produce := range k.Produces() {
		for i, load := range plan.Loads(produce) {
			axis, isCut := axes[slot{produce.Args[0].Def, i}]
			if !isCut {
				continue
			}
			h, shorter := half{load: load, axis: axis}, *load
			shorter.Results = []*ir.Value{{Type: halved(load.Result().Type, axis)}}
			byTMA := ir.ChannelOf(produce).TMA
			if byTMA && load.Code == ir.TileLoad {
				h.tma = k.PlanTMA(&shorter, shorter.Result().Type.Slabs())
			}
			if load.Code != ir.TileLoad || !isCommon(load) || byTMA && h.tma == nil {
				k.Note(load, "no pair of CTAs: neighbours along axis 0 must load the same box as their second factor")
				k.Recipe.TensorMaps = maps
				return nil
			}
			halves = append(halves, h)
		}
	}
	return halves
}

func (h half) apply(k plan.Kernel) {
	tile, a := h.load.Result(), h.load.Access()
	tile.Type = halved(tile.Type, h.axis)
	k.Before(h.load.Owner(), func(b *ir.Builder) {
		skipped := b.Mul(b.Op(ir.Rank, nil, nil, ir.Scalar(ir.I64)).Result(), b.Int(ir.I64, tile.Type.Dim(h.axis)))
		a.Offsets[h.axis] = b.Add(a.Past(b, h.axis, 0), skipped)
	})
	h.load.SetAccess(a)
	ir.Edit(h.load, func(a *ir.AccessAttr) { a.TMA = h.tma })
}

// halved returns the type of half of a matrix in shared memory.
func halved(t ir.Type, axis int) ir.Type {
	shape := t.Shape()
	shape[axis] /= ir.Pair
	return ir.TileOf(t.Kind, shape...).InShared(t.Slabs().Inner)
}
