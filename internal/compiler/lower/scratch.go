package lower

import (
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// extent is a range of bytes.
type extent struct{ from, to int }

// takeScratch returns the address of some scratch that nobody reads. Small uses
// take turns at two places, which saves a barrier between them.
func (l *lowerer) takeScratch(bytes int) *ir.Value {
	const turn = 1024
	l.taken = extent{0, bytes}
	if bytes <= turn && l.busy.from == 0 && l.busy.to > 0 && l.busy.to <= turn && l.plan.Shared.ScratchBytes >= 2*turn {
		l.taken = extent{turn, turn + bytes}
	}
	if l.taken.from < l.busy.to && l.busy.from < l.taken.to {
		l.barrier()
	}
	l.Recipe.SharedBytes = max(l.Recipe.SharedBytes, l.plan.Shared.Scratch+l.taken.to)
	return l.plus(l.smem, l.plan.Shared.Scratch+l.taken.from)
}

// publishScratch lets all threads read what was written to scratch.
func (l *lowerer) publishScratch() {
	l.barrier()
	l.busy = l.taken
}

// forgetScratch assumes the worst, where control flow joins.
func (l *lowerer) forgetScratch() { l.busy = extent{0, math.MaxInt} }

// mayUseScratch reports whether control flow holds more than scalar arithmetic and loads.
func mayUseScratch(control *ir.Op) bool {
	for op := range control.All() {
		switch op.Code {
		case ir.Scheduled, ir.Reduce, ir.Scan, ir.Sort, ir.MMA, ir.Atomic, ir.Print, ir.Threads, ir.Shared:
			return true
		}
	}
	return false
}

// stShared stores to shared memory, in each CTA that the block spans.
func (l *lowerer) stShared(address *ir.Value, elements ...*ir.Value) {
	if l.plan.Span == 1 {
		l.st("st.shared", address, l.Bool(true), elements...)
		return
	}
	for rank := range l.plan.Span {
		l.st("st.shared::cluster", l.inCTA(address, l.u32(rank)), l.Bool(true), elements...)
	}
}

// inCTA returns a shared address as it is in a CTA of the cluster.
func (l *lowerer) inCTA(address, rank *ir.Value) *ir.Value {
	return l.eval(ir.Pure, ir.U32, "mapa.shared::cluster.u32 $0, $1, $2;", address, rank)
}
