package ops

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gotile/gotile/tile"
)

func shapeOf[T any](a tile.Array[T]) []int {
	shape := make([]int, a.Rank())
	for axis := range shape {
		shape[axis] = a.Dim(axis)
	}
	return shape
}

// describe shows an array's shape in an error.
func describe[T any](a tile.Array[T]) string {
	if isZero(a) {
		return "a zero Array (make it with gotile.New)"
	}
	return fmt.Sprint(shapeOf(a))
}

func isZero[T any](a tile.Array[T]) bool { return a == tile.Array[T]{} }

func sameShape[A, B any](a tile.Array[A], b tile.Array[B]) bool {
	same := !isZero(a) && !isZero(b) && a.Rank() == b.Rank()
	for axis := range a.Rank() {
		same = same && a.Dim(axis) == b.Dim(axis)
	}
	return same
}

func hasShape[T any](a tile.Array[T], shape ...int) bool {
	return !isZero(a) && slices.Equal(shapeOf(a), shape)
}

// fromEnd is the extent of the n-th axis from the end, from 1. A missing axis has extent 1.
func fromEnd[T any](a tile.Array[T], n int) int {
	if n > a.Rank() {
		return 1
	}
	return a.Dim(a.Rank() - n)
}

// tileExtent is the least power of two that covers n, kept between lo and hi.
func tileExtent(n, lo, hi int) int { return 1 << bits.Len(uint(min(max(n, lo), hi)-1)) }

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// merge views two arrays of one shape with fewer axes. Among the first n, it
// joins the neighbours that in both arrays are as good as one axis.
func merge[A, B any](a tile.Array[A], b tile.Array[B], n int) (tile.Array[A], tile.Array[B]) {
	for axis := n - 1; axis > 0; axis-- {
		if joins(a, axis) && joins(b, axis) {
			a, b = join(a, axis), join(b, axis)
		}
	}
	return a, b
}

func joins[T any](a tile.Array[T], axis int) bool {
	return a.Dim(axis-1) == 1 || a.Dim(axis) == 1 || a.Stride(axis-1) == a.Dim(axis)*a.Stride(axis)
}

func join[T any](a tile.Array[T], axis int) tile.Array[T] {
	shape := make([]int, 0, tile.MaxRank)
	for i := range a.Rank() {
		if i == axis {
			shape[i-1] *= a.Dim(i)
		} else {
			shape = append(shape, a.Dim(i))
		}
	}
	return a.Reshape(shape...)
}

// matrices is the number of matrices in a: the product of all extents but the last two.
func matrices[T any](a tile.Array[T]) int {
	n := 1
	for axis := range a.Rank() - 2 {
		n *= a.Dim(axis)
	}
	return n
}

// matrix returns the matrix of a that goes with the i-th of out, where a's
// leading axes broadcast to out's. It is kernel code.
func matrix[T, Out any](a tile.Array[T], out tile.Array[Out], i int) tile.Array[T] {
	if a.Rank() == 2 {
		return a
	}
	axis, n := a.Rank()-3, fromEnd(out, 3)
	return matrix(a.Index(axis, min(i%n, a.Dim(axis)-1)), out.Index(out.Rank()-3, 0), i/n)
}
