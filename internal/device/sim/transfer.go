package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// chunkBytes is the unit in which bulk copies and matrix instructions reach shared memory.
const chunkBytes = 16

// transfer is the shape of one bulk copy: rows that follow each other in shared memory, each at least a swizzle from the last.
type transfer struct {
	rows, rowBytes int
	align, swizzle int      // in shared memory
	element        alu.Type // a load rounds to tf32, and a reduction adds in the type
	// row gives the global address of a row's start, and the bytes of it that lie in the tensor.
	row func(i int) (address uint64, from, to int)
}

// shape works out a lane's transfer.
type shape func(w *warp, lane int, stores bool) transfer

// runShape is the shape of a copy with no tensor map: one row.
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

// boxShape is the shape of a copy of one box of a tensor.
func (d *decoder) boxShape(global ptx.Operand, rank int) shape {
	source := d.address(global, genericSpace)
	coords := each(global.(ptx.Address).Coords, rank, d.source, alu.U32, exact)
	return func(w *warp, lane int, stores bool) transfer {
		m := w.tensorMap(source, lane)
		if int(m.Rank) != rank {
			w.fail(1<<lane, Illegal, "the tensor map has rank %d", m.Rank)
		}
		origin := make([]int, rank)
		for axis, v := range coords {
			origin[axis] = int(int32(w.at(v)[lane]))
			if stores && origin[axis] < 0 {
				w.fail(1<<lane, Illegal, "a store cannot have the negative coordinate %d", origin[axis])
			}
		}
		if origin[0]*int(m.ElemSize)%chunkBytes != 0 {
			w.fail(1<<lane, Misaligned, "the inner coordinate %d must fall on 16 bytes", origin[0])
		}
		return m.box(origin, stores)
	}
}

func (m *tensorMap) box(origin []int, stores bool) transfer {
	size := int(m.ElemSize)
	t := transfer{rows: 1, rowBytes: int(m.Box[0]) * size, align: 128, swizzle: int(m.Swizzle), element: m.element()}
	for _, side := range m.Box[1:m.Rank] {
		t.rows *= int(side)
	}
	start, extent := origin[0]*size, int(m.Dims[0])*size
	if stores { // the hardware overwrites the rest of a ragged row's last chunk
		extent = (extent + chunkBytes - 1) &^ (chunkBytes - 1)
	}
	t.row = func(i int) (uint64, int, int) {
		address := m.Address + uint64(start)
		for axis := 1; axis < len(origin); axis++ {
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

// chunks visits each 16 bytes of the transfer at a shared address, with as much of it as
// lies in the tensor. Where none does, global has a size of 0 and no region.
func (t *transfer) chunks(w *warp, lane int, s space, start uint64, visit func(shared, global place)) {
	pitch := max(t.rowBytes, t.swizzle)
	tile := w.locate(s, start, lane, t.rows*pitch, t.align)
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
			swizzled := swizzle(int(tile.address())+i*pitch+offset, t.swizzle)
			visit(place{tile.region, swizzled - sharedStart, chunkBytes}, global)
		}
	}
}
