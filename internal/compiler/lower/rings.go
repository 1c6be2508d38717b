package lower

import (
	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// A cursor is a bank in which each thread tracks its place in a ring. It lives
// across loops and blocks, so that a ring never has to drain.
const (
	next    = iota // the stage to wait for
	parity         // of the phase to wait for
	current        // the stage last waited for
	held           // a stage to release later, or noStage
)

const noStage = 1<<32 - 1

func (l *lowerer) cursor(r *schedule.Ring, field int) *ir.Value {
	if r.Stages == 1 && (field == next || field == current) {
		return l.u32(0)
	}
	return l.read(l.cursors[r], field)
}

func (l *lowerer) setCursor(r *schedule.Ring, field int, x *ir.Value) { l.set(l.cursors[r], field, x) }

// startCursors puts the producer a phase ahead: at first, every stage is empty.
func (l *lowerer) startCursors(producer bool) {
	l.cursors, l.fenced = map[*schedule.Ring]*ir.Value{}, map[*schedule.Slot]*ir.Value{}
	for _, r := range l.plan.Rings {
		l.cursors[r] = l.bank(l.u32(0), l.Convert(ir.U32, l.Bool(producer)), l.u32(0), l.u32(noStage))
		for _, slot := range r.Slots {
			if producer && slot.Map != nil && l.Recipe.TensorMaps[slot.Map.Map].Listed {
				l.fenced[slot] = l.bank(l.Int(ir.U64, 0))
			}
		}
	}
}

func (l *lowerer) fullBarrier(r *schedule.Ring, stage *ir.Value) *ir.Value {
	return l.plus(l.Add(l.smem, l.times(stage, 8)), r.Barriers)
}

func (l *lowerer) emptyBarrier(r *schedule.Ring, stage *ir.Value) *ir.Value {
	return l.plus(l.fullBarrier(r, stage), 8*r.Stages)
}

func (l *lowerer) slotAddress(s *schedule.Slot, stage *ir.Value) *ir.Value {
	return l.plus(l.Add(l.smem, l.times(stage, s.Ring.Bytes())), s.Ring.Offset+s.Offset)
}

// initRings sets up the barriers. A stage is full when the producer's threads have
// arrived, and empty when its readers have.
func (l *lowerer) initRings() {
	l.When(l.is(l.thread, linear.Lanes), func() {
		for i, m := range l.Recipe.TensorMaps {
			if !m.Listed {
				l.do("prefetch.tensormap [$0];", l.tensorMap(i, nil))
			}
		}
	})
	l.When(l.is(l.thread, 0), func() {
		for _, r := range l.plan.Rings {
			readers := l.plan.Warps * ctasOf(r)
			if r.ReadByThreads {
				readers *= linear.Lanes
			}
			for stage := range r.Stages {
				l.initBarrier(l.fullBarrier(r, l.u32(stage)), producerThreads)
				l.initBarrier(l.emptyBarrier(r, l.u32(stage)), readers)
			}
		}
		if l.Recipe.Tickets {
			l.initTickets()
		}
		if l.plan.Hopper {
			l.do("fence.mbarrier_init.release.cluster;")
		}
	})
	if l.paired() {
		l.clusterBarrier()
	} else {
		l.do("bar.sync 0;")
	}
}

// await waits for the phase that a ring's cursor expects of a barrier.
func (l *lowerer) await(r *schedule.Ring, barrier *ir.Value) {
	l.awaitPhase(barrier, l.cursor(r, parity))
}

// advance moves a cursor past the stage that it has waited for.
func (l *lowerer) advance(r *schedule.Ring, stage *ir.Value) {
	wraps := l.is(stage, r.Stages-1)
	l.setCursor(r, current, stage)
	l.setCursor(r, next, l.Select(wraps, l.u32(0), l.plus(stage, 1)))
	l.setCursor(r, parity, l.Xor(l.cursor(r, parity), l.Convert(ir.U32, wraps)))
}

// acquire waits for the next stage of a ring, and returns it.
func (l *lowerer) acquire(r *schedule.Ring) *ir.Value {
	stage := l.cursor(r, next)
	l.await(r, l.fullBarrier(r, stage))
	if r.ReadByWgmma && !r.ByTMA() {
		l.fenceAsync()
	}
	l.advance(r, stage)
	return stage
}

// release tells each CTA that fills a ring that a stage is read, if cond holds. Each
// thread answers for its own reads, and one lane for those of its warp's wgmma.
func (l *lowerer) release(r *schedule.Ring, stage, cond *ir.Value) {
	empty, ranks := l.emptyBarrier(r, stage), values{l.u32(0), l.u32(1)}
	if !r.ReadByThreads {
		l.syncWarp()
		cond, ranks = l.And(cond, l.Lt(l.lane, l.u32(ctasOf(r)))), values{l.masked(l.lane, schedule.Pair-1)}
	}
	l.when(cond, func() {
		if !r.Paired {
			l.arrive(empty)
			return
		}
		for _, rank := range ranks {
			l.do("mbarrier.arrive.shared::cluster.b64 _, [$0];", l.inCTA(empty, rank))
		}
	})
}

// ctasOf returns the number of CTAs that fill a ring.
func ctasOf(r *schedule.Ring) int {
	if r.Paired {
		return schedule.Pair
	}
	return 1
}

func (l *lowerer) releaseHeld(r *schedule.Ring) {
	stage := l.cursor(r, held)
	l.release(r, stage, l.Not(l.is(stage, noStage)))
	l.setCursor(r, held, l.u32(noStage))
}

// skip gives a stage back unread.
func (l *lowerer) skip(slot *schedule.Slot) {
	if r := slot.Ring; slot == r.Slots[0] {
		l.release(r, l.acquire(r), l.Bool(true))
	}
}
