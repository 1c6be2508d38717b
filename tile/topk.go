package tile

import (
	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/diag"
)

// TopK returns the k greatest elements along axis, the greatest first, and their places. As in
// [Tile.ArgMax], NaN wins, and the first of equals wins; -0 equals 0. k is a constant, from 1 to the axis's extent.
// Up to 32, it costs about k reductions, and beyond that a [Tile.Sort].
func (x Tile[T]) TopK(axis, k int) (values Tile[T], places Tile[int]) {
	n := x.Dim(axis)
	if k < 1 || k > n {
		diag.Fail("TopK needs a k from 1 to the tile's extent of %d, and this is %d", n, k)
	}
	switch kind := kindOf[T](); {
	case kind == bulk.Uint64:
		places = placesOfGreatest(as[uint64](x), axis, k)
	case kind.IsInteger():
		places = placesOfGreatest(as[int64](x), axis, k)
	default:
		places = placesOfGreatest(as[float64](x), axis, k)
	}
	outer, _, inner := x.layout.around(axis)
	left := places.Reshape(outer, k, inner).T().flat()
	return alongAxis(x, axis, k, func(line, result []T) {
		for i := range result {
			result[i] = line[left[i]]
		}
		left = left[k:]
	}), places
}

func placesOfGreatest[W int64 | uint64 | float64](x Tile[W], axis, k int) Tile[int] {
	const mostInserted = 64
	beats := func(a, b W) bool { return a > b || a != a && b == b }
	if k > mostInserted {
		type entry struct {
			value W
			place int
		}
		entries := MapIndex(x, func(v W, at Coord) entry { return entry{v, at[axis]} })
		sorted := entries.Sort(axis, func(a, b entry) bool { return beats(a.value, b.value) })
		return Map(sorted.part(axis, 0, k), func(e entry) int { return e.place })
	}
	return alongAxis(x, axis, k, func(line []W, best []int) {
		for i, v := range line { // an insertion sort that drops what falls off the end
			j := min(i, k)
			for ; j > 0 && beats(v, line[best[j-1]]); j-- {
				if j < k {
					best[j] = best[j-1]
				}
			}
			if j < k {
				best[j] = i
			}
		}
	})
}
