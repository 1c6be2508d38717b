package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

// PingPong has the warpgroups start a loop's products one after another, where threads have work
// between those. Left alone they tend to fall into step, and then all want the tensor cores
// at once, and all the other units next.
func PingPong(k plan.Kernel) bool {
	s := &scheduler{Kernel: k, pressure: plan.NewPressure()}
	for _, loop := range k.Code().Collect(ir.Loop) {
		body := loop.Regions[0]
		first, last := s.turnIn(body.Ops)
		if k.Warps() < 8 || first == nil || k.Hints.PingPong == tile.Off {
			continue
		}
		// Warpgroups that wait for each other are in step anyway.
		if i := slices.IndexFunc(body.Ops, holdsBarrier); i >= 0 {
			if at := body.Ops[i]; !at.Holds(ir.MMA) {
				k.Note(first, "no ping-pong between warpgroups: they wait for each other at %s; keep each row of a tile in one warp, and out of a product's second factor", plan.Line(at))
			}
			continue
		}
		k.Before(first, func(b *ir.Builder) { b.Op(ir.TakeTurn, nil, nil) })
		k.Before(last.Following()[0], func(b *ir.Builder) { b.Pos = last.Pos; b.Op(ir.PassTurn, nil, nil) })
		k.Note(first, "warpgroups play ping-pong: one starts its products while the others do their arithmetic")
		ir.Edit(k.Consumer(), func(r *ir.RoleAttr) { r.PingPong = true })
	}
	return ir.Attr[ir.RoleAttr](k.Consumer()).PingPong
}

// holdsBarrier reports whether warps wait for each other in op, on a way that stays in its loop.
func holdsBarrier(op *ir.Op) bool {
	out := ir.WaysOut(op)
	for o := range op.Nested() {
		if (o.Code == ir.Barrier || o.Code == ir.Stash || plan.InTensorMemory(o) || plan.UsesScratch(o)) && !slices.Contains(out, o.Parent) {
			return true
		}
	}
	return false
}

// turnIn returns the ends of the longest burst of products in a trip: those with little between them.
// It returns nil if threads have too little other work to fill the turns of others.
func (s *scheduler) turnIn(trip []*ir.Op) (first, last *ir.Op) {
	const little = 32 // cycles
	var start *ir.Op
	burst, longest, tensor, arithmetic, products := 0, 0, 0, 0, 0
	for _, op := range trip {
		cycles, latency := s.cost(op)
		switch {
		case plan.IsAsync(op):
			if products++; start == nil {
				start, burst = op, 0
			}
			if burst, tensor = burst+latency, tensor+latency; burst > longest {
				first, last, longest = start, op, burst
			}
		case isFence(op):
			start = nil
		case op.Code != ir.Consume:
			if arithmetic += cycles; cycles > little {
				start = nil
			}
		}
	}
	if s.Hints.PingPong != tile.On && (products < 2 || 2*arithmetic < tensor) { // with one product, the wait for it is turn enough
		return nil, nil
	}
	return first, last
}
