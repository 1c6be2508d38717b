// Package pipeline is a modulo scheduler. It orders the operations around asynchronous products, so that
// the tensor cores, the copy engine and the threads all have work, whatever a loop computes.
//
// It starts from code in which each product is waited for at once, and each stage is released after
// its last reader. The operations of a loop's trip are the nodes of a graph of dependences (graph.go).
// A schedule gives each node a lag of 0 or 1 trips, and puts them all in one order. In attention,
//
//	source      S=Q·K  wait S  P=softmax(S)  O+=P·V  wait O
//	lag           0      0          0           1       1
//	scheduled   S=Q·K  O+=P′·V′  wait S  softmax(S)  wait O  P=...      ′ is of the trip before
//
// so the softmax runs beside a product. In a plain matrix product only the wait and the release lag, and
// one trip's product is queued before the last one's ends. Neither is known here by name: search.go tries
// lags, order.go orders the nodes for each within the registers, and cost.go says which is quickest.
// expand.go then writes the first trip, the loop, and the work that each way out has left to finish.
// Code outside loops is ordered in the same way, with no lags.
package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

// Schedule orders each run of operations that has an asynchronous product.
func Schedule(k plan.Kernel) (changed bool) {
	s := &scheduler{Kernel: k, pressure: plan.NewPressure()}
	if slices.ContainsFunc(k.Code().Collect(ir.MMA), plan.IsAsync) {
		s.memory, s.stages, s.live = memory.Of(k.Code()), k.StagesThatFit(), s.pressure.LiveBefore(k.Code(), isFence)
		for _, r := range slices.Backward(k.Code().Regions()) { // inner loops first
			changed = s.region(r) || changed
		}
	}
	if k.Hints.Defer == tile.On && !s.deferred {
		k.Hints.Defer = tile.Off // for Explain
	}
	return changed
}

type scheduler struct {
	plan.Kernel
	pressure plan.Pressure
	memory   memory.Map
	live     map[*ir.Op]plan.TileSet // at each fence
	stages   int                     // that the channels of loops can have
	deferred bool                    // some product runs a trip late
}

// isFence reports whether nothing moves across op: it may leave, or has a schedule of its own.
func isFence(op *ir.Op) bool {
	if len(op.Controlled()) == 0 {
		return op.Code.Terminates() || op.Code == ir.Check || op.Code == ir.Threads || op.Code == ir.Shared
	}
	return op.Holds(ir.Loop, ir.MMA, ir.Consume, ir.Release, ir.Threads, ir.Shared) || len(ir.Escapes(op)) > 0
}

// region orders the runs between the fences of r. In a loop, the last run may lag.
func (s *scheduler) region(r *ir.Region) (changed bool) {
	loop, start := r.Owner, 0
	for end, fence := range r.Ops {
		if !isFence(fence) {
			continue
		}
		run, head := r.Ops[start:end], r.Ops[:start]
		if start = end + 1; !slices.ContainsFunc(run, plan.IsAsync) {
			continue
		}
		g := s.newGraph(run, fence)
		if fence.Repeats(loop) {
			g.wrap(loop, head)
		} else if fence.OutermostLoop() != nil {
			g.noteFence(fence)
		}
		best := g.search()
		if best.lags.any() {
			s.deferred = s.deferred || g.defers(best.lags)
			best.expand()
			return true
		}
		changed = best.reorder(run) || changed
	}
	return changed
}
