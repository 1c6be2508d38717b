package lower

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// The hardware barriers.
const (
	ctaBarrier     = 0
	threadsBarrier = 1
	roleBarriers   = 2 // one for each role
	turnBarriers   = 8 // one for each warpgroup
)

func (l *lowerer) roleBarrier() int { return roleBarriers + l.number }

// barrier makes the threads of the role wait for each other.
func (l *lowerer) barrier() {
	if l.span > 1 {
		l.SyncCluster(true)
	} else {
		l.SyncWarps(l.roleBarrier(), l.warps*linear.Lanes)
	}
	l.busy, l.multiplied = extent{}, false
}

// awaitPhase waits until the mbarrier's phase of the given parity has ended.
func (l *lowerer) awaitPhase(barrier, parity *ir.Value) {
	l.until(func() *ir.Value {
		ended := l.PhaseEnded(barrier, parity)
		if l.role.Producer && !l.Target.Has(target.SuspendingWait) { // it waits most of the time, and would take turns from the consumer
			l.When(l.Not(ended), l.Nap)
		}
		return ended
	})
}

func (l *lowerer) takeTurn() { l.SyncAt(l.turnOf(0), 8*linear.Lanes) }
func (l *lowerer) passTurn() { l.ArriveAt(l.turnOf(1), 8*linear.Lanes) }

// turnOf returns the barrier of this warpgroup, or of one after it.
func (l *lowerer) turnOf(after int) *ir.Value {
	return l.plus(l.Rem(l.plus(l.Shr(l.warp, 2), after), l.u32(l.warps/4)), turnBarriers)
}
