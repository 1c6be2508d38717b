package view

import (
	"fmt"
	"sync/atomic"
	"unique"
	"unsafe"

	"github.com/gotile/gotile/internal/diag"
)

// Packed is what is inside a tile.Array: a View in four words, which is the most that Go keeps in
// registers. Of a larger one, each call of At would copy more than it computes.
type Packed struct {
	Buffer  *Buffer
	Host    unsafe.Pointer
	Offset  int
	*Layout // shared, and never changed; nil in the zero value
}

// Unpack returns a View that may be changed.
func (p Packed) Unpack() (v View) {
	v.Set(p)
	return v
}

// Set is Unpack into a zero View, with one copy less.
func (v *View) Set(p Packed) {
	if p.Layout != nil {
		v.Buffer, v.Host, v.Offset, v.Layout = p.Buffer, p.Host, p.Offset, *p.Layout
	}
}

// Pack undoes Unpack. Equal views give equal results, so that == compares arrays.
func (v *View) Pack() Packed {
	if v.Buffer == nil {
		return Packed{}
	}
	slot := &recent[v.Hash()%uint64(len(recent))]
	l := slot.Load()
	if !v.Is(l) {
		handle := unique.Make(v.Layout)
		l = *(**Layout)(unsafe.Pointer(&handle)) // a Handle is a pointer to the one copy
		slot.Store(l)
	}
	return Packed{v.Buffer, v.Host, v.Offset, l}
}

// recent spares most calls of unique.Make, each of which would be a good part of a launch.
var recent [1024]atomic.Pointer[Layout]

// Is reports whether other is there and equal to l. It looks only at the axes that l has.
func (l *Layout) Is(other *Layout) bool {
	same := other != nil && l.Axes == other.Axes && l.Constant == other.Constant
	for axis := 0; same && axis < l.Axes; axis++ {
		same = l.Dims[axis] == other.Dims[axis] && l.Strides[axis] == other.Strides[axis]
	}
	return same
}

// Hash is the same for equal layouts.
func (l *Layout) Hash() uint64 {
	var h uint64
	for axis, extent := range l.Shape() {
		h = (h + uint64(extent) + uint64(l.Strides[axis])<<24) * 0x9e3779b97f4a7c15
	}
	if l.Constant {
		h = ^h
	}
	return h >> 40
}

// MustExist fails for the zero value.
func (p Packed) MustExist() {
	if p.Buffer == nil {
		diag.Fail(diag.UnsetArray)
	}
}

// NoAxis is the failure of asking for an axis that p lacks.
func (p Packed) NoAxis(axis int) diag.Failure {
	if p.Buffer == nil {
		return diag.UnsetArray
	}
	return diag.Failure(fmt.Sprintf("an array of rank %d has no axis %d", p.Axes, axis))
}

// MustHaveRank fails unless p has one axis for each of n indices or extents.
func (p Packed) MustHaveRank(n int) {
	if p.MustExist(); n != p.Axes {
		diag.Fail("an array of rank %d needs one value for each axis, and got %d", p.Axes, n)
	}
}
