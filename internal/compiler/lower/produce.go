package lower

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// produce fills the next stage of a channel.
func (l *lowerer) produce(op *ir.Op) {
	c := l.channels[op.Args[0]]
	if l.idle && c.Multiplied {
		return
	} else if l.idle { // the stage goes back unread
		l.release(c, l.awaitFull(c))
		return
	}
	stage, loads := l.cursor(c, next), plan.Loads(op)
	if c.TMA && loads[0].Code == ir.Gather {
		l.fillByPages(c, stage, loads)
	} else if c.TMA {
		l.fillByTMA(c, stage, loads)
	} else {
		l.await(c, l.emptyBarrier(c, stage))
		for i, load := range loads {
			l.copyIn(load, l.tileAddress(c, stage, i))
		}
		if loads[0].Code != ir.Splat {
			l.HoldUntilCopied(l.fullBarrier(c, stage))
		}
		l.arriveForWarp(l.fullBarrier(c, stage))
	}
	l.advance(c, stage)
}

// fillByTMA needs only the producer's first warp, one lane of which then arrives for
// all its warps. The other warps run along, to help copy the tiles that TMA cannot.
func (l *lowerer) fillByTMA(c *channel, stage *ir.Value, loads []*ir.Op) {
	first, all, suits := l.is(l.warp, 0), l.Bool(true), values(nil)
	for i, load := range loads {
		suits = append(suits, l.suitsTMA(load, c.Tiles[i].Slabs().Inner))
		all = l.And(all, suits[i])
	}
	l.branch(all, func() {
		l.When(first, func() {
			l.awaitEmptyForTMA(c, stage)
			l.loadByTMA(c, stage, l.role.Warps, loads, 0)
		})
	}, func() {
		l.When(first, func() { l.awaitEmptyForTMA(c, stage) })
		l.SyncWarps(l.roleBarrier(), l.roleThreads())
		for i, load := range loads {
			l.branch(l.And(suits[i], l.Bool(len(loads) > 1)), func() {
				l.When(first, func() { l.loadByTMA(c, stage, 0, loads[i:i+1], i) })
			}, func() {
				l.copyPadded(load, c.Tiles[i].Slabs(), l.tileAddress(c, stage, i))
			})
		}
		l.AwaitCopies()
		l.FenceAsync()
		l.arriveForWarp(l.fullBarrier(c, stage))
		l.SyncWarp()
	})
}

// awaitEmptyForTMA also keeps a copy from overtaking the threads' reads of a stage. They release it once those are issued.
func (l *lowerer) awaitEmptyForTMA(c *channel, stage *ir.Value) {
	if l.await(c, l.emptyBarrier(c, stage)); c.ReadByThreads {
		l.FenceAsync()
	}
}
