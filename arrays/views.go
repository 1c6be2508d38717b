package arrays

import (
	"slices"

	"github.com/gotile/gotile/tile"
)

// A view is an array of any element type.
type view interface {
	Rank() int
	Dim(axis int) int
	Stride(axis int) int
}

func shapeOf(a view) (shape []int) {
	for axis := range a.Rank() {
		shape = append(shape, a.Dim(axis))
	}
	return shape
}

// withExtent returns shape with another extent on one axis.
func withExtent(shape []int, axis, n int) []int {
	return slices.Concat(shape[:axis], []int{n}, shape[axis+1:])
}

// merged returns the fewest axes to which those from lo up to hi can be reshaped, in
// all of some views that are not empty. Fewer axes make longer runs, and fewer kernels.
func merged(lo, hi int, views ...view) (shape []int) {
	outer := -1
	for axis := lo; axis < hi; axis++ {
		n := views[0].Dim(axis)
		switch {
		case n == 1:
			continue
		case outer < 0 || slices.ContainsFunc(views, func(a view) bool { return a.Stride(outer) != n*a.Stride(axis) }):
			shape = append(shape, n)
		default:
			shape[len(shape)-1] *= n
		}
		outer = axis
	}
	return shape
}

// flat returns a's elements on one axis, in row-major order. It copies them if no stride does that.
func flat[T any](c *call, a tile.Array[T]) tile.Array[T] {
	if a.Len() > 0 && len(merged(0, a.Rank(), a)) > 1 {
		a = copied(c, a)
	}
	return a.Reshape(a.Len())
}

// A line is the elements along the last axis.
func lineLength[T any](a tile.Array[T]) int { return a.Dim(a.Rank() - 1) }

func lineCount[T any](a tile.Array[T]) int { return a.Len() / lineLength(a) }

// line returns the i-th, in row-major order. It is kernel code.
func line[T any](a tile.Array[T], i int) tile.Array[T] {
	switch a.Rank() {
	case 1:
		return a
	case 2:
		return a.Index(0, i)
	}
	axis := a.Rank() - 2
	return line(a.Index(axis, i%a.Dim(axis)), i/a.Dim(axis))
}

// inLines reshapes the axes before the last, unless a is the zero Array.
func inLines[T any](a tile.Array[T], batch []int) tile.Array[T] {
	if a.Rank() == 0 {
		return a
	}
	return a.Reshape(append(slices.Clip(batch), lineLength(a))...)
}
