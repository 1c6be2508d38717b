package tile

// Gather returns the elements at the given indices: one tile for each axis,
// broadcast together. Where an index is out of range it gives pad.
func (a Array[T]) Gather(pad T, index ...Tile[int]) Tile[T] {
	return Map(a.addresses(nil, index), func(p *T) T {
		if p == nil {
			return pad
		}
		return *p
	})
}

// Scatter stores v at the given indices: one tile for each axis, broadcast
// together with v. It skips those out of range. Of several values for one
// element, it is unspecified which stays.
func (a Array[T]) Scatter(v Tile[T], index ...Tile[int]) { a.scatter(v, index, store) }

// ScatterAdd is like [Array.Scatter], but adds each value by a relaxed [AtomicAdd].
func (a Array[T]) ScatterAdd(v Tile[T], index ...Tile[int]) { a.scatter(v, index, atomicAdder[T]()) }

func (a Array[T]) scatter(v Tile[T], index []Tile[int], update func(*T, T)) {
	targets := a.addresses(v.shape, index)
	for i, value := range v.Broadcast(targets.shape...).elements {
		if p := targets.elements[i]; p != nil {
			update(p, value)
		}
	}
}

// addresses returns the indexed elements, broadcast with shape: nil for those out of range.
func (a Array[T]) addresses(shape []int, index []Tile[int]) Tile[*T] {
	type place struct {
		at      int
		outside bool
	}
	a.view().MustHaveRank(len(index))
	places := Zeros[place](shape...)
	for axis, indices := range index {
		extent, stride := a.Dim(axis), a.Stride(axis)
		places = Map2(places, indices, func(p place, i int) place {
			return place{p.at + i*stride, p.outside || i < 0 || i >= extent}
		})
	}
	return Map(places, func(p place) *T {
		if p.outside {
			return nil
		}
		return a.element(p.at)
	})
}

func store[T any](p *T, v T) { *p = v }
