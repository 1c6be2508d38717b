package lower

import (
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/ir"
)

// hostPeriod is the trips between two looks at the host's memory, which is slow to read.
const hostPeriod = 1 << 12

// poll counts trips, and now and then looks whether the launch has faulted or is cancelled. Once it has, each Poll looks.
// One register counts both: trips in its high bits, and below those the looks since the last at the host.
func (l *lowerer) poll(op *ir.Op) {
	const due = hostPeriod
	attr, trips, perPeriod := op.Attr.(ir.PollAttr), l.scope.trips, 16
	if attr.Joint { // each look drains the channels
		trips, perPeriod = l.jointTrips, 1
	}
	count := l.plus(l.read(trips, 0), attr.Trips*perPeriod)
	l.set(trips, 0, count)
	l.define(op, l.If(l.Le(l.u32(due), count), func() values {
		looks := l.masked(l.plus(count, 1), perPeriod-1)
		who := l.lane
		if l.inBlockCode() { // all warps come here together
			who = l.thread
		}
		l.When(l.is(l.Or(looks, who), 0), l.relayCancel)
		stop := l.isStopped()
		if l.inBlockCode() {
			stop = l.agree(stop, attr.Joint)
		}
		// The count starts again, so that a thread that spins comes back to one state.
		l.set(trips, 0, l.Or(looks, l.Select(stop, l.u32(due), l.u32(0))))
		return values{stop}
	}, func() values { return values{l.Bool(false)} }))
}

// agree gives all threads of the role, or of all roles, one answer.
func (l *lowerer) agree(stop *ir.Value, allRoles bool) *ir.Value {
	switch l.SyncWarp(); {
	case allRoles:
		return l.SyncAny(ctaBarrier, l.Recipe.Threads, stop)
	case l.span == 1:
		return l.SyncAny(l.roleBarrier(), l.roleThreads(), stop)
	}
	l.forgetScratch()
	defer l.forgetScratch()
	return l.once(ir.Bool, func() *ir.Value { return stop })
}

// relayCancel copies a cancellation from the host's memory to the device's, unless another
// thread is at it. Such reads go one after another, so each warp would wait for all the others.
func (l *lowerer) relayCancel() {
	lock, swap := l.Header(ir.U64, unsafe.Offsetof(abi.Header{}.Relay)), ir.Atomicity{Op: ir.AtomicSwap, Relaxed: true}
	l.When(l.Not(l.is(lock, 0)), func() {
		l.When(l.is(l.Atomic(swap, nvptx.Global, ir.U32, lock, true, l.u32(1)), 0), func() {
			signals := l.Header(ir.U64, unsafe.Offsetof(abi.Header{}.Signals))
			asked := l.Load(nvptx.RacyHost, ir.U32, 1, l.plus(signals, int(unsafe.Offsetof(abi.Signals{}.Cancelled))))[0]
			l.st(nvptx.RacyGlobal, l.status(unsafe.Offsetof(abi.Status{}.Cancelled)), l.Not(l.is(asked, 0)), asked)
			l.Atomic(swap, nvptx.Global, ir.U32, lock, false, l.Shr(asked, 31)) // 0, once the read has come back
		})
	})
}
