// Package overlap tells whether arrays share memory, so that host code can check a kernel's arguments.
//
// It goes by addresses, so it sees through Reinterpret and gotile.Wrap, and it is
// exact: views that only interleave, such as the even and odd columns of one array, share nothing.
package overlap

import (
	"unsafe"

	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// A Conflict is two arrays that share memory.
type Conflict struct {
	// Written is an index into the written arrays, and Other into those followed by the read ones.
	// They are equal for an array whose own elements share memory.
	Written, Other int
	// Unproved says that the search was given up, after about a second, and that the two may only interleave.
	// That takes unrelated strides on many axes, or thousands of arrays tangled in one another.
	Unproved bool
}

// Find looks for an element of a written array that shares memory with any other element of these arrays.
func Find[W, R any](written []tile.Array[W], read []tile.Array[R]) (c Conflict, found bool) {
	footprints := make([]footprint, 0, 4)
	for i := range written {
		footprints = appendFootprint(footprints, &written[i], i, true)
	}
	for i := range read {
		footprints = appendFootprint(footprints, &read[i], len(written)+i, false)
	}
	s := newSearch(len(footprints))
	for i := range footprints {
		if f := &footprints[i]; f.written && s.crosses(f, f) {
			return s.conflict(f, f), true
		}
	}
	return s.among(footprints)
}

// InPlace reports whether out and in have one shape and step through memory together, so that an element
// shares memory with no element of the other array but the one at its own index. Axes of extent 1 do not count.
func InPlace[Out, In any](out tile.Array[Out], in tile.Array[In]) bool {
	both := appendFootprint(appendFootprint(make([]footprint, 0, 2), &out, 0, true), &in, 1, false)
	s := newSearch(len(both))
	return len(both) == 2 && both[0].axes == both[1].axes && !s.crosses(&both[0], &both[1]) && !s.crosses(&both[1], &both[0])
}

// footprint is the bytes of an array.
type footprint struct {
	first, size int // the address of the element at index 0, and its length
	rank        int
	axes        [view.MaxRank]axis // those with more than one element
	index       int
	written     bool
}

type axis struct{ stride, last int } // in bytes; the greatest index

// appendFootprint leaves out an array that has no bytes.
func appendFootprint[T any](list []footprint, a *tile.Array[T], index int, written bool) []footprint {
	v, size := (*view.Packed)(unsafe.Pointer(a)), int(unsafe.Sizeof(*new(T)))
	if v.Buffer == nil || view.Count(v.Shape()) == 0 || size == 0 {
		return list
	}
	f := footprint{first: int(v.Buffer.Address) + v.Offset, size: size, index: index, written: written}
	for i, extent := range v.Shape() {
		if extent > 1 {
			f.axes[f.rank] = axis{v.Strides[i] * size, extent - 1}
			f.rank++
		}
	}
	return append(list, f)
}

// span returns the first byte of f, and the one after its last.
func (f *footprint) span() (lo, hi int) {
	lo, hi = f.first, f.first+f.size
	for _, a := range f.axes[:f.rank] {
		lo, hi = lo+min(a.stride*a.last, 0), hi+max(a.stride*a.last, 0)
	}
	return lo, hi
}

func abs(n int) int { return max(n, -n) }
