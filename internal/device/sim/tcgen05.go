package sim

import (
	"fmt"
	"math/bits"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/device/sim/tmem"
	"github.com/gotile/gotile/internal/ptx"
)

// This file decodes the tcgen05 instructions that allocate tensor memory and order its use.

// tensorMemory is that of a CTA.
type tensorMemory struct {
	*tmem.Memory     // nil until it is needed
	lastCount    int // the columns of its last allocation
	relinquished bool
	meetings     int // how many instructions it has come to that a pair runs together
}

func (t *cta) tensorMemory() *tmem.Memory {
	if t.tensor.Memory == nil {
		t.tensor.Memory = new(tmem.Memory)
	}
	return t.tensor.Memory
}

func (w *warp) tensorOrder() *tmem.Warp {
	if w.tensor == nil {
		w.tensor = tmem.NewWarp(&w.order, func(name string) race.Agent { return w.cta.cluster.newAgent(w, name) })
	}
	return w.tensor
}

func (d *decoder) tcgen05() {
	d.requireTarget("sm_100a")
	d.requireVersion(8, 6)
	const before, after = "fence::before_thread_sync", "fence::after_thread_sync"
	switch verb := d.Need("alloc", "dealloc", "relinquish_alloc_permit", "ld", "st", "cp", "mma", "commit", "wait::ld", "wait::st", before, after); verb {
	case "alloc":
		d.allocateColumns()
	case "dealloc":
		d.freeColumns()
	case "relinquish_alloc_permit":
		d.args(0)
		d.withPeer(func(w *warp) bool { w.cta.tensor.relinquished = true; return true })
	case "ld", "st":
		d.moveCells(verb == "st")
	case "cp":
		d.copyToCells()
	case "mma":
		d.tensorProduct()
	case "commit":
		d.commit()
	case "wait::ld", "wait::st":
		d.args(0)
		op := map[string]tmem.Op{"wait::ld": tmem.Load, "wait::st": tmem.Store}[verb]
		d.aligned(func(w *warp) { w.tensorOrder().Wait(op) })
	case before:
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) { w.tensorOrder().FenceBefore(lanes) }
	case after:
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) { w.tensorOrder().FenceAfter(lanes) }
	}
}

// takeCTAGroup takes the number of CTAs that the instruction works on.
func (d *decoder) takeCTAGroup() {
	n := int(d.Need("cta_group::1", "cta_group::2")[len("cta_group::")] - '0')
	alu.Require(d.ctaGroup == 0 || d.ctaGroup == n, "another instruction has .cta_group::%d", d.ctaGroup)
	alu.Require(d.clusterSize%n == 0, "clusters of %d hold no pairs", d.clusterSize)
	d.ctaGroup = n
}

// ctaGroup returns the CTAs on which a thread's product or copy works.
func (w *warp) ctaGroup(lane int) []*cta {
	t, n := w.cta, w.cta.launch.ctaGroup
	if t.rank%n != 0 {
		w.fail(1<<lane, Illegal, "sim knows this only from the even CTA of a pair")
	}
	return t.cluster.ctas[t.rank:][:n]
}

// withPeer makes the instruction wait for the whole warp, and until try succeeds.
// In a pair it then waits for a warp of the other CTA, as the hardware may.
func (d *decoder) withPeer(try func(w *warp) bool) {
	d.takeCTAGroup()
	paired := d.ctaGroup == 2
	d.aligned(func(w *warp) {
		if !w.awaitsPeer && try(w) {
			w.awaitsPeer = true
			w.cta.tensor.meetings++
			w.cta.cluster.events++
		}
	})
	arrive := d.instr.try
	d.instr.try = func(w *warp, lanes uint32) uint32 {
		t := w.cta
		if arrive(w, lanes) == 0 || !w.awaitsPeer || paired && t.cluster.ctas[t.rank^1].tensor.meetings < t.tensor.meetings {
			return 0
		}
		w.awaitsPeer = false
		return lanes
	}
}

// uniform returns an operand of 32 bits that must be the same in all lanes.
func (w *warp) uniform(v *value) uint32 {
	all := w.at(v)
	for lane, bits := range all {
		if uint32(bits) != uint32(all[0]) {
			w.fail(1<<lane, Illegal, "%s is %#x here, and %#x in lane 0", v.name, uint32(bits), uint32(all[0]))
		}
	}
	return uint32(all[0])
}

