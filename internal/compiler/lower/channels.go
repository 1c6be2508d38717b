package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// channel is a Channel as one role sees it.
type channel struct {
	ir.ChannelAttr
	// cursor is a bank in which each thread tracks its place. It lives across
	// loops and blocks, so that a channel never has to drain.
	cursor *ir.Value
}

// The registers of a cursor.
const (
	next   = iota // the stage to wait for
	parity        // of the phase to wait for
)

func (l *lowerer) cursor(c *channel, field int) *ir.Value {
	if c.Stages == 1 && field == next {
		return l.u32(0)
	}
	return l.read(c.cursor, field)
}

// startCursors puts a producer a phase ahead: at first, every stage is empty.
func (l *lowerer) startCursors(role *ir.Op) {
	l.channels, l.fenced = map[*ir.Value]*channel{}, map[*ir.Op]*ir.Value{}
	ahead := l.Convert(ir.U32, l.Bool(role != l.source.Consumer() && role != l.source.Multiplier()))
	for _, op := range l.source.Channels() {
		l.channels[op.Result()] = &channel{op.Attr.(ir.ChannelAttr), l.bank(l.u32(0), ahead)}
		for _, produce := range plan.CodeOf(role).Collect(ir.Produce) {
			for _, load := range plan.Loads(produce) {
				if tma := tmaOf(load); produce.Args[0] == op.Result() && tma != nil && l.Recipe.TensorMaps[tma.Maps[0]].Listed {
					l.fenced[load] = l.bank(l.Int(ir.U64, 0))
				}
			}
		}
	}
}

func (l *lowerer) fullBarrier(c *channel, stage *ir.Value) *ir.Value {
	return l.plus(l.Add(l.smem, l.times(stage, 8)), c.Barriers)
}

func (l *lowerer) emptyBarrier(c *channel, stage *ir.Value) *ir.Value {
	return l.plus(l.fullBarrier(c, stage), 8*c.Stages)
}

// tileAddress is that of the i-th tile of a stage.
func (l *lowerer) tileAddress(c *channel, stage *ir.Value, i int) *ir.Value {
	return l.plus(l.Add(l.smem, l.times(stage, c.StageBytes())), c.Offset+c.TileOffset(i))
}

// initChannels sets up the barriers. A stage is full when the producer's warps have
// arrived, and empty when its readers have.
func (l *lowerer) initChannels() {
	l.When(l.is(l.thread, linear.Lanes), func() {
		for i, m := range l.Recipe.TensorMaps {
			if !m.Listed {
				l.PrefetchMap(l.tensorMap(i, nil))
			}
		}
	})
	l.When(l.is(l.thread, 0), func() {
		for _, op := range l.source.Channels() {
			c := &channel{ChannelAttr: op.Attr.(ir.ChannelAttr)}
			writers, readers := l.source.ProducerOf(op).Warps, l.warps*c.ctas()
			if c.Multiplied {
				readers = 1
			}
			for stage := range c.Stages {
				full := l.fullBarrier(c, l.u32(stage))
				l.branch(l.hearsPeer(c), func() { l.InitBarrier(full, writers+1) }, func() { l.InitBarrier(full, writers) })
				l.InitBarrier(l.emptyBarrier(c, l.u32(stage)), readers)
			}
		}
		if l.dealt.Tickets {
			l.initTickets()
		}
		l.PublishBarriers()
	})
	if l.dealt.Paired {
		l.SyncCluster(false)
	} else {
		l.SyncCTA()
	}
}

// await waits for the phase that a channel's cursor expects of a barrier.
func (l *lowerer) await(c *channel, barrier *ir.Value) { l.awaitPhase(barrier, l.cursor(c, parity)) }

// advance moves a cursor past the stage that it has waited for.
func (l *lowerer) advance(c *channel, stage *ir.Value) {
	wraps := l.is(stage, c.Stages-1)
	l.set(c.cursor, next, l.Select(wraps, l.u32(0), l.plus(stage, 1)))
	l.set(c.cursor, parity, l.Xor(l.cursor(c, parity), l.Convert(ir.U32, wraps)))
}

func (l *lowerer) consume(op *ir.Op) {
	c := l.channels[op.Args[0]]
	stage := l.awaitFull(c)
	l.defineScalars(op.Results, append(values{stage}, each(len(c.Tiles), func(i int) *ir.Value { return l.tileAddress(c, stage, i) })...)...)
}

// awaitFull waits for the next stage of a channel, and returns it.
func (l *lowerer) awaitFull(c *channel) *ir.Value {
	stage := l.cursor(c, next)
	l.when(l.reads(c), func() {
		l.await(c, l.fullBarrier(c, stage))
		if c.ReadByProducts && !c.TMA {
			l.FenceAsync()
		}
		l.tellPeer(c, stage)
	})
	l.advance(c, stage)
	return stage
}

const noStage = plan.MaxStages

func (l *lowerer) releaseAny(op *ir.Op) {
	channel, stage, isReal := op.Args[0], l.scalar(op.Args[1]), l.Bool(true)
	if !op.Args[1].Is(ir.Consume) && slices.ContainsFunc(l.users[channel], func(user *ir.Op) bool { return user.Code == ir.Prime }) {
		isReal = l.Not(l.is(stage, noStage))
	}
	l.when(isReal, func() { l.release(l.channels[channel], stage) })
}

// release tells each CTA that fills a channel that a stage is read.
func (l *lowerer) release(c *channel, stage *ir.Value) {
	empty := l.emptyBarrier(c, stage)
	if c.Multiplied {
		l.when(l.Bool(!l.idle), func() { l.asIssuer(func() { l.commit(empty) }) })
		return
	} else if !c.Multicast {
		l.arriveForWarp(empty)
		return
	}
	if c.ReadByThreads { // the other CTA's fence does not reach these reads
		l.FenceAsync()
	}
	l.SyncWarp()
	l.When(l.Lt(l.lane, l.u32(ir.Pair)), func() { l.ArriveInCTA(empty, l.masked(l.lane, ir.Pair-1)) })
}

// arriveForWarp has one lane answer for all, since each arrival takes a turn at shared memory, which products keep busy.
func (l *lowerer) arriveForWarp(barrier *ir.Value) {
	l.SyncWarp()
	l.When(l.is(l.lane, 0), func() { l.Arrive(barrier) })
}

// ctas returns the number that fill a channel.
func (c *channel) ctas() int {
	if c.Multicast {
		return ir.Pair
	}
	return 1
}
