package linear

import "slices"

// Shape holds a tile's extents, and says which bits of an index belong to which axis.
type Shape []int

// Len is the number of elements.
func (s Shape) Len() int {
	n := 1
	for _, extent := range s {
		n *= extent
	}
	return n
}

// Axis maps a coordinate along axis to its part of the index.
func (s Shape) Axis(axis int) Map {
	return Bits(uint32((s[axis] - 1) * s[axis+1:].Len()))
}

// Coordinate maps an index to its coordinate along axis.
func (s Shape) Coordinate(axis int) Map {
	m, along := make(Map, Log2(s.Len())), s.Axis(axis)
	for i := range m {
		m[i] = along.Preimage(1 << i)
	}
	return m
}

// Order lists the bits of an index from fastest to slowest, as they lie in
// memory that is contiguous along inner and otherwise row-major.
func (s Shape) Order(inner int) Map {
	if len(s) == 0 {
		return nil
	}
	return slices.Concat(s.Axis(inner), Identity(s.Len()).Without(s.Axis(inner).Mask()))
}

// Project maps an index to that of the same coordinates in a tile of the same
// rank with smaller extents, modulo those extents.
func (s Shape) Project(small Shape) Map {
	m := make(Map, Log2(s.Len()))
	for axis := range s {
		for i, image := range s.Coordinate(axis).Then(small.Axis(axis)) {
			m[i] |= image
		}
	}
	return m
}

// Permuted maps an index of the tile whose axis i is axes[i] of s to the index in s.
func (s Shape) Permuted(axes []int) Map {
	var m Map
	for _, axis := range slices.Backward(axes) {
		m = append(m, s.Axis(axis)...)
	}
	return m
}
