package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/ptx"
)

const bulkStore, chunkBytes = "bulk store", 16

// transfer is the shape of one bulk copy: rows that follow each other in shared memory.
type transfer struct {
	rows, rowBytes int
	align, swizzle int // in shared memory
	// row gives the global address of a row's start, and the bytes of it that lie in the tensor.
	row func(i int) (address uint64, from, to int)
}

// shape works out a lane's transfer.
type shape func(w *warp, lane int, stores bool) transfer

func (d *decoder) bulk() {
	d.NeedsHopper(true)
	switch d.Take("commit_group", "wait_group") {
	case "commit_group":
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) {
			w.bulkCopies.groups = append(w.bulkCopies.groups, w.bulkCopies.mark(w, lanes, bulkStore))
		}
		return
	case "wait_group":
		d.bulkWait()
		return
	}
	rank := 0
	if d.Has("tensor") {
		rank = int(d.Need("1d", "2d", "3d", "4d", "5d")[0] - '0')
		d.Has("tile")
	}
	to, from, multicast := d.space(), d.space(), d.Has("multicast::cluster")
	loads := from == globalSpace && (to == clusterSpace || to == sharedSpace && d.version >= "8.6")
	alu.Require(loads || to == globalSpace && from == sharedSpace && !multicast, "it copies from .global to .shared::cluster, or from .shared::cta to .global")
	count := 2
	for _, more := range []bool{rank == 0, loads, multicast} {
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
		d.bulkLoad(s, d.address(shared, to), rest)
	} else {
		d.bulkStore(s, d.address(shared, from))
	}
}

func (d *decoder) runShape(global, size ptx.Operand) shape {
	start, bytes := d.address(global, globalSpace), d.source(size, alu.U32, exact)
	return func(w *warp, lane int, _ bool) transfer {
		n := int(uint32(w.at(bytes)[lane]))
		if n%chunkBytes != 0 {
			w.fail(1<<lane, Misaligned, "the size %d is no multiple of 16", n)
		}
		return transfer{rows: 1, rowBytes: n, align: chunkBytes, row: func(int) (uint64, int, int) { return start.of(w, lane), 0, n }}
	}
}

func (d *decoder) boxShape(global ptx.Operand, rank int) shape {
	source := d.address(global, genericSpace)
	coords := each(global.(ptx.Address).Coords, rank, d.source, alu.U32, exact)
	return func(w *warp, lane int, stores bool) transfer {
		m := w.tensorMap(source, lane)
		if int(m.Rank) != rank {
			w.fail(1<<lane, Illegal, "the tensor map has rank %d", m.Rank)
		}
		size := int(m.ElemSize)
		t := transfer{rows: 1, rowBytes: int(m.Box[0]) * size, align: 128, swizzle: int(m.Swizzle)}
		var origin [5]int
		for axis, v := range coords {
			if origin[axis] = int(int32(w.at(v)[lane])); stores && origin[axis] < 0 {
				w.fail(1<<lane, Illegal, "a store cannot have the negative coordinate %d", origin[axis])
			}
			if axis > 0 {
				t.rows *= int(m.Box[axis])
			}
		}
		start, extent := origin[0]*size, int(m.Dims[0])*size
		if start%chunkBytes != 0 {
			w.fail(1<<lane, Misaligned, "the inner coordinate %d must fall on 16 bytes", origin[0])
		}
		if t.rowBytes < t.swizzle {
			w.fail(1<<lane, Illegal, "sim does not know the layout of a box that is narrower than its swizzle")
		}
		if stores { // the hardware overwrites the rest of a ragged row's last chunk
			extent = (extent + chunkBytes - 1) &^ (chunkBytes - 1)
		}
		t.row = func(i int) (uint64, int, int) {
			address := m.Address + uint64(start)
			for axis := 1; axis < rank; axis++ {
				at := uint64(origin[axis] + i%int(m.Box[axis]))
				if at >= m.Dims[axis] {
					return 0, 0, 0
				}
				address, i = address+at*m.Strides[axis], i/int(m.Box[axis])
			}
			return address, max(-start, 0), min(extent-start, t.rowBytes)
		}
		return t
	}
}

