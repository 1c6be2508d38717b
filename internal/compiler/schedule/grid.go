package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// blockGroup blocks along axis 0 run together, so that both operands of a product stay in L2.
const blockGroup = 16

// persist keeps CTAs resident, so that the producer loads for the next block while the body ends this one.
// Blocks are dealt out in turn if their loops of loads are equally long, and otherwise to whoever is free.
func persist(p *Plan) bool {
	if p.Producer == nil {
		return false
	}
	axes := blockAxes(p.Producer)
	for op := range blockOps(p.Producer) {
		if op.Code == ir.If && axes[op.Args[0]] != 0 && slices.ContainsFunc(op.Regions, func(r *ir.Region) bool { return endsLoads(r.Last()) }) {
			p.note(op, "resident CTAs draw tickets for blocks, since how much a block loads is decided here")
			p.Recipe.Tickets = true
		}
	}
	p.Recipe.Persistent = true
	return true
}

// endsLoads reports whether a jump leaves a loop of loads, or the block.
func endsLoads(jump *ir.Op) bool {
	return jump.Code == ir.Exit && (jump.Target == nil || jump.Target.Code == ir.Loop && holds(jump.Target, ir.Scheduled))
}

// regroup changes the order of blocks where they share tiles along both axis 0 and axis 1.
func regroup(p *Plan) bool {
	if p.Producer == nil {
		return false
	}
	axes, seen := blockAxes(p.Producer), map[uint8]bool{}
	for op := range blockOps(p.Producer) {
		if fill, ok := scheduled[Fill](op); ok && fill.Slot.Ring.InLoop {
			var depends uint8
			for _, v := range op.Args {
				depends |= axes[v]
			}
			seen[depends&0b11] = true
		}
	}
	if seen[0b01] && seen[0b10] {
		p.Group = blockGroup
	}
	return p.Group != 0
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
		for op := range blockOps(r) {
			if flows(op, edge); op.Code == ir.BlockID {
				axes[op.Result()] = 1 << op.Attr.(int)
			}
			if op.Code != ir.Loop {
				for _, to := range op.Results {
					for _, from := range op.Args {
						edge(from, to)
					}
				}
			}
		}
	}
	return axes
}
