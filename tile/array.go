package tile

import (
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

// Array is a strided view of device memory. T is any plain data: numbers, bools,
// and arrays and structs of those. gotile.New and gotile.FromSlice make arrays.
//
// Views copy nothing, and work on the host too. What is a fault in a kernel is a
// panic there. In a kernel, axes are constants, and all else may be a run-time value.
//
// The zero Array has Rank 0 and Len 0, and no other use. A kernel with an optional
// argument can test for it with ==.
type Array[T any] struct {
	_      [0]*T // so that an array of one type does not convert to an array of another
	inside view.Packed
}

func arrayOf[T any](v view.View) Array[T] { return Array[T]{inside: native.Pack(&v)} }

// Rank returns the number of axes.
func (a Array[T]) Rank() int {
	if a.inside.Layout == nil {
		return 0
	}
	return a.inside.Axes
}

// Dim returns the extent of an axis.
func (a Array[T]) Dim(axis int) int { return a.layoutWith(axis).Dims[axis] }

// Stride returns the distance between neighbours along an axis, in elements.
func (a Array[T]) Stride(axis int) int { return a.layoutWith(axis).Strides[axis] }

func (a Array[T]) layoutWith(axis int) *view.Layout {
	return inlined(func() *view.Layout {
		if a.inside.Layout == nil || uint(axis) >= uint(a.inside.Axes) {
			panic(a.inside.NoAxis(axis))
		}
		return a.inside.Layout
	})
}

// Len returns the number of elements.
func (a Array[T]) Len() int {
	if a.inside.Layout == nil {
		return 0
	}
	n := 1
	for axis := range a.inside.Axes {
		n *= a.inside.Dims[axis]
	}
	return n
}

// Slice keeps the indices from lo up to hi along axis. It needs 0 <= lo <= hi <= Dim(axis).
func (a Array[T]) Slice(axis, lo, hi int) Array[T] {
	var v view.View
	v.Set(a.inside)
	v.Slice(sizeOf[T](), axis, lo, hi)
	return Array[T]{inside: native.Pack(&v)}
}

// Chunk keeps the i-th run of size indices along axis, which is short or empty
// at the end. It needs i >= 0 and size > 0.
func (a Array[T]) Chunk(axis, i, size int) Array[T] {
	var v view.View
	v.Set(a.inside)
	v.Chunk(sizeOf[T](), axis, i, size)
	return Array[T]{inside: native.Pack(&v)}
}

// Step keeps every step-th index along axis. A negative step goes backward from the end.
func (a Array[T]) Step(axis, step int) Array[T] {
	var v view.View
	v.Set(a.inside)
	v.Step(sizeOf[T](), axis, step)
	return Array[T]{inside: native.Pack(&v)}
}

// Index keeps index i along axis, and drops the axis.
func (a Array[T]) Index(axis, i int) Array[T] {
	var v view.View
	v.Set(a.inside)
	v.Index(sizeOf[T](), axis, i)
	return Array[T]{inside: native.Pack(&v)}
}

// Permute returns the view whose axis i is a's axis axes[i].
func (a Array[T]) Permute(axes ...int) Array[T] { return arrayOf[T](a.inside.Unpack().Permute(axes)) }

// T swaps the last two axes.
func (a Array[T]) T() Array[T] {
	a.inside.MustExist()
	axes := lastTwoSwapped(a.Rank())
	return a.Permute(axes[:a.Rank()]...)
}

// Reshape views a's elements, in row-major order, in another shape that holds as
// many. It is a fault where no strides can do that without a copy.
func (a Array[T]) Reshape(shape ...int) Array[T] { return arrayOf[T](a.inside.Unpack().Reshape(shape)) }

// Broadcast repeats a to fill shape, by NumPy's rule: axes line up from the
// last, and those that are missing or have extent 1 are stretched.
func (a Array[T]) Broadcast(shape ...int) Array[T] {
	return arrayOf[T](a.inside.Unpack().Broadcast(shape))
}

// Reinterpret views the same bytes as elements of another type. Where the sizes
// differ, it rescales the last axis, which must be contiguous; the extent, the
// other strides and the start must then be whole numbers of new elements.
func Reinterpret[To, From Element](a Array[From]) Array[To] {
	return arrayOf[To](a.inside.Unpack().Reinterpret(sizeOf[From](), sizeOf[To]()))
}