// chunks visits each 16 bytes of the transfer at a shared address, with as much of it as lies in the tensor.
func (t *transfer) chunks(w *warp, lane int, s space, start uint64, visit func(shared, global place)) {
	tile := w.locate(s, start, lane, t.rows*t.rowBytes, t.align)
	memory := place{data: tile.owner.shared, address: sharedStart, owner: tile.owner, space: tile.space}
	for i := range t.rows {
		var row place
		address, from, to := t.row(i)
		if from < to {
			row = w.locate(globalSpace, address+uint64(from), lane, to-from, chunkBytes)
		}
		for offset := 0; offset < t.rowBytes; offset += chunkBytes {
			var global place
			if from <= offset && offset < to {
				global = row.part(offset-from, min(chunkBytes, to-offset))
			}
			visit(memory.part(swizzle(int(tile.address)+i*t.rowBytes+offset, t.swizzle)-sharedStart, chunkBytes), global)
		}
	}
}

func (d *decoder) bulkLoad(s shape, to *address, rest []ptx.Operand) {
	d.Need("mbarrier::complete_tx::bytes")
	signal := d.address(rest[0], to.space)
	deliver := func(w *warp, lane int, t *transfer, start, barrier uint64) {
		m := w.mbarrierAt(w.locate(to.space, barrier, lane, 8, 8), 1<<lane)
		if start>>rankShift != barrier>>rankShift {
			w.fail(1<<lane, Illegal, "the data and the mbarrier must be in the shared memory of one CTA")
		}
		writing := m.copyAccess(w, lane)
		reading := writing
		reading.Kind = race.Read | race.Async
		t.chunks(w, lane, to.space, start, func(shared, global place) {
			w.touch(&reading, global, nil)
			w.touch(&writing, shared, nil)
			clear(shared.data[copy(shared.data, global.data):])
		})
		delete(m.owner.visitors, w.order.Now(0).Agent) // the owner's wait stands for this visit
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
		for ranks := uint32(uint16(w.at(receivers)[lane])); ranks != 0; ranks &= ranks - 1 {
			there := func(a *address) uint64 { return a.of(w, lane)&(1<<rankShift-1) | uint64(first(ranks))<<rankShift }
			deliver(w, lane, &t, there(to), there(signal))
		}
	})
}

// bulkStore reads and writes as two engines, since a thread can wait for the reading alone.
func (d *decoder) bulkStore(s shape, from *address) {
	d.Need("bulk_group")
	d.byLane(func(w *warp, lane int) {
		if w.bulkWrites == 0 {
			w.bulkWrites, w.lastBulkCopy = w.cta.cluster.newAgent(w, bulkStore), map[int]visit{}
		}
		reading := w.access(race.Read|race.Async, 1<<lane)
		reading.Event = w.bulkCopies.now(w, 1<<lane, bulkStore)
		writing := reading
		writing.Kind, writing.Event.Agent = race.Write|race.Async, w.bulkWrites
		w.lastBulkCopy[lane] = visit{reading.Event, w.pc}
		w.cta.launch.quiet = 0
		t := s(w, lane, true)
		t.chunks(w, lane, from.space, from.of(w, lane), func(shared, global place) {
			if global.data != nil {
				w.touch(&reading, shared, nil)
				w.touch(&writing, global, nil)
				copy(global.data, shared.data)
			}
		})
	})
}

func (d *decoder) bulkWait() {
	onlyReads, keep := d.Has("read"), integer(d.args(1)[0], 0, 1<<16)
	d.instr.run = func(w *warp, lanes uint32) {
		w.bulkCopies.wait(lanes, keep, onlyReads, func(e race.Event) {
			if w.order.Observe(e.Lanes, e); !onlyReads && w.bulkWrites != 0 {
				e.Agent = w.bulkWrites
				w.order.Observe(e.Lanes, e)
			}
		})
	}
}

// checkBulkCopiesOver makes sure that exiting lanes leave no store reading shared memory.
func (w *warp) checkBulkCopiesOver(lanes uint32) {
	for ; lanes != 0 && w.lastBulkCopy != nil; lanes &= lanes - 1 {
		if last, ok := w.lastBulkCopy[first(lanes)]; ok && !w.order.Knows(last.Lanes, last.Event) {
			w.pc = last.pc
			w.fail(last.Lanes, MissingWait, "the thread exits while this store may still read shared memory")
		}
	}
}
