package tile

import (
	"slices"

	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/native"
)

// Sum adds the elements along axis, which stays, with extent 1. Floats are added
// in an unspecified order that is the same from run to run. Narrow floats are
// added in float32, and rounded at the end.
func (x Tile[T]) Sum(axis int) Tile[T] { return x.reduceBy(axis, bulk.Add) }

// Max returns the greatest element along axis, which stays, with extent 1. NaN wins.
func (x Tile[T]) Max(axis int) Tile[T] { return x.reduceBy(axis, bulk.Max) }

// Min returns the least element along axis, which stays, with extent 1. NaN wins.
func (x Tile[T]) Min(axis int) Tile[T] { return x.reduceBy(axis, bulk.Min) }

func (x Tile[T]) reduceBy(axis int, op bulk.Operation) Tile[T] {
	kind := kindOf[T]()
	if kind.IsNarrow() {
		return as[T](as[float32](x).reduceBy(axis, op))
	}
	outer, n, inner := x.mustExist().around(axis)
	r, all := blank[T](x.layout.resized(axis, 1, nil)), Tile[T]{elements: x.flat()}
	bulk.Fold(op, kind, r.data(), all.data(), native.Allocate(outer*((n+1)/2)*inner*sizeOf[T]()), outer, n, inner)
	return r
}

// ArgMax returns the place of the greatest element along axis, which stays, with
// extent 1. NaN wins, and the first of equals wins.
func (x Tile[T]) ArgMax(axis int) Tile[int] { return x.placeOf(axis, bulk.Max) }

// ArgMin is like [Tile.ArgMax], for the least element.
func (x Tile[T]) ArgMin(axis int) Tile[int] { return x.placeOf(axis, bulk.Min) }

func (x Tile[T]) placeOf(axis int, op bulk.Operation) Tile[int] {
	switch kind := kindOf[T](); {
	case kind.IsInteger():
		return firstEqual(as[int64](x), as[int64](x.reduceBy(axis, op)), axis)
	case kind == bulk.Float64:
		return firstEqual(as[float64](x), as[float64](x).reduceBy(axis, op), axis)
	}
	singles := as[float32](x)
	return firstEqual(singles, singles.reduceBy(axis, op), axis)
}

func firstEqual[W int64 | float32 | float64](x, best Tile[W], axis int) Tile[int] {
	left := best.flat()
	return alongAxis(x, axis, 1, func(line []W, result []int) {
		result[0] = slices.IndexFunc(line, func(v W) bool { return v == left[0] || v != v })
		left = left[1:]
	})
}

// Reduce combines the elements along axis, which stays, with extent 1. f is
// associative and need not commute; otherwise it is as in [Map].
func (x Tile[T]) Reduce(axis int, f func(T, T) T) Tile[T] {
	pairs := allocate[T]((x.Dim(axis) + 1) / 2)
	return alongAxis(x, axis, 1, func(line, result []T) {
		// It goes by pairs, so that the rounding errors of a sum stay as small as on a GPU.
		for n := len(line); n > 1; line, n = pairs, (n+1)/2 {
			for i := range n / 2 {
				pairs[i] = f(line[2*i], line[2*i+1])
			}
			if n%2 == 1 {
				pairs[n/2] = line[n-1]
			}
		}
		result[0] = line[0]
	})
}

// Scan combines each element with all those before it along axis. f is as in [Tile.Reduce].
func (x Tile[T]) Scan(axis int, f func(T, T) T) Tile[T] {
	return alongAxis(x, axis, x.Dim(axis), func(line, result []T) {
		result[0] = line[0]
		for i := 1; i < len(line); i++ {
			result[i] = f(result[i-1], line[i])
		}
	})
}

// Sort orders the elements along axis, keeping equal ones in their order. less is
// a strict weak order; otherwise it is as f in [Map].
func (x Tile[T]) Sort(axis int, less func(T, T) bool) Tile[T] {
	spare := allocate[T](x.Dim(axis))
	return alongAxis(x, axis, len(spare), func(line, result []T) { mergeSort(result, spare, line, less) })
}

// mergeSort puts line's elements in order into sorted, and spoils spare. All three have one length.
func mergeSort[T any](sorted, spare, line []T, less func(T, T) bool) {
	if len(line) <= 4 {
		for i, v := range line {
			for ; i > 0 && less(v, sorted[i-1]); i-- {
				sorted[i] = sorted[i-1]
			}
			sorted[i] = v
		}
		return
	}
	half := len(line) / 2
	mergeSort(spare[:half], sorted[:half], line[:half], less)
	mergeSort(spare[half:], sorted[half:], line[half:], less)
	i, j := 0, half
	for i < half && j < len(spare) {
		step := 0 // it takes the place of a branch, which would be mispredicted half the time
		if less(spare[j], spare[i]) {
			step = 1
		}
		sorted[i+j-half] = spare[i+(j-i)&-step]
		i, j = i+1-step, j+step
	}
	copy(sorted[i+j-half:], spare[i:half])
	copy(sorted[j:], spare[j:])
}

// alongAxis turns each line of x along axis, in row-major order, into a line of the given extent.
func alongAxis[T, R any](x Tile[T], axis, extent int, f func(line []T, result []R)) Tile[R] {
	outer, n, inner := x.mustExist().around(axis)
	lines := x.Reshape(outer, n, inner).T().flat()
	y := blank[R](rowMajor([]int{outer, inner, extent}))
	for i := range outer * inner {
		f(lines[i*n:][:n], y.elements[i*extent:][:extent])
	}
	return Tile[R]{x.layout.resized(axis, extent, nil), y.T().flat()}
}
