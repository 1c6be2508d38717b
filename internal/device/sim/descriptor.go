package sim

import "github.com/gotile/gotile/internal/device/sim/race"

// matrix is an operand of wgmma in shared memory.
type matrix struct {
	element
	descriptor *value
	transposed bool // M or N is the contiguous axis, and not K
}

// layout is a decoded matrix descriptor, in bytes.
type layout struct {
	start, leading, stride int
	width                  int // of the swizzle, or 16 for none
}

// describe decodes the descriptor, which must be the same in w as in the warp that leads.
func (m *matrix) describe(w, leader *warp) layout {
	bits := leader.at(m.descriptor)[0]
	for lane, own := range w.at(m.descriptor) {
		if own != bits {
			w.fail(1<<lane, Illegal, "the descriptor is %#x here, and %#x in thread %d", own, bits, leader.thread(0))
		}
	}
	if bits>>49&7 != 0 {
		w.fail(allLanes, Illegal, "sim does not know the layout of a descriptor with a base offset")
	}
	field := func(shift int) int { return int(bits>>shift&0x3fff) << 4 }
	return layout{field(0), field(16), field(32), [...]int{16, 128, 64, 32}[bits>>62]}
}

// address returns where a chunk lies before the swizzle. k counts elements if the matrix is transposed, and else chunks.
func (l layout) address(row, k int, transposed bool) int {
	switch {
	case transposed && l.width == 16:
		return l.start + row/8*l.stride + k/8*l.leading + k%8*16
	case transposed:
		return l.start + 2*row/l.width*l.leading + 2*row%l.width + k/8*l.stride + k%8*l.width
	case l.width == 16:
		return l.start + row/8*l.stride + row%8*16 + k*l.leading
	}
	return l.start + row/8*l.stride + row%8*l.width + k*16
}

// load checks the reading of rows from firstRow on, and decodes them if asked.
// Memory holds 16 bytes of K for one row or, transposed, 8 rows for one K.
func (m *matrix) load(w *warp, a *race.Access, l layout, rows [][32]float64, firstRow int, decodes bool) {
	for i := range 2 * len(rows) {
		row, k := i/2, i%2
		if m.transposed {
			row, k = i/16*8, i%16
		}
		address := swizzle(l.address(firstRow+row, k, m.transposed), l.width)
		at := w.locate(sharedSpace, uint64(w.cta.rank<<rankShift+address), 0, chunkBytes, chunkBytes)
		w.touch(a, at, nil)
		switch {
		case decodes && m.transposed:
			for j := range 8 {
				rows[row+j][k] = m.values[read(at.data()[2*j:][:2])]
			}
		case decodes:
			for j := range 4 {
				m.unpack(&rows[row], 4*k+j, read(at.data()[4*j:][:4]))
			}
		}
	}
}
