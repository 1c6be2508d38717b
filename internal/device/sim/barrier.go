package sim

import (
	"cmp"
	"math/bits"
	"strconv"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// barrier is one of a CTA's numbered barriers. It counts whole warps.
type barrier struct {
	arrived, expected int // expected is 0 for all warps that have not exited
	sleepers          []*warp
	reduction         string
	yes, no           int // the threads' predicates, for the reduction
	clock             race.Clock
}

func (b *barrier) reset() { *b = barrier{sleepers: b.sleepers[:0], clock: b.clock[:0]} }

func (d *decoder) barrier() {
	switch {
	case d.Name == "bar" && d.Has("warp"):
		d.syncWarp()
		return
	case d.Name == "barrier" && d.Has("cluster"):
		d.clusterBarrier()
		return
	}
	d.Has("cta")
	mode, reduction, args := d.Need("sync", "arrive", "red"), "", d.instr.source.Args
	c := d.newCollective(d.constant(uint64(allLanes)))
	if d.Name == "bar" || d.Has("aligned") { // all lanes must come to this very instruction
		c.class = strconv.Itoa(int(d.pc))
	}
	switch mode {
	case "sync":
		d.someArgs(1, 2)
	case "arrive":
		d.args(2)
	case "red":
		d.someArgs(3, 4)
		reduction = d.Need("popc", "and", "or")
		if reduction == "popc" {
			c.dest = d.dest(args[0], namedType(d.Need("u32")), exact)
		} else {
			d.Need("pred")
			c.verdict = d.destPredicate(args[0])
		}
		c.condition, args = d.condition(args[len(args)-1]), args[1:len(args)-1]
	}
	for i, arg := range args {
		c.sources[i] = d.source(arg, alu.U32, exact)
	}
	c.key = c.sources[0]
	c.compute = func(w *warp, lanes uint32) { w.arriveAtBarrier(lanes, mode, reduction) }
}

// arriveAtBarrier is what a warp does once all its lanes have met at the instruction.
func (w *warp) arriveAtBarrier(lanes uint32, mode, reduction string) {
	t := w.cta
	id, threads := uint32(w.sources[0][first(lanes)]), int(uint32(w.sources[1][first(lanes)]))
	if id >= uint32(len(t.barriers)) || threads%warpSize != 0 || threads == 0 && mode == "arrive" {
		w.fail(lanes, Illegal, "there is no barrier %d for %d threads", id, threads)
	}
	if mode == "red" && len(w.parts) > 1 {
		w.fail(lanes, Illegal, "the assembler misplaces the result where lanes of a warp reduce at different instructions")
	}
	b, warps := &t.barriers[id], threads/warpSize
	if b.arrived > 0 && (b.count(t) != cmp.Or(warps, t.running) || b.reduction != reduction) {
		w.fail(lanes, Illegal, "barrier %d is in use with another count of threads (%d), or another reduction", id, b.count(t)*warpSize)
	}
	b.arrived++
	b.expected, b.reduction = warps, reduction
	b.yes += bits.OnesCount32(w.condition)
	b.no += bits.OnesCount32(lanes &^ w.condition)
	w.order.Release(lanes, &b.clock)
	if mode != "arrive" {
		b.sleepers = append(b.sleepers, w)
		w.sleep()
	}
	b.check(t)
}

// count returns how many warps the barrier waits for.
func (b *barrier) count(t *cta) int { return cmp.Or(b.expected, t.running) }

// check opens the barrier if all have come.
func (b *barrier) check(t *cta) {
	if b.arrived == 0 || b.arrived < b.count(t) {
		return
	}
	if b.expected == 0 {
		b.clock.Join(t.exited)
	}
	for _, w := range b.sleepers {
		w.asleep = false
		w.order.Acquire(w.live, b.clock)
		if b.reduction != "" {
			w.agree(uint64(b.yes), b.no == 0 || b.reduction == "or" && b.yes > 0)
			w.scatterParts()
		}
	}
	t.cluster.events++
	b.reset()
}

// clusterBarrier orders memory even when it is relaxed, which is how kernels publish their mbarriers.
func (d *decoder) clusterBarrier() {
	d.NeedsHopper(true)
	d.args(0)
	aligned, waits := d.Has("aligned"), d.Need("arrive", "wait") == "wait"
	if waits {
		d.Has("acquire")
	} else {
		d.Take("release", "relaxed")
	}
	d.instr.try = func(w *warp, lanes uint32) uint32 {
		c := w.cta.cluster
		switch {
		case aligned && lanes != w.live:
			return 0
		case waits && lanes&^w.clusterOwed != 0:
			w.fail(lanes&^w.clusterOwed, Illegal, "the thread waits without having arrived")
		case waits:
			lanes &^= w.clusterArrived
			if lanes != 0 {
				w.clusterOwed &^= lanes
				w.order.Acquire(lanes, c.passed)
			}
		case lanes&w.clusterOwed != 0:
			w.fail(lanes&w.clusterOwed, Illegal, "the thread arrives twice without waiting")
		default:
			w.clusterArrived |= lanes
			w.clusterOwed |= lanes
			w.order.Release(lanes, &c.arrivals)
			c.checkBarrier()
		}
		return lanes
	}
}

// checkBarrier opens barrier.cluster if every thread has arrived or exited.
func (c *cluster) checkBarrier() {
	if len(c.arrivals) == 0 {
		return
	}
	for _, t := range c.ctas {
		for _, w := range t.warps {
			if w.live&^w.clusterArrived != 0 {
				return
			}
		}
	}
	for _, t := range c.ctas {
		c.arrivals.Join(t.exited)
		for _, w := range t.warps {
			w.clusterArrived = 0
		}
	}
	c.passed, c.arrivals = c.arrivals, c.passed[:0]
	c.events++
}
