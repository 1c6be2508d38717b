package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Ring is a queue of tiles in shared memory, which the producer fills and the
// body empties. Each stage has a full and an empty barrier, and a Slot for each load.
type Ring struct {
	Slots         []*Slot
	Stages        int
	InLoop        bool
	ReadByThreads bool // and not only by wgmma
	Paired        bool // both CTAs of a cluster write to it
	Offset        int  // of the first stage
	Barriers      int  // offset of the full barriers, which the empty ones follow
}

// Slot is the place of one load in each stage of a Ring.
type Slot struct {
	Ring   *Ring
	Slabs  linear.Slabs
	Offset int       // in the stage
	Map    *Transfer // nil if TMA cannot make the load
}

// Bytes is the size of a stage.
func (r *Ring) Bytes() int {
	last := r.Slots[len(r.Slots)-1]
	return last.Offset + alignUp(last.Slabs.Bytes(), tileAlign)
}

// ByTMA reports whether TMA fills the ring, wherever a tile lies as it needs.
func (r *Ring) ByTMA() bool { return r.Slots[0].Map != nil }

// makeRings hands each load that feeds a product to a producer, which runs ahead of the body.
func makeRings(p *Plan) bool {
	if p.Warps+ProducerWarps > maxWarps {
		return false
	}
	slots, room := map[*ir.Op]*Slot{}, p.sharedRoom()-reserveBytes
	const mostTried = 4 * maxRings // each try walks the whole kernel
	needed, tried := newSlice(p), 0
	for _, load := range p.loadsOfProducts() {
		slabs := linear.Slabs{Shape: Shape(load.Result()), Size: load.Result().Kind().Size(), Inner: innerAxis(load)}
		if tried++; tried > mostTried {
			break
		}
		earlier, _ := p.around(load)
		switch {
		case p.Memory.Space(load.Args[1]) != Global || len(slabs.Shape) == 0 || load.Result().Kind() == ir.Bool:
		case earlier.conflicts(p.Memory.touchedBy(load)):
			p.note(load, "not loaded ahead: an earlier store or atomic of the block may change it")
		case slabs.Bytes() > room || len(slots) == maxRings:
			p.note(load, "not loaded ahead: no room in shared memory")
		case !needed.add(load):
			p.note(load, "not loaded ahead: its place, or whether it runs, depends on tiles or on memory that the kernel writes")
		default:
			room -= alignUp(slabs.Bytes(), tileAlign)
			slots[load] = &Slot{Slabs: slabs, Map: p.transfer(load, slabs)}
		}
	}
	if len(slots) == 0 {
		return false
	}
	p.Producer = needed.build(slots)
	for _, r := range blockRegions(p.Body) {
		p.sinkLoads(r, slots)
		p.acquireLoads(r, slots)
	}
	return true
}

// loadsOfProducts returns, in program order, the TileLoads from which a factor of an MMA is computed.
func (p *Plan) loadsOfProducts() []*ir.Op {
	feeds := map[*ir.Op]bool{}
	var visit func(v *ir.Value)
	visit = func(v *ir.Value) {
		if op := v.Def; op != nil && !feeds[op] {
			feeds[op] = true
			if op.Code == ir.Map || isView(op) {
				for _, arg := range op.Args {
					visit(arg)
				}
			}
		}
	}
	for _, op := range p.collect(ir.MMA) {
		visit(op.Args[0])
		visit(op.Args[1])
	}
	return slices.DeleteFunc(p.collect(ir.TileLoad), func(op *ir.Op) bool { return !feeds[op] })
}

// sinkLoads moves the loads that have slots, with the views of them, down to their
// first use, so that the body waits for a tile no sooner than it must.
func (p *Plan) sinkLoads(r *ir.Region, slots map[*ir.Op]*Slot) {
	var sinking []*ir.Op
	origin := func(op *ir.Op) *ir.Op { root, _ := trace(op.Result()); return root.Def }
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
				if root, _ := trace(v); slots[root.Def] != nil && !isView(o) {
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

// SlotOf returns the slot that holds v, or nil if v is not in a ring.
func SlotOf(v *ir.Value) *Slot {
	if acquire, ok := scheduled[Acquire](v.Def); ok {
		return acquire.Ring.Slots[v.Index]
	}
	return nil
}
