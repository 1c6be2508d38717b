package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// sinkLoads moves the loads that have slots, with the views of them, down to their
// first use, so that the body waits for a tile no sooner than it must.
func (p *Plan) sinkLoads(r *ir.Region, slots map[*ir.Op]*Slot) {
	var sinking []*ir.Op
	origin := func(op *ir.Op) *ir.Op { return rootOf(op.Result()).Def }
	p.rebuild(r, func(b *ir.Builder, op *ir.Op) {
		if slots[op] != nil || isView(op) && slices.Contains(sinking, origin(op)) {
			sinking = append(sinking, op)
			return
		}
		blocked, due := len(sinking) > 0 && op.Effect() == ir.Writes, map[*ir.Op]bool{}
		for _, s := range sinking {
			due[origin(s)] = due[origin(s)] || blocked || uses(op, s.Result())
		}
		for _, loads := range []bool{true, false} {
			for _, s := range sinking {
				if due[origin(s)] && (slots[s] != nil) == loads {
					keep(b, s)
				}
			}
		}
		sinking = slices.DeleteFunc(sinking, func(s *ir.Op) bool { return due[origin(s)] })
		keep(b, op)
	})
}

// acquireLoads puts an Acquire in place of each run of loads. Loads share a ring,
// and so its barriers, where one product is the only use of them all.
func (p *Plan) acquireLoads(r *ir.Region, slots map[*ir.Op]*Slot) {
	ops, users := r.Ops, map[*ir.Op][]*ir.Op{}
	for _, op := range ops {
		for o := range inner(op) {
			for _, v := range o.Args {
				if root := rootOf(v); slots[root.Def] != nil && !isView(o) {
					users[root.Def] = append(users[root.Def], op)
				}
			}
		}
	}
	var previous *ir.Op
	p.rebuild(r, func(b *ir.Builder, op *ir.Op) {
		slot, joins := slots[op], slots[previous]
		defer func() { previous = op }()
		if slot == nil {
			keep(b, op)
			return
		}
		if joins != nil && (joins.Map == nil) == (slot.Map == nil) && slices.Equal(users[op], users[previous]) {
			slot.Ring, slot.Offset = joins.Ring, joins.Ring.Bytes()
		} else {
			slot.Ring = &Ring{InLoop: outermostLoop(op) != nil, Stages: 1}
			p.Rings = append(p.Rings, slot.Ring)
			b.Op(ir.Scheduled, Acquire{slot.Ring}, nil)
		}
		slot.Ring.Slots = append(slot.Ring.Slots, slot)
		acquire, tile := b.Region.Last(), op.Result()
		tile.Def, tile.Index = acquire, len(acquire.Results)
		acquire.Results = append(acquire.Results, tile)
	})
}
