package tiling

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Multicast pairs blocks up, if a hint asks for a cluster. Of each tile that both
// load, each then fetches half, for both. It is not the default, since a block
// with no neighbour wastes a multiprocessor.
func Multicast(k plan.Kernel) bool {
	if min(k.Hints.Cluster[0], k.Target.ClusterCTAs) < ir.Pair || !k.Blocks().Persistent || k.Multiplier() != nil {
		return false
	}
	isCommon := InStep(k)
	if isCommon == nil {
		return false
	}
	var common []*ir.Op
	readers := map[int][]*ir.Op{}
	for _, op := range k.Produces() {
		for _, load := range plan.Loads(op) {
			if t := ir.TMAOf(load); t != nil {
				for _, index := range t.Maps {
					readers[index] = append(readers[index], load)
				}
				if isCommon(load) {
					common = append(common, load)
				}
			}
		}
	}
	for _, load := range common {
		// Halving may change a tensor map, so it is done once for all the loads that use it, as those of an unrolled loop do.
		t := *ir.TMAOf(load)
		twins := readers[t.Maps[0]]
		differs := func(op *ir.Op) bool {
			return !slices.Contains(common, op) || op.Code != load.Code || op.Result().Type != load.Result().Type || !slices.Equal(ir.TMAOf(op).Maps, t.Maps)
		}
		hasOthers := func(index int) bool { return !slices.Equal(readers[index], twins) }
		if twins[0] == load && !slices.ContainsFunc(twins, differs) && !slices.ContainsFunc(t.Maps, hasOthers) && halve(k, &t, load.Result().Type.Slabs()) {
			for _, twin := range twins {
				ir.SetTMA(twin, &t)
				ir.Edit(twin.Owner().Args[0].Def, func(c *ir.ChannelAttr) { c.Multicast = true })
			}
			k.EditBlocks(func(b *ir.BlocksAttr) { b.Paired = true })
		}
	}
	return k.Blocks().Paired
}

// InStep returns a test of whether neighbours along axis 0 make the same load. It returns nil, and notes why, unless their producers can run in step.
// It passes over the Ops that its caller will mend.
func InStep(k plan.Kernel, mended ...*ir.Op) (isCommon func(load *ir.Op) bool) {
	// A CTA with no block of its own makes its neighbour's loads, and nothing orders those.
	if i := slices.IndexFunc(k.Produces(), func(op *ir.Op) bool { return ir.ChannelOf(op).Overwritten }); i >= 0 {
		k.Note(k.Produces()[i], "no cluster: the kernel may change what is loaded here; write to an array that does not overlap it")
		return nil
	}
	axes := blockAxes(k.Body)
	for _, role := range k.Producers() {
		for _, op := range plan.CodeOf(role).Collect(ir.If, ir.Poll, ir.Item) {
			if slices.ContainsFunc(mended, func(o *ir.Op) bool { return op == o || op.Inside(o) }) {
				continue
			} else if op.Code != ir.If || axes[op.Args[0]]&1 != 0 || k.Blocks().Tickets && axes[op.Args[0]] != 0 {
				k.Note(op, "no cluster: neighbours may go different ways here; bound the loop by an array's extent, alike in all blocks")
				return nil
			}
		}
	}
	return func(load *ir.Op) bool { return axesOf(load, axes)&1 == 0 }
}

// DiffersInPair returns a test of whether a value may differ between neighbours along axis 0.
func DiffersInPair(k plan.Kernel) func(*ir.Value) bool {
	axes := blockAxes(k.Body)
	return func(v *ir.Value) bool { return axes[v]&1 != 0 }
}

// halve leaves each CTA half of the boxes of a transfer, or else half of each box, if it can.
func halve(k plan.Kernel, t *ir.TMA, s linear.Slabs) bool {
	if even := t.Boxes.Without(s.Shape.OddBits()); len(even) > 0 {
		t.Half = even[len(even)-1]
		t.Boxes = t.Boxes.Without(t.Half)
		return true
	}
	order := s.Shape.Order(s.Inner)
	top := order[len(order)-1]
	if s.Rows() < 16 || len(t.Pages) > 0 || t.Boxes.Without(s.Shape.Axis(s.Inner).Mask()).Mask() != 0 {
		return false
	}
	box := k.Recipe.TensorMaps[t.Maps[0]].Box
	outermost := len(box) - 1
	for box[outermost] == 1 {
		outermost--
	}
	half := top / uint32(linear.Ceil(box[outermost])/2) * uint32(box[outermost]/2)
	if box[outermost]%2 != 0 || s.Place(half)%ir.BoxAlign != 0 {
		return false
	}
	for _, index := range t.Maps {
		k.Recipe.TensorMaps[index].Box[outermost] /= 2
	}
	t.Half = half
	return true
}
