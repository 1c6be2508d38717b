package lower

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Each CTA of a pair fills its own channels. The second one's multiplier issues nothing: it tells the first one's when
// a stage is full, whose commits then arrive in both. Both consumers hand their sums back to the first.

// reads is true in the warps that wait for a channel's stages.
func (l *lowerer) reads(c *channel) *ir.Value {
	if !c.Multiplied {
		return l.Bool(true)
	}
	return l.And(l.Bool(!l.idle), l.is(l.warp, 0))
}

// hearsPeer is true where a stage is full only once the other CTA's is too.
func (l *lowerer) hearsPeer(c *channel) *ir.Value {
	if !c.Multiplied || !l.dealt.Halved {
		return l.Bool(false)
	}
	return l.leadsPair()
}

// tellPeer is the other end of that.
func (l *lowerer) tellPeer(c *channel, stage *ir.Value) {
	if c.Multiplied && l.dealt.Halved {
		l.When(l.Not(l.leadsPair()), func() { l.arriveAtLeader(l.fullBarrier(c, stage)) })
	}
}

// arriveAtLeader is arriveForWarp, in the CTA that issues.
func (l *lowerer) arriveAtLeader(barrier *ir.Value) {
	if !l.dealt.Halved {
		l.arriveForWarp(barrier)
		return
	}
	l.SyncWarp()
	l.When(l.is(l.lane, 0), func() { l.ArriveInCTA(barrier, l.u32(0)) })
}

// nextSums returns the barriers of the accumulator that op takes, the role's next stage there, and the address of that.
func (l *lowerer) nextSums(op *ir.Op) (c *channel, stage, address *ir.Value) {
	handle := ir.AccumulatorOf(op)
	c, attr := l.tensor.accumulators[handle], handle.Def.Attr.(ir.AccumulatorAttr)
	stage = l.cursor(c, next)
	return c, stage, l.plus(l.Add(l.tensor.base, l.times(stage, plan.ColumnsOf(attr.Sums))), attr.Column)
}

func (l *lowerer) issue(op *ir.Op) {
	if l.idle {
		return
	}
	c, stage, address := l.nextSums(op)
	begun := l.scalar(op.Args[2])
	start := func() {
		l.when(l.Not(begun), func() { l.await(c, l.emptyBarrier(c, stage)) })
		l.ResumeCells()
		l.multiply(op, ir.SumsOf(ir.AccumulatorOf(op)), address, begun)
	}
	if plan.ScalesOf(op) == nil {
		l.asIssuer(start)
		return
	}
	l.When(l.is(l.warp, 0), func() {
		l.awaitCommits(1)
		l.writePackets(op)
		if n := l.read(l.tensor.commits, 0); l.dealt.Halved {
			written := l.Add(l.signal(packetBarriers), l.times(l.masked(n, 1), 8))
			l.branch(l.leadsPair(), func() { l.awaitPhase(written, l.masked(l.Shr(n, 1), 1)) }, func() { l.arriveAtLeader(written) })
		}
		l.SyncWarp()
	})
	l.countCommit(start)
}

func (l *lowerer) send(op *ir.Op) {
	l.when(l.scalar(op.Args[1]), func() {
		if l.idle { // the sums go back unread
			l.emptySums(op, func(*ir.Value) {})
			return
		}
		c, stage, _ := l.nextSums(op)
		l.asIssuer(func() { l.commit(l.fullBarrier(c, stage)) })
		l.advance(c, stage)
	})
}

func (l *lowerer) receive(op *ir.Op) {
	t := op.Result().Type
	l.define(op, l.withPadding(t, l.either(l.scalar(op.Args[1]), func() (sums values) {
		l.emptySums(op, func(address *ir.Value) { sums = l.loadSums(t, address) })
		return sums
	}, func() values { return l.zeros(t.Kind, t.PerThread()) })))
}

// emptySums has the consumer wait for the next stage of an accumulator, read it, and hand it back.
func (l *lowerer) emptySums(op *ir.Op, read func(address *ir.Value)) {
	c, stage, address := l.nextSums(op)
	l.await(c, l.fullBarrier(c, stage))
	l.SyncWarp()
	l.ResumeCells()
	read(address)
	l.FenceCells()
	l.arriveAtLeader(l.emptyBarrier(c, stage))
	l.advance(c, stage)
}
