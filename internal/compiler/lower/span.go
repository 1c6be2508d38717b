package lower

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// openSpan numbers the threads of a block across its cluster. No CTA may write to
// another that has not started, but none waits for that until awaitSpan.
func (l *lowerer) openSpan() {
	reductions := slices.DeleteFunc(l.source.Code().Collect(ir.Reduce), func(op *ir.Op) bool { return op.Attr.(ir.Along).Mailbox == 0 })
	l.mailTurns = map[*ir.Op]*ir.Value{}
	for _, op := range reductions {
		if plan.MailboxSlots(op) > 1 {
			l.mailTurns[op] = l.bank(l.u32(0))
		}
	}
	l.When(l.is(l.thread, 0), func() {
		for _, op := range reductions {
			for slot := range plan.MailboxSlots(op) {
				l.InitBarrier(l.plus(l.smem, op.Attr.(ir.Along).Mailbox+8*slot), 1)
			}
		}
		l.PublishBarriers()
	})
	l.ArriveInCluster()
	l.setThread(l.Add(l.thread, l.times(l.rank(), l.Recipe.Threads)), l.warps)
	l.opening = true
}

// awaitSpan waits for the other CTAs if op may write to them. The branches of the last If that may do so wait for themselves.
func (l *lowerer) awaitSpan(op *ir.Op) {
	if l.mayUseScratch(op) && (op.Code != ir.If || slices.ContainsFunc(op.Following(), l.mayUseScratch)) {
		l.AwaitCluster()
		l.opening = false
	}
}

// A slot is the part of a mailbox that one exchange uses.
type slot struct{ barrier, parity, parts *ir.Value }

// takeSlot returns the one whose turn it is, of so many bytes.
func (l *lowerer) takeSlot(op *ir.Op, bytes int) slot {
	mailbox, turn := l.plus(l.smem, op.Attr.(ir.Along).Mailbox), l.u32(0)
	if turns := l.mailTurns[op]; turns != nil {
		turn = l.read(turns, 0)
		l.set(turns, 0, l.plus(turn, 1))
		l.FenceAsync() // after this thread's reads of the last turn
		l.SyncWarp()   // some lanes send for all
	}
	i := l.masked(turn, 1)
	return slot{l.Add(mailbox, l.times(i, 8)), l.masked(l.Shr(turn, 1), 1), l.Add(l.plus(mailbox, ir.MailboxHeader), l.times(i, bytes))}
}

// post sends small tiles to their places in every CTA of the span, and waits for this
// CTA's to fill. Unlike a barrier of the cluster, that costs no memory fence.
func (l *lowerer) post(to slot, layout linear.Layout, tiles []values, places []buffer) {
	bytes := 0
	for _, t := range tiles {
		bytes += t[0].Kind().Size() << bits.OnesCount32(layout.Register.Mask()|layout.Threads().Mask())
	}
	l.When(l.is(l.masked(l.thread, l.Recipe.Threads-1), 0), func() { l.ArriveExpecting(to.barrier, bytes) })
	sends, ranks := l.owns(layout), each(l.span, l.u32)
	if layout.Lane.Mask() == 0 { // all lanes have the same, so each serves one CTA
		sends, ranks = l.And(l.is(l.masked(l.warp, int(layout.Warp.Kernel())), 0), l.Lt(l.lane, l.u32(l.span))), values{l.lane}
	}
	l.when(sends, func() {
		for i, t := range tiles {
			for r, address := range l.addresses(route{rest: layout.Register, places: layout}, places[i]) {
				for _, rank := range ranks {
					l.Send(l.InCTA(address, rank), t[r], l.InCTA(to.barrier, rank))
				}
			}
		}
	})
	l.awaitPhase(to.barrier, to.parity)
}

// stShared stores to shared memory, in each CTA that the block spans.
func (l *lowerer) stShared(address *ir.Value, elements ...*ir.Value) {
	if l.span == 1 {
		l.st(nvptx.Shared, address, l.Bool(true), elements...)
		return
	}
	for rank := range l.span {
		l.st(nvptx.Cluster, l.InCTA(address, l.u32(rank)), l.Bool(true), elements...)
	}
}
