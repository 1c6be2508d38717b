package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/device/sim/tmem"
)

// This file decodes the tcgen05 instructions that move data: between registers and tensor memory, and to there from shared memory.

// halfPoison fills the upper half of a cell that holds 16 bits.
const halfPoison = poison & 0xffff0000

// cellMove is a decoded tcgen05.ld or tcgen05.st.
type cellMove struct {
	tmem.Shape
	start     cellAddress
	registers []*value
	columns   int   // of a block
	blocks    []int // the first column of each, from the start. Threads are shared out among them
	packs     bool  // a register is the low halves of two cells
}

func (d *decoder) moveCells(stores bool) {
	d.Need("b32")
	shape, known := alu.TakeFrom(d.Opcode, tmem.Shapes)
	count, counted := alu.TakeFrom(d.Opcode, map[string]int{"x1": 1, "x2": 2, "x4": 4, "x8": 8, "x16": 16, "x32": 32, "x64": 64, "x128": 128})
	alu.Require(known && counted, "it needs a shape and a count")
	m := &cellMove{Shape: shape, columns: shape.Columns * count, blocks: []int{0}}
	split, operands := shape.Lanes*shape.Columns < warpSize, 2
	if split {
		operands++
	}
	n, args := max(shape.Lanes*shape.Columns/warpSize, 1)*count, d.args(operands)
	alu.Require(n <= 128, "it cannot move %d registers", n)
	if stores {
		m.start, m.registers, m.packs = d.cellAddress(args[0]), each(args[operands-1], n, d.source, alu.B32, exact), d.Has("unpack::16b")
		args = args[1:]
		d.aligned(m.store)
	} else {
		m.start, m.registers, m.packs = d.cellAddress(args[1]), each(args[0], n, d.dest, alu.B32, exact), d.Has("pack::16b")
		args = args[2:]
		d.aligned(m.load)
	}
	if split {
		m.blocks = append(m.blocks, integer(args[0], 0, tmem.Columns))
	}
	if m.packs {
		m.columns *= 2
	}
}

// visit checks the access, and then gives each register of each thread with its cell, or the two that it packs.
func (m *cellMove) visit(w *warp, op tmem.Op, mode tmem.Mode, move func(register *uint64, low, high *uint32)) {
	w.uniform(m.start.base)
	at, memory, a := m.start.at(w, 0, m.Lanes), w.cta.tensorMemory(), w.tensorOrder().Issue(op, allLanes, w.pc)
	if quarter := w.index % warpgroupSize; at.Lane/warpSize != quarter {
		w.fail(allLanes, OutOfBounds, "the warp can reach lanes %d to %d of tensor memory, and not lane %d", quarter*warpSize, quarter*warpSize+warpSize-1, at.Lane)
	}
	for _, column := range m.blocks {
		w.checkCells(a, memory.Touch(a, mode, tmem.Address{Lane: at.Lane, Column: at.Column + column}, m.Lanes, m.columns))
	}
	for i, v := range m.registers {
		register := w.at(v)
		for t := range register {
			lane, column := m.Cell(t, i)
			if block := m.blocks[t*len(m.blocks)/warpSize]; m.packs {
				move(&register[t], memory.Cell(at, lane, block+2*column), memory.Cell(at, lane, block+2*column+1))
			} else {
				move(&register[t], memory.Cell(at, lane, block+column), nil)
			}
		}
	}
}

// load's registers need no guard: an instruction that uses one waits for it, with or without tcgen05.wait::ld.
func (m *cellMove) load(w *warp) {
	m.visit(w, tmem.Load, tmem.Read, func(register *uint64, low, high *uint32) {
		if *register = uint64(*low); high != nil {
			*register = uint64(*high<<16 | *low&0xffff)
		}
	})
}

func (m *cellMove) store(w *warp) {
	m.visit(w, tmem.Store, tmem.Write, func(register *uint64, low, high *uint32) {
		if *low = uint32(*register); high != nil {
			*low, *high = *low&0xffff|halfPoison, *low>>16|halfPoison
		}
	})
}

// readsShared describes how a product or copy reads shared memory.
func (w *warp) readsShared(a *tmem.Access) race.Access {
	reading := w.access(race.Read|race.Async, a.Event.Lanes)
	reading.Event = a.Event
	return reading
}

// copyToCells decodes tcgen05.cp. A row of the matrix goes to a lane; 32 rows go to each quarter of the lanes.
func (d *decoder) copyToCells() {
	d.takeCTAGroup()
	rows, chunks := tmem.Lanes, 1
	switch d.Need("128x256b", "128x128b", "32x128b") {
	case "128x256b":
		chunks = 2
	case "32x128b":
		d.Need("warpx4")
		rows = 32
	}
	args := d.args(2)
	to, from := d.cellAddress(args[0]), matrix{descriptor: d.source(args[1], alu.B64, exact)}
	d.byLane(func(w *warp, lane int) {
		a, at, l := w.tensorOrder().Issue(tmem.Copy, 1<<lane, w.pc), to.at(w, lane, tmem.Lanes), from.describeForTcgen05(w, lane)
		reading := w.readsShared(a)
		for _, t := range w.ctaGroup(lane) {
			memory := t.tensorMemory()
			w.checkCells(a, memory.Touch(a, tmem.Write, at, tmem.Lanes, 4*chunks))
			for i := range tmem.Lanes * chunks {
				row, k := i/chunks, i%chunks
				data := w.chunk(t, &reading, l.address(row%rows, k, false), chunkBytes)
				for j := range 4 {
					*memory.Cell(at, row, 4*k+j) = uint32(read(data[4*j:][:4]))
				}
			}
		}
	})
}
