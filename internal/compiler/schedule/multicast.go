package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Pair is the size of a cluster: two blocks that are neighbours along axis 0.
const Pair = 2

// multicast pairs blocks up, if a hint asks for a cluster. Of each tile that both
// load, each then fetches half, for both. It is not the default, since a block
// with no neighbour wastes a multiprocessor.
func multicast(p *Plan) bool {
	if p.Signature.Hints.Cluster[0] < Pair || !p.Recipe.Persistent {
		return false
	}
	axes := blockAxes(p.Producer)
	alike := func(op *ir.Op) bool {
		return !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return axes[v]&1 != 0 })
	}
	var common []*Slot
	readers := map[int]int{}
	for op := range blockOps(p.Producer) {
		if op.Code == ir.If && (!alike(op) || p.Recipe.Tickets && axes[op.Args[0]] != 0) {
			p.note(op, "no cluster: blocks may go different ways here")
			return false
		}
		if fill, ok := scheduled[Fill](op); ok && fill.Slot.Map != nil {
			if readers[fill.Slot.Map.Map]++; alike(op) {
				common = append(common, fill.Slot)
			}
		}
	}
	for _, slot := range common {
		if t := slot.Map; readers[t.Map] == 1 && p.halve(t, slot.Slabs) {
			t.Half, t.Boxes = t.Boxes[len(t.Boxes)-1], t.Boxes[:len(t.Boxes)-1]
			slot.Ring.Paired, p.Recipe.Cluster = true, Pair
		}
	}
	return p.Recipe.Cluster != 0
}

// halve makes sure that a transfer has at least two boxes, if it can.
func (p *Plan) halve(t *Transfer, s linear.Slabs) bool {
	if len(t.Boxes) > 0 {
		return true
	}
	if s.Rows() < 16 {
		return false
	}
	box := p.Recipe.TensorMaps[t.Map].Box
	outermost := len(box) - 1
	for box[outermost] == 1 {
		outermost--
	}
	box[outermost] /= 2
	order := s.Shape.Order(s.Inner)
	t.Boxes = order[len(order)-1:]
	return true
}
