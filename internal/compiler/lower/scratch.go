package lower

import (
	"math"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// extent is a range of bytes.
type extent struct{ from, to int }

// takeScratch returns the address of some scratch that nobody reads. Small uses
// take turns at two places, which saves a barrier between them.
func (l *lowerer) takeScratch(bytes int) *ir.Value {
	const turn = 1024
	l.taken = extent{0, bytes}
	if bytes <= turn && l.busy.from == 0 && l.busy.to > 0 && l.busy.to <= turn && l.scratch.Bytes >= 2*turn {
		l.taken = extent{turn, turn + bytes}
	}
	if l.taken.from < l.busy.to && l.busy.from < l.taken.to {
		l.barrier()
	}
	l.Recipe.SharedBytes = max(l.Recipe.SharedBytes, l.scratch.Offset+l.taken.to)
	return l.plus(l.smem, l.scratch.Offset+l.taken.from)
}

// publishScratch lets all threads read what was written to scratch.
func (l *lowerer) publishScratch() {
	l.barrier()
	l.busy = l.taken
}

// forgetScratch assumes the worst, where control flow joins.
func (l *lowerer) forgetScratch() { l.busy, l.multiplied = extent{0, math.MaxInt}, true }

// freeScratch waits for those that may still be reading it.
func (l *lowerer) freeScratch() {
	if l.busy != (extent{}) {
		l.barrier()
	}
}

// endsWithMeeting reports whether op is a loop whose warps meet after their last use of scratch. Its trips then start with scratch free.
func (l *lowerer) endsWithMeeting(op *ir.Op) bool {
	if op.Code == ir.Loop {
		for _, o := range slices.Backward(op.Regions[0].Ops) {
			if l.mayUseScratch(o) {
				return o.Code == ir.Stash && plan.BufferOf(o) != nil
			}
		}
	}
	return false
}

// endReading notes that an MMA or a Wait is done with its factors. A barrier since their Stash came too soon to free scratch.
func (l *lowerer) endReading(op *ir.Op) {
	l.multiplied = true
	if l.busy == (extent{}) && slices.ContainsFunc(op.Args, l.mayLieInScratch) {
		l.forgetScratch()
	}
}

// mayLieInScratch reports whether v, or a factor of the running product v, may have been stashed there.
func (l *lowerer) mayLieInScratch(v *ir.Value) bool {
	inScratch := func(stash *ir.Op) bool { return plan.BufferOf(stash) == nil }
	switch v = plan.RootOf(v); {
	case v.Is(ir.Stash):
		return inScratch(v.Def)
	case v.Is(ir.Consume) || !plan.IsShared(v) && v.Type.Storage != ir.InFlight:
		return false
	case v.Is(ir.MMA):
		return slices.ContainsFunc(v.Def.Args[:2], l.mayLieInScratch)
	}
	// An earlier trip has left it.
	return slices.ContainsFunc(l.source.Code().Collect(ir.Stash), func(op *ir.Op) bool { return inScratch(op) && op.OutermostLoop() != nil })
}

// mayUseScratch reports whether an Op, or one inside it, may make threads wait for each other.
func (l *lowerer) mayUseScratch(op *ir.Op) bool {
	if plan.UsesScratch(op) || op.Code == ir.Barrier || op.Code == ir.Stash || op.Code == ir.Shared || op.Code == ir.Poll && l.span > 1 {
		return true
	}
	uses, known := l.usesScratch[op]
	if !known && len(op.Regions) > 0 {
		uses = slices.ContainsFunc(op.Regions, func(r *ir.Region) bool { return slices.ContainsFunc(r.Ops, l.mayUseScratch) })
		l.usesScratch[op] = uses
	}
	return uses
}
