// Package overlap tells whether arrays share memory, so that host code can check a kernel's arguments.
//
// It goes by addresses, so it sees through Reinterpret and gotile.Wrap, and it is
// exact: views that only interleave, such as the even and odd columns of one array, share nothing.
package overlap

import (
	"unsafe"

	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// An Argument is an array of any element type, with the name that errors call it by, and what a kernel does with it.
type Argument struct {
	footprint
	name     string
	position int // in a list, from 1
	holder   any // of arrays, if it is not one itself
}

// Out is an array that is written.
func Out[T any](name string, a tile.Array[T]) Argument {
	return Argument{footprint: footprintOf(&a, written), name: name}
}

// In is an array that is only read.
func In[T any](name string, a tile.Array[T]) Argument {
	return Argument{footprint: footprintOf(&a, read), name: name}
}

// Reusable is [In], for an array that the first argument may replace: see [InPlace].
func Reusable[T any](name string, a tile.Array[T]) Argument {
	return Argument{footprint: footprintOf(&a, reusable), name: name}
}

// At names an argument as the i-th of a list.
func (a Argument) At(i int) Argument {
	a.position = i + 1
	return a
}

// InPlace reports whether out and in have one shape and step through memory together, so that an element
// shares memory with no element of the other array but the one at its own index. Axes of extent 1 do not count.
func InPlace[Out, In any](out tile.Array[Out], in tile.Array[In]) bool {
	x, y, s := footprintOf(&out, written), footprintOf(&in, read), newSearch(2)
	return x.size > 0 && y.size > 0 && s.inPlace(&x, &y)
}

// footprint is the bytes of an array.
type footprint struct {
	first, size int // the address of the element at index 0, and its length, which is 0 if there are no bytes
	rank        int
	axes        [view.MaxRank]axis // those with more than one element
	use
	index     int // among the arguments
	broadcast int // the first axis along which it repeats, from 1
}

type axis struct{ stride, last int } // in bytes; the greatest index

type use uint8

const (
	read use = iota
	reusable
	written
)

func footprintOf[T any](a *tile.Array[T], u use) footprint {
	return footprintOfView((*view.Packed)(unsafe.Pointer(a)), int(unsafe.Sizeof(*new(T))), u)
}

func footprintOfView(v *view.Packed, size int, u use) footprint {
	if v.Buffer == nil || view.Count(v.Shape()) == 0 {
		return footprint{}
	}
	f := footprint{first: int(v.Buffer.Address) + v.Offset, size: size, use: u}
	for i, extent := range v.Shape() {
		if extent > 1 {
			f.axes[f.rank] = axis{v.Strides[i] * f.size, extent - 1}
			if f.rank++; v.Strides[i] == 0 && f.broadcast == 0 {
				f.broadcast = i + 1
			}
		}
	}
	return f
}

// span returns the first byte of f, and the one after its last.
func (f *footprint) span() (lo, hi int) {
	lo, hi = f.first, f.first+f.size
	for _, a := range f.axes[:f.rank] {
		lo, hi = lo+min(a.stride*a.last, 0), hi+max(a.stride*a.last, 0)
	}
	return lo, hi
}

func abs(n int) int { return max(n, -n) }
