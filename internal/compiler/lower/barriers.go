package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// The hardware barriers. Number 0 is that of the whole CTA.
const (
	bodyBarrier = 1 + iota
	producerBarrier
	threadsBarrier
	turnBarriers // one for each warpgroup
)

// barrier makes the threads of the body wait for each other.
func (l *lowerer) barrier() {
	if l.plan.Span > 1 {
		l.do("barrier.cluster.arrive; barrier.cluster.wait;")
	} else {
		l.do(fmt.Sprintf("bar.sync %d, %d;", bodyBarrier, l.plan.Warps*linear.Lanes))
	}
	l.busy = extent{}
}

// clusterBarrier orders no memory: that would cost a fence across the whole GPU.
func (l *lowerer) clusterBarrier() { l.do("barrier.cluster.arrive.relaxed; barrier.cluster.wait;") }

func (l *lowerer) syncWarp() { l.do("bar.warp.sync 0xffffffff;") }

// fenceAsync orders threads' writes to shared memory before reads by TMA or wgmma.
func (l *lowerer) fenceAsync() { l.do("fence.proxy.async.shared::cta;") }

// initBarrier makes an mbarrier, each of whose phases ends with so many arrivals.
func (l *lowerer) initBarrier(barrier *ir.Value, arrivals int) {
	l.do(fmt.Sprintf("mbarrier.init.shared.b64 [$0], %d;", arrivals), barrier)
}

func (l *lowerer) arrive(barrier *ir.Value) { l.do("mbarrier.arrive.shared.b64 _, [$0];", barrier) }

// awaitPhase waits until the mbarrier's phase of the given parity has ended.
func (l *lowerer) awaitPhase(barrier, parity *ir.Value) {
	test := "mbarrier.test_wait"
	if l.plan.Hopper {
		test = "mbarrier.try_wait"
	}
	l.until(func() *ir.Value {
		return l.eval(ir.Writes, ir.Bool, test+".parity.shared.b64 $0, [$1], $2;", barrier, parity)
	})
}
