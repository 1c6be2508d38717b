package tile

import (
	"math"
	"unsafe"
)

// Gather returns the elements at the given indices: one tile for each axis,
// broadcast together. Where an index is out of range it gives pad.
func (a Array[T]) Gather(pad T, index ...Tile[int]) Tile[T] {
	places, first := a.places(index)
	return Map(places, func(at int) T {
		if isOutside(at) {
			return pad
		}
		return *elementAt(first, at)
	})
}

// Scatter stores v at the given indices: one tile for each axis, broadcast
// together with v. It skips those out of range. Of several values for one
// element, it is unspecified which stays.
func (a Array[T]) Scatter(v Tile[T], index ...Tile[int]) {
	a.scatter(v, index, func(p *T, v T) { *p = v })
}

// ScatterAdd is like [Array.Scatter], but adds each value by a relaxed [AtomicAdd].
func (a Array[T]) ScatterAdd(v Tile[T], index ...Tile[int]) {
	kind := kindOf[T]()
	a.scatter(v, index, func(p *T, v T) { atomicAdd(p, v, kind) })
}

func (a Array[T]) scatter(v Tile[T], index []Tile[int], update func(*T, T)) {
	places, first := a.places(index)
	l := places.layout.common(v.mustExist())
	values := v.in(l)
	for i, at := range places.in(l) {
		if !isOutside(at) {
			update(elementAt(first, at), values[i])
		}
	}
}

// outside is far from any element, also in a sum with a distance or itself for each axis.
const outside = math.MinInt / (2 * MaxRank)

func isOutside(at int) bool { return at < outside/2 }

// places returns how many elements each indexed one lies past the first.
func (a Array[T]) places(index []Tile[int]) (places Tile[int], first *T) {
	a.inside.MustHaveRank(len(index))
	places = scalar(0)
	for axis, indices := range index {
		if along := distances(indices, a.Dim(axis), a.Stride(axis)); axis == 0 {
			places = along
		} else {
			places = places.Add(along)
		}
	}
	if a.Len() > 0 {
		first = a.element(0)
	}
	return places, first
}

func distances(indices Tile[int], extent, stride int) Tile[int] {
	return Map(indices, func(i int) int {
		if uint(i) >= uint(extent) {
			return outside
		}
		return i * stride
	})
}

func elementAt[T any](first *T, at int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), at*int(unsafe.Sizeof(*first))))
}
