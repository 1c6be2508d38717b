package tiling

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// band blocks along axis 0 run together, so that both operands of a product stay in L2.
const band = 16

// Persist keeps CTAs resident, so that the producer loads for the next block while the consumer ends this one.
// Blocks are dealt out in turn if their loops of loads are equally long, and otherwise to whoever is free.
func Persist(k plan.Kernel) bool {
	for _, role := range k.Producers() {
		axes := blockAxes(plan.CodeOf(role))
		for _, op := range plan.CodeOf(role).Collect(ir.If) {
			if axes[op.Args[0]] != 0 && slices.ContainsFunc(op.Regions, func(r *ir.Region) bool { return endsLoads(r.Last()) }) {
				k.Note(op, "resident CTAs draw tickets for blocks, since how much a block loads is decided here")
				k.EditBlocks(func(b *ir.BlocksAttr) { b.Tickets = true })
			}
		}
		k.EditBlocks(func(b *ir.BlocksAttr) { b.Persistent = true })
	}
	return k.Blocks().Persistent
}

// endsLoads reports whether a jump leaves the block, a loop of loads, or a trip of one.
func endsLoads(jump *ir.Op) bool {
	if jump.Code == ir.Continue {
		return jump.OutermostLoop().Holds(ir.Produce)
	}
	if jump.Code != ir.Exit || jump.Target == nil {
		return jump.Code == ir.Exit
	}
	for op := jump; op != jump.Target; { // a return leaves the loops of its function too
		if op = op.Owner(); op.Code == ir.Loop && op.Holds(ir.Produce) {
			return true
		}
	}
	return false
}

// Regroup changes the order of blocks where they share tiles along both axis 0 and axis 1. L2 serves
// CTAs that are neighbours together, so those run the blocks that share the most.
func Regroup(k plan.Kernel) bool {
	axes, bytes := blockAxes(k.Body), map[uint8]int{}
	for _, op := range k.Produces() {
		for _, load := range plan.Loads(op) {
			if op.OutermostLoop() != nil {
				bytes[axesOf(load, axes)&0b11] += load.Result().Type.Bytes()
			}
		}
	}
	if bytes[0b01] > 0 && bytes[0b10] > 0 {
		k.EditBlocks(func(b *ir.BlocksAttr) {
			b.Band, b.Across = band, bytes[0b01] > bytes[0b10] && k.Hints.Cluster[0] < ir.Pair
		})
	}
	return k.Blocks().Band != 0
}

// axesOf returns the axes of the scalars from which an Op of a Produce is computed.
func axesOf(op *ir.Op, axes map[*ir.Value]uint8) (depends uint8) {
	for _, v := range op.Inputs() {
		if _, known := axes[v]; v.Type.Tile && !known {
			axes[v] = axesOf(v.Def, axes)
		}
		depends |= axes[v]
	}
	return depends
}

// blockAxes returns, for each value, the set of axes whose block id it is computed from.
func blockAxes(r *ir.Region) map[*ir.Value]uint8 {
	axes := map[*ir.Value]uint8{}
	for changed := true; changed; {
		changed = false
		edge := func(from, to *ir.Value) {
			if axes[from]&^axes[to] != 0 {
				axes[to], changed = axes[to]|axes[from], true
			}
		}
		for op := range r.Code() {
			for from, to := range op.Flows {
				edge(from, to)
			}
			if op.Code == ir.BlockID {
				axes[op.Result()] = 1 << op.Attr.(int)
			}
			if op.Code != ir.Loop {
				for _, to := range op.Results {
					for _, from := range sources(op) {
						edge(from, to)
					}
				}
			}
		}
	}
	return axes
}

// sources returns what op's results depend on, but for what flows out of its regions.
func sources(op *ir.Op) []*ir.Value {
	if op.IsScope() {
		return op.Inputs()
	}
	return op.Args
}
