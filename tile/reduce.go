package tile

import "slices"

// Sum adds the elements along axis, which stays, with extent 1. Floats are added
// in an unspecified order that is the same from run to run. Narrow floats are
// added in float32, and rounded at the end.
func (x Tile[T]) Sum(axis int) Tile[T] { return x.reduceBy(axis, add) }

// Max returns the greatest element along axis, which stays, with extent 1. NaN wins.
func (x Tile[T]) Max(axis int) Tile[T] { return x.reduceBy(axis, maximum) }

// Min returns the least element along axis, which stays, with extent 1. NaN wins.
func (x Tile[T]) Min(axis int) Tile[T] { return x.reduceBy(axis, minimum) }

func (x Tile[T]) reduceBy(axis int, op operation) Tile[T] {
	if numberOf[T]().class == narrowFloat {
		return as[T](as[float32](x).reduceBy(axis, op))
	}
	return x.Reduce(axis, operator[T](op))
}

// ArgMax returns the place of the greatest element along axis, which stays, with
// extent 1. NaN wins, and the first of equals wins.
func (x Tile[T]) ArgMax(axis int) Tile[int] { return x.placeOf(axis, maximum) }

// ArgMin is like [Tile.ArgMax], for the least element.
func (x Tile[T]) ArgMin(axis int) Tile[int] { return x.placeOf(axis, minimum) }

func (x Tile[T]) placeOf(axis int, op operation) Tile[int] {
	switch numberOf[T]().class {
	case signed:
		return firstBest(as[int64](x), axis, op)
	case unsigned:
		return firstBest(as[uint64](x), axis, op)
	}
	return firstBest(as[float64](x), axis, op)
}

func firstBest[W wide](x Tile[W], axis int, op operation) Tile[int] {
	return alongAxis(x, axis, 1, func(line []W, result []int) {
		best := fold(line, builtin[W](op))
		result[0] = slices.IndexFunc(line, func(v W) bool { return v == best || v != v })
	})
}

// Reduce combines the elements along axis, which stays, with extent 1. f is
// associative and need not commute; otherwise it is as in [Map].
func (x Tile[T]) Reduce(axis int, f func(T, T) T) Tile[T] {
	return alongAxis(x, axis, 1, func(line, result []T) { result[0] = fold(line, f) })
}

// fold works by halves, so that the rounding errors of a sum stay as small as on a GPU.
func fold[T any](line []T, f func(T, T) T) T {
	switch half := len(line) / 2; len(line) {
	case 1:
		return line[0]
	case 2:
		return f(line[0], line[1])
	default:
		return f(fold(line[:half], f), fold(line[half:], f))
	}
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
	return alongAxis(x, axis, x.Dim(axis), func(line, result []T) {
		copy(result, line)
		slices.SortStableFunc(result, func(a, b T) int {
			switch {
			case less(a, b):
				return -1
			case less(b, a):
				return 1
			}
			return 0
		})
	})
}

// alongAxis turns each line of x along axis into a line of the given extent.
func alongAxis[T, R any](x Tile[T], axis, extent int, f func(line []T, result []R)) Tile[R] {
	outer, n, inner := x.around(axis)
	y := Zeros[R](x.shapeWith(axis, extent)...)
	line, result := make([]T, n), make([]R, extent)
	for o := range outer {
		for i := range inner {
			for j := range line {
				line[j] = x.elements[(o*n+j)*inner+i]
			}
			f(line, result)
			for j, v := range result {
				y.elements[(o*extent+j)*inner+i] = v
			}
		}
	}
	return y
}
