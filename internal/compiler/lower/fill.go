package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// fill loads the next stage of a ring, once it has been told the load of each slot.
func (l *lowerer) fill(slot *schedule.Slot, load *ir.Op) {
	r, filler := slot.Ring, "cp.async"
	switch {
	case r.ByTMA() && slot.Map.Half != 0:
		filler = "multicast TMA"
	case r.ByTMA():
		filler = "TMA"
	}
	l.note(load, "%v is loaded ahead by %s, into a ring of %d stages with rows of %d bytes: %d bytes of shared memory",
		load.Accessed(), filler, r.Stages, slot.Slabs.Width(), r.Stages*slot.Slabs.Bytes())
	if l.loads[slot] = load; slot != r.Slots[len(r.Slots)-1] {
		return
	}
	stage := l.cursor(r, next)
	if r.ByTMA() {
		l.fillByTMA(r, stage)
	} else {
		l.await(r, l.emptyBarrier(r, stage))
		for _, slot := range r.Slots {
			l.copyIn(l.loads[slot], slot.Slabs, l.slotAddress(slot, stage))
		}
		l.do("cp.async.mbarrier.arrive.shared.b64 [$0];", l.fullBarrier(r, stage))
		l.arrive(l.fullBarrier(r, stage))
	}
	l.advance(r, stage)
}

// fillByTMA needs only the producer's first warp. The others run along, to help
// copy the tiles that TMA cannot.
func (l *lowerer) fillByTMA(r *schedule.Ring, stage *ir.Value) {
	first, all, suits := l.is(l.warp, 0), l.Bool(true), values(nil)
	for _, slot := range r.Slots {
		suits = append(suits, l.suitsTMA(l.loads[slot], slot.Slabs.Inner))
		all = l.And(all, suits[len(suits)-1])
	}
	l.either(all, func() values {
		l.When(first, func() {
			l.await(r, l.emptyBarrier(r, stage))
			l.loadByTMA("arrive.expect_tx.shared.b64 _,", stage, r.Slots...)
		})
		return nil
	}, func() values {
		meet := fmt.Sprintf("bar.sync %d, %d;", producerBarrier, producerThreads)
		l.When(first, func() { l.await(r, l.emptyBarrier(r, stage)) })
		l.do(meet)
		for i, slot := range r.Slots {
			l.either(l.And(suits[i], l.Bool(len(r.Slots) > 1)), func() values {
				l.When(first, func() { l.loadByTMA("expect_tx.relaxed.cta.shared.b64", stage, slot) })
				return nil
			}, func() values {
				l.copyIn(l.loads[slot], slot.Slabs, l.slotAddress(slot, stage))
				return nil
			})
		}
		l.do("cp.async.wait_all;")
		l.fenceAsync()
		l.do(meet)
		l.When(l.is(l.thread, 0), func() { l.arrive(l.fullBarrier(r, stage)) })
		return nil
	})
}

// finishFills keeps the producer until its copies have landed.
func (l *lowerer) finishFills() { l.do("cp.async.wait_all;") }

// forRuns deals the runs of a tile, of up to 16 bytes along its inner axis, to
// some threads, and calls body with the run's window and place. It is a loop, since
// a producer has few registers. m maps an index of the tile to one of w.
func (l *lowerer) forRuns(s linear.Slabs, w window, m linear.Map, id *ir.Value, threads, n int, body func(w window, offset *ir.Value)) {
	runs := s.Shape.Order(s.Inner)[linear.Log2(n):]
	byThread, byTrip := runs[:min(len(runs), linear.Log2(threads))], runs[min(len(runs), linear.Log2(threads)):]
	l.when(l.Lt(id, l.u32(runs.Size())), func() {
		w, offset := l.moved(w, byThread.Then(m), id), l.apply(byThread.Then(s.Offsets()), id)
		l.count(l.u32(0), l.u32(byTrip.Size()), 1, nil, func(trip *ir.Value, _ values) values {
			body(l.moved(w, byTrip.Then(m), trip), l.Xor(offset, l.apply(byTrip.Then(s.Offsets()), trip)))
			return nil
		})
	})
}

// copyIn has the producer's threads copy a tile to shared memory, with its padding.
func (l *lowerer) copyIn(load *ir.Op, s linear.Slabs, to *ir.Value) {
	w, pad, always := l.windowOf(load), l.scalar(load.Args[0]), l.Bool(true)
	n, contiguous := min(16, s.Width())/s.Size, schedule.UnitAxis(load) == s.Inner
	run := s.Shape.Axis(s.Inner)[:linear.Log2(n)]
	l.forRuns(s, w, linear.Identity(s.Shape.Len()), l.thread, producerThreads, n, func(w window, offset *ir.Value) {
		to := l.Add(to, offset)
		from, firstInside := l.reach(w, 0)
		_, lastInside := l.reach(w, run.Mask())
		copyWhole := func(bytes int) func() values {
			cache := "ca"
			if bytes == 16 {
				cache = "cg" // only whole 16 bytes can bypass L1
			}
			return func() values {
				for at := 0; at < n*s.Size; at += bytes {
					l.do(fmt.Sprintf("cp.async.%s.shared.global [$0+%d], [$1+%d], %d;", cache, at, at, bytes), to, from)
				}
				return nil
			}
		}
		copyRun := func() values {
			l.st("st.shared", to, always, l.loadElements(w, "ld.global", run, 0, pad)...)
			return nil
		}
		whole := l.And(l.Bool(contiguous), l.And(firstInside, lastInside))
		for _, bytes := range []int{4, 16} {
			if otherwise := copyRun; bytes <= n*s.Size {
				copyRun = func() values { return l.either(l.And(whole, l.divides(bytes, from)), copyWhole(bytes), otherwise) }
			}
		}
		copyRun()
	})
}
