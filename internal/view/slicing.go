package view

import (
	"slices"

	"github.com/gotile/gotile/internal/diag"
)

// The next four methods are tile.Array's, for elements of size bytes. They change v, since threads call them often and a View is slow to copy.

func (v *View) Slice(size, axis, lo, hi int) {
	v.mustHaveAxis(axis)
	if lo < 0 || lo > hi || hi > v.Dims[axis] {
		diag.Fail(diag.ArraySlice, lo, hi, axis, v.Dims[axis])
	}
	v.Offset += lo * v.Strides[axis] * size
	v.Dims[axis] = hi - lo
}

func (v *View) Chunk(size, axis, i, length int) {
	v.mustHaveAxis(axis)
	if i < 0 || length <= 0 {
		diag.Fail(diag.ArrayChunk, i, length)
	}
	extent := v.Dims[axis]
	lo := extent
	if i <= extent/length { // else the product may overflow
		lo = i * length
	}
	v.Slice(size, axis, lo, lo+min(length, extent-lo))
}

func (v *View) Step(size, axis, step int) {
	v.mustHaveAxis(axis)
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
}

func (v *View) Index(size, axis, i int) {
	v.mustHaveAxis(axis)
	if i < 0 || i >= v.Dims[axis] {
		diag.Fail(diag.ArrayIndex, i, axis, v.Dims[axis])
	}
	v.Offset += i * v.Strides[axis] * size
	for v.Axes--; axis < v.Axes; axis++ {
		v.Dims[axis], v.Strides[axis] = v.Dims[axis+1], v.Strides[axis+1]
	}
	v.Dims[v.Axes], v.Strides[v.Axes] = 0, 0 // so that == compares views
}

func (v View) Permute(axes []int) View {
	v.mustExist()
	ok := len(axes) == v.Axes
	for axis := range v.Axes {
		ok = ok && slices.Contains(axes, axis)
	}
	if !ok {
		diag.Fail("the axes %v do not name each of %d axes once", slices.Clone(axes), v.Axes)
	}
	w := v
	for to, from := range axes {
		w.Dims[to], w.Strides[to] = v.Dims[from], v.Strides[from]
	}
	return w
}
