package nvptx

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// SyncCTA makes all threads of the CTA wait for each other, at hardware barrier 0.
func (b Builder) SyncCTA() { b.do("bar.sync", 0) }

// SyncWarps makes so many threads, in whole warps that get here together, wait for each other.
func (b Builder) SyncWarps(barrier, threads int) { b.do("bar.sync", barrier, threads) }

// SyncThreads is SyncWarps for lanes that may come to it apart.
func (b Builder) SyncThreads(barrier, threads int) { b.do("barrier.sync", barrier, threads) }

// SyncAny is SyncWarps, and reports whether x holds in any of the threads.
func (b Builder) SyncAny(barrier, threads int, x *ir.Value) *ir.Value {
	return b.eval(ir.Writes, ir.Bool, "bar.red.or.pred", barrier, threads, x)
}

// SyncAt is SyncWarps at a barrier that is chosen at run time. ArriveAt counts there, and does not wait.
func (b Builder) SyncAt(barrier *ir.Value, threads int)   { b.do("bar.sync", barrier, threads) }
func (b Builder) ArriveAt(barrier *ir.Value, threads int) { b.do("bar.arrive", barrier, threads) }

// SyncCluster makes all threads of the cluster wait for each other. To order their
// accesses too costs a fence across the whole GPU.
func (b Builder) SyncCluster(ordered bool) {
	a := assemble(ir.Invalid, 0)
	if ordered {
		a.add("barrier.cluster.arrive")
	} else {
		a.add("barrier.cluster.arrive.relaxed")
	}
	a.add("barrier.cluster.wait")
	b.finish(a, ir.Writes)
}

// ArriveInCluster and AwaitCluster are the two halves of a SyncCluster that orders nothing.
func (b Builder) ArriveInCluster() { b.do("barrier.cluster.arrive.relaxed") }
func (b Builder) AwaitCluster()    { b.do("barrier.cluster.wait") }

// FenceAsync orders threads' writes to shared memory before reads by TMA or wgmma.
func (b Builder) FenceAsync() { b.do("fence.proxy.async.shared::cta") }

// InitBarrier makes an mbarrier, each of whose phases ends with so many arrivals.
func (b Builder) InitBarrier(barrier *ir.Value, arrivals int) {
	b.do("mbarrier.init.shared.b64", memoryAt(barrier), arrivals)
}

// PublishBarriers lets other CTAs, and TMA, see the mbarriers that the thread has made.
func (b Builder) PublishBarriers() {
	if b.Target.Has(target.TMA) {
		b.do("fence.mbarrier_init.release.cluster")
	}
}

// Arrive counts once at an mbarrier of this CTA, and ArriveFor so many times.
func (b Builder) Arrive(barrier *ir.Value) {
	b.do("mbarrier.arrive.shared.b64", sink, memoryAt(barrier))
}

func (b Builder) ArriveFor(barrier *ir.Value, times int) {
	b.do("mbarrier.arrive.shared.b64", sink, memoryAt(barrier), times)
}

// ArriveInCTA counts at an mbarrier of any CTA of the cluster. It must publish no write: its scope is
// .cta, since .cluster fences the whole GPU, which costs a product 30%.
//
// It says that the warp has read a stage of its own CTA's shared memory, so no data depends on it. Those reads
// have their values by then: wgmma.wait_group says so for a product, and a release at any scope for the loads
// before it. All that the other CTA does on seeing it is to start a copy, and the ISA orders the data of that
// by the full barrier's complete-tx, which releases at .cluster scope.
func (b Builder) ArriveInCTA(barrier, rank *ir.Value) {
	b.do("mbarrier.arrive.shared::cluster.b64", sink, memoryAt(b.InCTA(barrier, rank)))
}

// Expect keeps an mbarrier's phase open until so many more bytes have been copied.
func (b Builder) Expect(barrier *ir.Value, bytes int) {
	b.do("mbarrier.expect_tx.relaxed.cta.shared.b64", memoryAt(barrier), bytes)
}

// ArriveExpecting is Expect and Arrive.
func (b Builder) ArriveExpecting(barrier *ir.Value, bytes int) {
	b.do("mbarrier.arrive.expect_tx.shared.b64", sink, memoryAt(barrier), bytes)
}

// PhaseEnded reports whether an mbarrier's phase of the given parity has ended. It may first wait a while for that.
func (b Builder) PhaseEnded(barrier, parity *ir.Value) *ir.Value {
	test := "mbarrier.test_wait"
	if b.Target.Has(target.SuspendingWait) {
		test = "mbarrier.try_wait"
	}
	return b.eval(ir.Writes, ir.Bool, test+".parity.shared.b64", memoryAt(barrier), parity)
}

// Nap suspends the thread for some tens of cycles.
func (b Builder) Nap() { b.do("nanosleep.u32", 40) }
