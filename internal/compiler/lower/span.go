package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// openSpan numbers the threads of a block across its cluster. No CTA may write to
// another that has not started, but none waits for that until awaitSpan.
func (l *lowerer) openSpan() {
	l.When(l.is(l.thread, 0), func() {
		for box := range schedule.MailboxCount {
			l.initBarrier(l.plus(l.smem, l.plan.Shared.Mailboxes+8*box), 1)
		}
		l.do("fence.mbarrier_init.release.cluster;")
	})
	l.do("barrier.cluster.arrive.relaxed;")
	l.setThread(l.Add(l.thread, l.times(l.rank(), l.Recipe.Threads)), l.plan.Warps)
	l.opening = true
}

func (l *lowerer) awaitSpan() {
	l.do("barrier.cluster.wait;")
	l.opening = false
}

// post sends a small tile to a mailbox in every CTA of the span, and waits for
// this CTA's to fill. Unlike a barrier of the cluster, that costs no memory fence.
func (l *lowerer) post(f fragment, offsets linear.Map, bytes int) (_ buffer, ok bool) {
	k := f.registers[0].Kind()
	if l.plan.Span == 1 || l.mailboxes == schedule.MailboxCount || bytes > schedule.MailboxBytes || k.Size() < 4 {
		return buffer{}, false
	}
	barrier := l.plus(l.smem, l.plan.Shared.Mailboxes+8*l.mailboxes)
	l.mailboxes++
	b := buffer{base: l.plus(l.smem, l.plan.Shared.Mailboxes+l.mailboxes*schedule.MailboxBytes), offsets: offsets}
	l.When(l.is(l.masked(l.thread, l.Recipe.Threads-1), 0), func() {
		l.do(fmt.Sprintf("mbarrier.arrive.expect_tx.shared.b64 _, [$0], %d;", bytes), barrier)
	})
	l.when(l.owns(f.layout), func() {
		for r, address := range l.addresses(route{rest: f.layout.Register, places: f.layout}, b) {
			for rank := range l.plan.Span {
				l.do(fmt.Sprintf("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes%s [$0], $1, [$2];", memoryType(k, 1)),
					l.inCTA(address, l.u32(rank)), f.registers[r], l.inCTA(barrier, l.u32(rank)))
			}
		}
	})
	l.awaitPhase(barrier, l.u32(0))
	return b, true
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
