package tile

import (
	"unsafe"

	"github.com/gotile/gotile/internal/diag"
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
	inside view.View
}

func (a *Array[T]) view() *view.View { return &a.inside }

func arrayOf[T any](v view.View) Array[T] { return Array[T]{inside: v} }

// Rank returns the number of axes.
func (a Array[T]) Rank() int { return a.view().Axes }

// Dim returns the extent of an axis.
func (a Array[T]) Dim(axis int) int {
	a.view().MustHaveAxis(axis)
	return a.view().Dims[axis]
}

// Stride returns the distance between neighbours along an axis, in elements.
func (a Array[T]) Stride(axis int) int {
	a.view().MustHaveAxis(axis)
	return a.view().Strides[axis]
}

// Len returns the number of elements.
func (a Array[T]) Len() int { return a.view().Len() }

// Slice keeps the indices from lo up to hi along axis. It needs 0 <= lo <= hi <= Dim(axis).
func (a Array[T]) Slice(axis, lo, hi int) Array[T] {
	return arrayOf[T](a.view().Slice(sizeOf[T](), axis, lo, hi))
}

// Chunk keeps the i-th run of size indices along axis, which is short or empty
// at the end. It needs i >= 0 and size > 0.
func (a Array[T]) Chunk(axis, i, size int) Array[T] {
	return arrayOf[T](a.view().Chunk(sizeOf[T](), axis, i, size))
}

// Step keeps every step-th index along axis. A negative step goes backward from the end.
func (a Array[T]) Step(axis, step int) Array[T] {
	return arrayOf[T](a.view().Step(sizeOf[T](), axis, step))
}

// Index keeps index i along axis, and drops the axis.
func (a Array[T]) Index(axis, i int) Array[T] {
	return arrayOf[T](a.view().Index(sizeOf[T](), axis, i))
}

// Permute returns the view whose axis i is a's axis axes[i].
func (a Array[T]) Permute(axes ...int) Array[T] { return arrayOf[T](a.view().Permute(axes)) }

// T swaps the last two axes.
func (a Array[T]) T() Array[T] {
	a.view().MustExist()
	axes := lastTwoSwapped(a.Rank())
	return a.Permute(axes[:a.Rank()]...)
}

// Reshape views a's elements, in row-major order, in another shape that holds as
// many. It is a fault where no strides can do that without a copy.
func (a Array[T]) Reshape(shape ...int) Array[T] { return arrayOf[T](a.view().Reshape(shape)) }

// Broadcast repeats a to fill shape, by NumPy's rule: axes line up from the
// last, and those that are missing or have extent 1 are stretched.
func (a Array[T]) Broadcast(shape ...int) Array[T] { return arrayOf[T](a.view().Broadcast(shape)) }

// Reinterpret views the same bytes as elements of another type. Where the sizes
// differ, it rescales the last axis, which must be contiguous; the extent, the
// other strides and the start must then be whole numbers of new elements.
func Reinterpret[To, From Number](a Array[From]) Array[To] {
	return arrayOf[To](a.view().Reinterpret(sizeOf[From](), sizeOf[To]()))
}

// At returns an element. An index out of range is a fault. Like all that touches
// elements, it works only in kernels, and panics on the host.
func (a Array[T]) At(index ...int) T { return *a.checked(index) }

// Set stores v in an element. An index out of range is a fault.
func (a Array[T]) Set(v T, index ...int) { *a.checked(index) = v }

// Ptr returns the address of an element, for atomics and for its fields. An index out of range is a fault.
func (a Array[T]) Ptr(index ...int) *T {
	native.NotePointer()
	return a.checked(index)
}

func (a *Array[T]) checked(index []int) *T {
	v, at := a.view(), 0
	v.MustHaveRank(len(index))
	for axis, i := range index {
		if i < 0 || i >= v.Dims[axis] {
			diag.Fail(diag.ArrayIndex, i, axis, v.Dims[axis])
		}
		at += i * v.Strides[axis]
	}
	return a.element(at)
}

// element returns the address that lies at elements past index 0.
func (a *Array[T]) element(at int) *T {
	v := a.view()
	if v.Host == nil {
		diag.Fail("only kernels touch an array's elements: on the host use gotile.ToSlice, gotile.Read or gotile.Write")
	}
	native.Poll()
	return (*T)(unsafe.Add(v.Host, v.Offset+at*sizeOf[T]()))
}
