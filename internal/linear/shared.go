package linear

import "slices"

// bankBytes is what shared memory serves at once: 32 banks of 4 bytes.
const bankBytes = 128

// Slabs places a tile in shared memory as TMA writes it and wgmma reads it. The
// Inner axis is cut into rows of Width bytes; a slab holds one such row for each
// coordinate of the other axes, swizzled so that columns spread over the banks.
// A tile of so few rows that no product reads it has no swizzle, and the longest rows that TMA takes.
//
// TMA takes as long for a short row as for a whole one, so rows are as long as they can be, and those
// of the last slab may end in padding. Offsets count all padding, and Gaps say how much is left out of memory.
type Slabs struct {
	Shape Shape
	Size  int // of an element, in bytes
	Inner int
}

// Width is the length of a row in bytes.
func (s Slabs) Width() int {
	even := 1 << Log2(s.Shape[s.Inner]) * s.Size
	switch {
	case s.Rows() < swizzleRows:
		return min(256*s.Size, even)
	case even < 16: // TMA cannot copy it
		return even
	}
	return min(bankBytes, Ceil(s.Shape[s.Inner])*s.Size)
}

// swizzleRows is the period of a swizzle.
const swizzleRows = 8

// Swizzle is the width in bytes within which runs of 16 change places, or 0 if none do.
func (s Slabs) Swizzle() int {
	if s.Rows() < swizzleRows || s.Width() <= 16 {
		return 0
	}
	return s.Width()
}

// Rows is the number of rows in a slab, with those of padding.
func (s Slabs) Rows() int { return s.Shape.Indices() / Ceil(s.Shape[s.Inner]) }

// Stride is the bytes from a slab to the next. That starts after the last row of elements, where the swizzle does.
func (s Slabs) Stride() int {
	rows := slices.Delete(slices.Clone(s.Shape), s.Inner, s.Inner+1)
	outer := slices.IndexFunc(rows, func(extent int) bool { return extent > 1 })
	if s.Rows() < swizzleRows {
		return s.Rows() * s.Width()
	}
	return (rows[outer]*rows[outer+1:].Indices() + swizzleRows - 1) &^ (swizzleRows - 1) * s.Width()
}

// Bytes is the room that the tile takes.
func (s Slabs) Bytes() int { return (s.Shape[s.Inner]*s.Size + s.Width() - 1) / s.Width() * s.Stride() }

// Gaps are offsets that have no place in memory: the last Bytes of each Period. The zero value has none.
type Gaps struct{ Period, Bytes int }

// Gaps returns those at the ends of the slabs.
func (s Slabs) Gaps() Gaps {
	if period := s.Rows() * s.Width(); s.Stride() < period {
		return Gaps{period, period - s.Stride()}
	}
	return Gaps{}
}

// Close returns where an offset lies in memory. The places of offsets with no bit in common add up.
func (g Gaps) Close(offset uint32) int { return int(offset) - int(offset)/max(g.Period, 1)*g.Bytes }

// Place returns where hardware is told that the element at an index lies.
func (s Slabs) Place(index uint32) int { return s.Gaps().Close(s.Plain().Apply(index)) }

// Plain maps an index to its byte offset before the swizzle.
func (s Slabs) Plain() Map {
	order, row := s.Shape.Order(s.Inner), Log2(s.Width()/s.Size)
	inner := len(s.Shape.Axis(s.Inner))
	return scaled(slices.Concat(order[:row], order[inner:], order[row:inner]).Inverse(), s.Size)
}

// Offsets maps an index to its byte offset in a buffer aligned to 1024 bytes.
func (s Slabs) Offsets() Map {
	offsets := s.Plain()
	for i, offset := range offsets {
		offsets[i] ^= offset >> 7 & uint32(max(s.Swizzle()/16, 1)-1) << 4
	}
	return offsets
}

// IsViewOf reports whether each element of s lies where t has the one that view maps it to.
func (s Slabs) IsViewOf(t Slabs, view Map) bool {
	return slices.Equal(view.Then(t.Offsets()), s.Offsets()) && s.Gaps() == t.Gaps()
}

func scaled(m Map, size int) Map {
	for i := range m {
		m[i] *= uint32(size)
	}
	return m
}

// Exchange places the elements that threads write in one layout and read in
// another, with the widest vectors that both allow and no bank conflict. It maps
// an index below n to a byte offset, and ignores the bits that neither layout has.
func Exchange(from, to Layout, n, size int) Map {
	vector := Bits(from.Register.Mask() & to.Register.Mask())
	vector = vector[:min(len(vector), Log2(16/size))]
	// The lanes that are served together must differ in the bits that choose the bank.
	together := min(LaneBits, Log2(bankBytes/size)-len(vector))
	writers, readers := from.Lane[:together].Without(0), to.Lane[:together].Without(0)
	onlyWriters, onlyReaders := writers.Without(readers.Mask()), readers.Without(writers.Mask())

	order := slices.Concat(vector, writers, onlyReaders)
	order = append(order, Bits((from.Register.Mask()|from.Threads().Mask())&^order.Mask())...)
	offsets := make(Map, Log2(n))
	for i := range offsets {
		offsets[i] = order.Preimage(1 << i)
	}
	spare := together - len(writers) // readers that found a bank bit of their own
	for i, bit := range onlyReaders[min(spare, len(onlyReaders)):] {
		offsets[Log2(int(bit))] ^= order.Preimage(onlyWriters[i])
	}
	return scaled(offsets, size)
}
