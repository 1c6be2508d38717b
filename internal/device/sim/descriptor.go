package sim

import "github.com/gotile/gotile/internal/device/sim/race"

// matrix is an operand of wgmma or tcgen05 in shared memory.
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

// describe decodes a wgmma's descriptor, which must be the same in w as in the warp that leads.
func (m *matrix) describe(w, leader *warp) layout {
	bits := leader.at(m.descriptor)[0]
	for lane, own := range w.at(m.descriptor) {
		if own != bits {
			w.fail(1<<lane, Illegal, "the descriptor is %#x here, and %#x in thread %d", own, bits, leader.thread(0))
		}
	}
	return w.layout(allLanes, bits)
}

// describeForTcgen05 decodes a thread's descriptor. It is wgmma's with bit 46 set, and some more modes.
func (m *matrix) describeForTcgen05(w *warp, lane int) layout {
	bits := w.at(m.descriptor)[lane]
	if bits>>46&7 != 1 {
		w.fail(1<<lane, Illegal, "bits 46 to 48 of the descriptor %#x must hold 1", bits)
	} else if bits>>52&0x3ff != 0 {
		w.fail(1<<lane, Illegal, "sim does not know the layout of a descriptor with an absolute stride, or a swizzle of 32-byte atoms")
	}
	return w.layout(1<<lane, bits)
}

func (w *warp) layout(lanes uint32, bits uint64) layout {
	if bits>>49&7 != 0 && bits>>62 != 0 { // with no swizzle it means nothing
		w.fail(lanes, Illegal, "sim does not know the layout of a descriptor with a base offset")
	}
	field := func(shift int) int { return int(bits>>shift&0x3fff) << 4 }
	return layout{field(0), field(16), field(32), [...]int{16, 128, 64, 32}[bits>>62]}
}

// address returns where a chunk lies. If the matrix is transposed, row counts chunks and k elements; else the reverse.
func (l layout) address(row, k int, transposed bool) int {
	var offset int
	switch {
	case transposed && l.width == 16:
		offset = row*l.stride + k/8*l.leading + k%8*16
	case transposed:
		offset = 16*row/l.width*l.leading + 16*row%l.width + k/8*l.stride + k%8*l.width
	case l.width == 16:
		offset = row/8*l.stride + row%8*16 + k*l.leading
	default:
		offset = row/8*l.stride + row%8*l.width + k*16
	}
	return swizzle(l.start+offset, l.width)
}

// chunk checks the reading of some bytes at an address in a CTA's shared memory, and returns them.
func (w *warp) chunk(t *cta, a *race.Access, address, bytes int) []byte {
	at := w.locate(clusterSpace, uint64(t.rank<<rankShift+address), first(a.Lanes), bytes, chunkBytes)
	w.touch(a, at, nil)
	return at.data()
}

// load checks the reading of rows from firstRow on, in a CTA's shared memory, and decodes them if asked.
// A row has two chunks, of which fp4 fills only the first half if K is 32. Transposed,
// a chunk holds several rows for one K.
func (m *matrix) load(w *warp, t *cta, a *race.Access, l layout, rows factor, firstRow int, decodes bool) {
	count, perChunk := rows.count(), rows.k/2
	if !m.transposed {
		words := perChunk * m.Bits / 32
		for i := range 2 * count {
			data := w.chunk(t, a, l.address(firstRow+i/2, i%2, false), 4*words)
			for j := 0; decodes && j < words; j++ {
				m.unpack(rows.row(i/2), i%2*words+j, read(data[4*j:][:4]))
			}
		}
		return
	}
	size := m.Bits / 8
	for row := 0; row < count; row += perChunk {
		for k := range rows.k {
			data := w.chunk(t, a, l.address((firstRow+row)/perChunk, k, true), chunkBytes)
			for j := 0; decodes && j < perChunk; j++ {
				rows.values[(row+j)*rows.k+k] = m.values[read(data[size*j:][:size])]
			}
		}
	}
}