func (d *decoder) allocateColumns() {
	d.Need("b32")
	s, args := genericSpace, d.args(2)
	if d.Has("shared::cta") {
		s = sharedSpace
	}
	result, columns := d.address(args[0], s), d.source(args[1], alu.U32, exact)
	d.withPeer(func(w *warp) bool {
		t, count, at := &w.cta.tensor, int(w.uniform(columns)), w.find(result, 0, 4)
		switch {
		case count < 32 || count > tmem.Columns || bits.OnesCount(uint(count)) != 1:
			w.fail(allLanes, Illegal, "%d columns are no power of two from 32 to %d", count, tmem.Columns)
		case t.relinquished:
			w.fail(allLanes, Illegal, "the CTA has relinquished its permit to allocate")
		case t.lastCount != 0 && count > t.lastCount:
			w.fail(allLanes, Illegal, "%d columns are more than the %d of the CTA's last allocation", count, t.lastCount)
		case at.owner != w.cta:
			w.fail(allLanes, Illegal, "the %v are not in the CTA's shared memory", at)
		}
		column, ok := w.cta.tensorMemory().Allocate(count, w.pc)
		if ok {
			a := w.access(race.Write, allLanes)
			w.touch(&a, at, nil)
			write(at.data(), uint64(column))
			t.lastCount = count
		}
		return ok
	})
}

func (d *decoder) freeColumns() {
	d.Need("b32")
	args := d.args(2)
	start, columns := d.source(args[0], alu.B32, exact), d.source(args[1], alu.U32, exact)
	d.withPeer(func(w *warp) bool {
		a := w.tensorOrder().Issue(tmem.Free, allLanes, w.pc)
		w.checkCells(a, w.cta.tensorMemory().Free(a, tmem.Split(w.uniform(start)), int(w.uniform(columns))))
		return true
	})
}

// checkTensorMemoryFreed is for the end of a CTA.
func (w *warp) checkTensorMemoryFreed(lanes uint32) {
	if m := w.cta.tensor.Memory; m != nil && len(m.Allocations) > 0 {
		w.pc = m.Allocations[0].Site
		w.fail(lanes, Leak, "the CTA ends with these %d columns allocated", m.Allocations[0].Count)
	}
}

// commit arrives at an mbarrier, for the products and copies that the thread has issued.
func (d *decoder) commit() {
	d.takeCTAGroup()
	d.Need("mbarrier::arrive::one")
	d.Need("b64")
	s, count := genericSpace, 1
	if d.Has("shared::cluster") {
		s = clusterSpace
	}
	if d.Has("multicast::cluster") {
		count++
	}
	args := d.args(count)
	target := d.address(args[0], s)
	arrive := func(w *warp, lane int, address uint64) {
		m := w.mbarrierAt(w.locate(s, address, lane, mbarrierBytes, mbarrierBytes), 1<<lane)
		m.arrivals.Add(w.tensorOrder().Commit(1 << lane))
		w.order.Release(1<<lane, &m.arrivals)
		m.arrive(w, lane, 1)
	}
	if count == 1 {
		d.byLane(func(w *warp, lane int) { arrive(w, lane, target.of(w, lane)) })
		return
	}
	receivers := d.source(args[1], alu.B16, exact)
	d.byLane(func(w *warp, lane int) {
		for rank := range eachLane(uint32(uint16(w.at(receivers)[lane]))) {
			arrive(w, lane, inRank(target.of(w, lane), rank))
		}
	})
}

// cellAddress is an operand in brackets that names tensor memory.
type cellAddress struct{ *address }

func (d *decoder) cellAddress(o ptx.Operand) cellAddress {
	return cellAddress{d.address(o, sharedSpace)}
}

// at returns a lane's address, whose lane must be a multiple of align.
func (a cellAddress) at(w *warp, lane, align int) tmem.Address {
	at := tmem.Split(uint32(a.of(w, lane)))
	if at.Lane%align != 0 {
		w.fail(1<<lane, Misaligned, "lane %d of tensor memory is no multiple of %d", at.Lane, align)
	}
	return at
}

// checkCells reports the conflict of an access to tensor memory, if it has one.
func (w *warp) checkCells(a *tmem.Access, c *tmem.Conflict) {
	if c == nil {
		return
	}
	lanes, where := a.Event.Lanes, fmt.Sprintf("lane %d, column %d of tensor memory", c.At.Lane, c.At.Column)
	switch {
	case c.Hazard == tmem.Unallocated && a.Op == tmem.Free:
		w.fail(lanes, Illegal, "no allocation of that many columns starts at %s", where)
	case c.Hazard == tmem.Unallocated:
		w.fail(lanes, OutOfBounds, "%s is in no allocation", where)
	case c.Hazard == tmem.Unwritten:
		w.fail(lanes, Uninitialized, "%s", where)
	}
	by := w.cta.cluster.agents[c.Earlier.Event.Agent].warp
	other := fmt.Sprintf("the use of %s by warp %d of CTA %d, at\n\t%s", where, by.index, by.cta.id, w.cta.launch.describe(c.Earlier.Site))
	switch c.Hazard {
	case tmem.NoFenceBefore:
		w.fail(lanes, MissingFence, "no tcgen05.fence::before_thread_sync, with a barrier after it, hands this thread %s", other)
	case tmem.NoFenceAfter:
		w.fail(lanes, MissingFence, "no tcgen05.fence::after_thread_sync follows the barrier between this and %s", other)
	}
	w.fail(lanes, MissingWait, "nothing shows this thread the end of %s", other)
}
