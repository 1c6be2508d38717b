package tile

import (
	"math"
	"unsafe"
)

// Gather returns the elements at the given indices: one tile for each axis,
// broadcast together. Where an index is out of range it gives pad.
func (a Array[T]) Gather(pad T, index ...Tile[int]) Tile[T] {
	l := commonWith(&rankZero, index)
	r := blank[T](l)
	places, first := a.places(l, index)
	for i, at := range places {
		if at == outside {
			r.elements[i] = pad
		} else {
			r.elements[i] = *elementAt(first, at)
		}
	}
	return r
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
	l := commonWith(v.mustExist().packed(), index)
	places, first := a.places(l, index)
	for i, value := range v.in(l) {
		if at := places[i]; at != outside {
			update(elementAt(first, at), value)
		}
	}
}

func commonWith(l *layout, index []Tile[int]) *layout {
	for _, indices := range index {
		l = l.common(indices.mustExist())
	}
	return l
}

const outside = math.MinInt

// places returns how many elements each indexed one lies past the first, or outside.
func (a Array[T]) places(l *layout, index []Tile[int]) (places []int, first *T) {
	v := a.inside
	v.MustHaveRank(len(index))
	places = allocate[int](l.count)
	clear(places)
	for axis, indices := range index {
		extent, stride := v.Dims[axis], v.Strides[axis]
		for j, i := range indices.in(l) {
			if uint(i) >= uint(extent) || places[j] == outside {
				places[j] = outside
			} else {
				places[j] += i * stride
			}
		}
	}
	if a.Len() > 0 {
		first = a.element(0)
	}
	return places, first
}

func elementAt[T any](first *T, at int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), at*int(unsafe.Sizeof(*first))))
}
