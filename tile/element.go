package tile

import (
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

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

// checked is written to be inlined into kernels, where the tests of len(index) are constants.
// Go does not always inline another package's functions there, so it calls none unless something is amiss.
func (a Array[T]) checked(index []int) *T {
	return inlined(func() *T {
		v, at := a.inside, 0
		if v.Host == nil || v.Axes != len(index) {
			panic(misuse(v, len(index)))
		}
		// Go unrolls no loop, and keeps in memory what one indexes.
		if len(index) == 1 {
			at = offsetOf(v.Layout, 0, index[0])
		} else if len(index) == 2 {
			at = offsetOf(v.Layout, 0, index[0]) + offsetOf(v.Layout, 1, index[1])
		} else {
			for axis, i := range index {
				at += offsetOf(v.Layout, axis, i)
			}
		}
		if atomic.LoadInt32(&native.Stopping) != 0 { // Go may not inline native.Poll into a package that does not import it
			native.LeaveIfStopped()
		}
		return (*T)(unsafe.Add(v.Host, v.Offset+at*int(unsafe.Sizeof(*(*T)(nil)))))
	})
}

func offsetOf(l *view.Layout, axis, i int) int {
	if uint(i) >= uint(l.Dims[axis]) {
		panic(diag.BadIndex{Index: i, Axis: axis, Extent: l.Dims[axis]})
	}
	return i * l.Strides[axis]
}

// misuse says why an array cannot take n indices.
func misuse(v view.Packed, n int) diag.Failure {
	v.MustHaveRank(n)
	return onHost
}

const onHost diag.Failure = "only kernels touch an array's elements: on the host use gotile.ToSlice, gotile.Read or gotile.Write"

// element returns the address that lies at elements past index 0.
func (a Array[T]) element(at int) *T {
	if a.inside.Host == nil {
		panic(onHost)
	}
	native.Poll()
	return (*T)(unsafe.Add(a.inside.Host, a.inside.Offset+at*sizeOf[T]()))
}
