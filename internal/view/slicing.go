package view

import (
	"slices"

	"github.com/gotile/gotile/internal/diag"
)

// Shape returns the extents, in v's own storage.
func (v *View) Shape() []int { return v.Dims[:v.Axes] }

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

// MustExist fails for the zero View.
func (v *View) MustExist() {
	if v.Buffer == nil {
		diag.Fail(diag.UnsetArray)
	}
}

// MustHaveAxis fails unless v has the axis.
func (v *View) MustHaveAxis(axis int) {
	v.MustExist()
	if axis < 0 || axis >= v.Axes {
		diag.Fail("an array of rank %d has no axis %d", v.Axes, axis)
	}
}

// MustHaveRank fails unless v has one axis for each of n indices or extents.
func (v *View) MustHaveRank(n int) {
	v.MustExist()
	if n != v.Axes {
		diag.Fail("an array of rank %d needs one value for each axis, and got %d", v.Axes, n)
	}
}

// The methods below are tile.Array's, for elements of size bytes.

func (v View) Slice(size, axis, lo, hi int) View {
	v.MustHaveAxis(axis)
	if lo < 0 || lo > hi || hi > v.Dims[axis] {
		diag.Fail(diag.ArraySlice, lo, hi, axis, v.Dims[axis])
	}
	v.Offset += lo * v.Strides[axis] * size
	v.Dims[axis] = hi - lo
	return v
}

func (v View) Chunk(size, axis, i, length int) View {
	v.MustHaveAxis(axis)
	if i < 0 || length <= 0 {
		diag.Fail(diag.ArrayChunk, i, length)
	}
	extent := v.Dims[axis]
	lo := extent
	if i <= extent/length { // else the product may overflow
		lo = i * length
	}
	return v.Slice(size, axis, lo, lo+min(length, extent-lo))
}

func (v View) Step(size, axis, step int) View {
	v.MustHaveAxis(axis)
	if step == 0 {
		diag.Fail(diag.ArrayStep)
	}
	if last := v.Dims[axis] - 1; last >= 0 {
		steps := last / step
		if step < 0 {
			v.Offset += last * v.Strides[axis] * size
			steps = -steps
		}
		v.Dims[axis] = steps + 1
	}
	v.Strides[axis] *= step
	return v
}

func (v View) Index(size, axis, i int) View {
	v.MustHaveAxis(axis)
	if i < 0 || i >= v.Dims[axis] {
		diag.Fail(diag.ArrayIndex, i, axis, v.Dims[axis])
	}
	v.Offset += i * v.Strides[axis] * size
	v.Axes = len(slices.Delete(v.Dims[:v.Axes], axis, axis+1))
	_ = slices.Delete(v.Strides[:v.Axes+1], axis, axis+1)
	return v
}

func (v View) Permute(axes []int) View {
	v.MustExist()
	MustBePermutation(axes, v.Axes)
	w := v
	for to, from := range axes {
		w.Dims[to], w.Strides[to] = v.Dims[from], v.Strides[from]
	}
	return w
}

// MustBePermutation fails unless axes names each of rank axes once.
func MustBePermutation(axes []int, rank int) {
	ok := len(axes) == rank
	for axis := range rank {
		ok = ok && slices.Contains(axes, axis)
	}
	if !ok {
		diag.Fail("the axes %v do not name each of %d axes once", slices.Clone(axes), rank)
	}
}
