package sim

import (
	"slices"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/ptx"
)

const bulkStore = "bulk store" // the engine's name in findings

func (d *decoder) bulk(reduces bool) {
	d.NeedsHopper(true)
	switch d.Take("commit_group", "wait_group") {
	case "commit_group":
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) {
			w.bulkCopies.groups = append(w.bulkCopies.groups, w.bulkCopies.cut(w, lanes, bulkStore))
		}
	case "wait_group":
		d.bulkWait()
	default:
		d.bulkCopy(reduces)
	}
}

func (d *decoder) bulkCopy(reduces bool) {
	rank := 0
	if d.Has("tensor") {
		rank = int(d.Need("1d", "2d", "3d", "4d", "5d")[0] - '0')
		d.Has("tile")
	}
	to, from, multicast := d.space(), d.space(), d.Has("multicast::cluster")
	loads := from == globalSpace && (to == clusterSpace || to == sharedSpace && d.versionAtLeast(8, 6))
	alu.Require(loads || to == globalSpace && from == sharedSpace && !multicast, "it copies from .global to .shared::cluster, or from .shared::cta to .global")
	alu.Require(!reduces || !loads && rank > 0 && d.Has("add"), "sim knows only the reduction that adds to a tensor")
	count := 2
	for _, more := range []bool{rank == 0, loads, multicast} { // a size, an mbarrier, a mask of CTAs
		if more {
			count++
		}
	}
	args := d.cacheHints(count, count)
	shared, global, rest := args[1], args[0], args[2:]
	if loads {
		shared, global = global, shared
	}
	var s shape
	if rank == 0 {
		s, rest = d.runShape(global, rest[0]), rest[1:]
	} else {
		s = d.boxShape(global, rank)
	}
	if loads {
		d.bulkLoad(s, d.address(shared, to), rest, rank > 0 && d.signalsPair())
	} else {
		d.bulkStore(s, d.address(shared, from), reduces)
	}
}

// signalsPair takes the qualifier that lets a load's mbarrier lie in the other CTA of a pair.
func (d *decoder) signalsPair() bool {
	group := d.Take("cta_group::1", "cta_group::2")
	if group != "" {
		d.requireTarget("sm_100a")
	}
	return group == "cta_group::2"
}

func (d *decoder) bulkLoad(s shape, to *address, rest []ptx.Operand, signalsPair bool) {
	var peer uint64 // the bit in which the mbarrier's address may differ from the data's
	if signalsPair {
		peer = 1 << rankShift
	}
	d.Need("mbarrier::complete_tx::bytes")
	signal := d.address(rest[0], to.space)
	deliver := func(w *warp, lane int, t *transfer, start, barrier uint64) {
		m := w.mbarrierAt(w.locate(to.space, barrier, lane, mbarrierBytes, mbarrierBytes), 1<<lane)
		if (start^barrier)&^peer>>rankShift != 0 {
			w.fail(1<<lane, Illegal, "the data and the mbarrier must be in the shared memory of one CTA, or with .cta_group::2 of one pair")
		}
		writing := m.copyAccess(w, lane)
		reading := writing
		reading.Kind = race.Read | race.Async
		t.chunks(w, lane, to.space, start, func(shared, global place) {
			w.touch(&writing, shared, nil)
			clear(shared.data())
			if global.size > 0 {
				w.touch(&reading, global, nil)
				copy(shared.data(), global.data())
			}
			if t.element == alu.TF32 {
				roundToTF32(shared.data())
			}
		})
		for _, visited := range []*cta{m.owner, w.cta.cluster.ctas[start>>rankShift]} {
			delete(visited.visitors, w.order.Now(0).Agent) // the wait for the mbarrier stands for this visit
		}
		m.transact(w, lane, -t.rows*t.rowBytes)
	}
	if len(rest) == 1 {
		d.byLane(func(w *warp, lane int) {
			t := s(w, lane, false)
			deliver(w, lane, &t, to.of(w, lane), signal.of(w, lane))
		})
		return
	}
	receivers := d.source(rest[1], alu.B16, exact)
	d.byLane(func(w *warp, lane int) {
		t := s(w, lane, false)
		for rank := range eachLane(uint32(uint16(w.at(receivers)[lane]))) {
			barrier := signal.of(w, lane)
			deliver(w, lane, &t, inRank(to.of(w, lane), rank), inRank(barrier, rank)&^peer|barrier&peer)
		}
	})
}

// roundToTF32 rounds each float32 to nearest even. A NaN stays one, wherever its payload lay.
func roundToTF32(data []byte) {
	for element := range slices.Chunk(data, 4) {
		write(element, alu.TF32.Format.Nearest(alu.F32.Format.Value(read(element))))
	}
}

// bulkStore reads and writes as two engines, since a thread can wait for the reading alone.
func (d *decoder) bulkStore(s shape, from *address, adds bool) {
	d.Need("bulk_group")
	d.byLane(func(w *warp, lane int) {
		if w.bulkWrites == 0 {
			w.bulkWrites, w.lastBulkCopy = w.cta.cluster.newAgent(w, bulkStore), map[int]mark{}
		}
		reading := w.access(race.Read|race.Async, 1<<lane)
		reading.Event = w.bulkCopies.now(w, 1<<lane, bulkStore)
		writing := reading
		writing.Kind, writing.Event.Agent = race.Write|race.Async, w.bulkWrites
		w.lastBulkCopy[lane] = mark{reading.Event, w.pc}
		w.cta.launch.noteProgress()
		t := s(w, lane, true)
		deliver := func(to, from []byte) { copy(to, from) }
		if adds {
			writing.Kind, deliver = writing.Kind|race.Read|race.Atomic, w.adder(lane, t.element)
		}
		t.chunks(w, lane, from.space, from.of(w, lane), func(shared, global place) {
			if global.size > 0 {
				w.touch(&reading, shared, nil)
				stored := shared.data()[:global.size]
				if adds {
					stored = nil
				}
				w.touch(&writing, global, stored)
				deliver(global.data(), shared.data())
			}
		})
	})
}

// adder returns a function that adds each element of some bytes to that of others, atomically.
func (w *warp) adder(lane int, t alu.Type) func(to, from []byte) {
	if t == alu.TF32 || t.Kind != alu.Float && t.Bits < 32 {
		w.fail(1<<lane, Illegal, "a tensor map of %s cannot be added to", t.Name)
	}
	sum, size := alu.GlobalSum(t), t.Bits/8
	return func(to, from []byte) {
		for i := 0; i < len(to); i += size {
			atomicUpdate(to[i:i+size], sum, read(from[i:i+size]), 0)
		}
	}
}

func (d *decoder) bulkWait() {
	onlyReads, keep := d.Has("read"), integer(d.args(1)[0], 0, mostGroups)
	d.instr.run = func(w *warp, lanes uint32) {
		w.bulkCopies.wait(lanes, keep, onlyReads, func(e race.Event) {
			w.order.Observe(e.Lanes, e)
			if !onlyReads && w.bulkWrites != 0 {
				e.Agent = w.bulkWrites
				w.order.Observe(e.Lanes, e)
			}
		})
	}
}

// checkBulkCopiesOver makes sure that exiting lanes leave no store reading shared memory.
func (w *warp) checkBulkCopiesOver(lanes uint32) {
	for lane := range eachLane(lanes) {
		if last, ok := w.lastBulkCopy[lane]; ok && !w.order.Knows(last.Lanes, last.Event) {
			w.pc = last.pc
			w.fail(last.Lanes, MissingWait, "the thread exits while this store may still read shared memory")
		}
	}
}
