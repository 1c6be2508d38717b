// Package view holds what is inside a tile.Array, and the arithmetic of views.
// An Array has the memory layout of a Packed, so that gotile's own packages can
// cast one to the other, and hides it from users.
package view

import (
	"errors"
	"unsafe"
)

// MaxRank is the greatest number of axes of an array or tile.
const MaxRank = 8

// View is a strided window on a Buffer. The zero View has no Buffer.
type View struct {
	Buffer *Buffer
	// Host is the start of Buffer in host memory. Only the copies that the cpu
	// device hands to a running kernel have it, so host code cannot read elements.
	Host   unsafe.Pointer
	Offset int // bytes from the start of Buffer to the element at index 0
	Layout
}

// Layout says where the elements of a View are, from the first.
type Layout struct {
	Axes    int
	Dims    [MaxRank]int
	Strides [MaxRank]int // in elements
	// Constant is set with Host, if the elements cannot change while the kernel runs. A tile may then be a view of them.
	Constant bool
}

// Buffer is one allocation of device memory, shared by all views of it.
type Buffer struct {
	Address uint64 // as the device's kernels see it
	Bytes   int
	Owner   any // the runtime's record of the allocation
}

// Fetcher is the Owner of a Buffer that a device made.
type Fetcher interface {
	Fetch(v *View, elemSize int) ([]byte, error)
}

// Fetch copies v's elements to the host, in row-major order, after the queued work that uses them.
func (v *View) Fetch(elemSize int) ([]byte, error) {
	if v.Buffer != nil {
		if owner, ok := v.Buffer.Owner.(Fetcher); ok {
			return owner.Fetch(v, elemSize)
		}
	}
	return nil, errors.New("gotile: the array is a zero value: make one with gotile.New or gotile.FromSlice")
}

// Shape returns the extents, in l's own storage.
func (l *Layout) Shape() []int { return l.Dims[:l.Axes] }

// Len is the number of elements. The zero View has none.
func (v *View) Len() int {
	if v.Buffer == nil {
		return 0
	}
	n := 1
	for _, extent := range v.Shape() {
		n *= extent
	}
	return n
}

func (v *View) mustExist() { Packed{Buffer: v.Buffer}.MustExist() }

func (v *View) mustHaveAxis(axis int) {
	if v.Buffer == nil || axis < 0 || axis >= v.Axes {
		panic(v.Pack().NoAxis(axis))
	}
}
