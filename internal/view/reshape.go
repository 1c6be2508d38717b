package view

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/diag"
)

// Count returns the product of shape, or -1 if an extent is negative or the product overflows.
func Count(shape []int) int {
	n, overflow, empty := 1, false, false
	for _, extent := range shape {
		if extent < 0 {
			return -1
		}
		high, low := bits.Mul(uint(n), uint(extent))
		n, overflow, empty = int(low), overflow || high != 0 || int(low) < 0, empty || extent == 0
	}
	if overflow && !empty {
		return -1
	}
	return n
}

// RowMajor returns v with the given shape, and strides that leave no gaps.
func (v View) RowMajor(shape []int) View {
	if len(shape) > MaxRank {
		diag.Fail("rank %d is more than the limit of %d", len(shape), MaxRank)
	}
	v.Axes, v.Dims, v.Strides = len(shape), [MaxRank]int{}, [MaxRank]int{}
	stride := 1
	for axis, extent := range slices.Backward(shape) {
		v.Dims[axis], v.Strides[axis] = extent, stride
		stride *= extent
	}
	return v
}

// Reshape shares out v's runs of evenly spaced elements among the new axes,
// from the last. An axis that would straddle two runs has no one stride.
func (v View) Reshape(shape []int) View {
	v.mustExist()
	w, n := v.RowMajor(shape), Count(shape)
	if n < 0 || n != Count(v.Shape()) {
		diag.Fail(diag.ArrayReshape, v.Len())
	}
	if n == 0 {
		return w
	}
	next := v.Axes - 1   // the next old axis to take
	left, stride := 1, 1 // of the part of the current run that is not yet shared out
	for axis, extent := range slices.Backward(shape) {
		for ; left%extent != 0; next-- {
			switch {
			case v.Dims[next] == 1:
			case left == 1:
				stride = v.Strides[next]
			case v.Strides[next] != left*stride:
				diag.Fail(diag.ArrayReshape, n)
			}
			left *= v.Dims[next]
		}
		w.Strides[axis] = stride
		left, stride = left/extent, stride*extent
	}
	return w
}

func (v View) Broadcast(shape []int) View {
	v.mustExist()
	added := len(shape) - v.Axes
	if added < 0 {
		diag.Fail("cannot broadcast an array of rank %d to rank %d", v.Axes, len(shape))
	}
	w := v.RowMajor(shape)
	for axis, to := range shape {
		from, stride := 1, 0
		if axis >= added {
			from, stride = v.Dims[axis-added], v.Strides[axis-added]
		}
		if from != to {
			if from != 1 || to < 0 {
				diag.Fail(diag.ArrayBroadcast, from, to)
			}
			stride = 0
		}
		w.Strides[axis] = stride
	}
	return w
}

// Reinterpret changes the size of the elements. A Buffer is aligned for any number.
func (v View) Reinterpret(from, to int) View {
	v.mustExist()
	if from == to {
		return v
	}
	last := v.Axes - 1
	ok := last >= 0 && (v.Strides[last] == 1 || v.Dims[last] <= 1) && v.Offset%to == 0
	rescale := func(n int) int {
		ok = ok && n*from%to == 0
		return n * from / to
	}
	if ok {
		v.Dims[last], v.Strides[last] = rescale(v.Dims[last]), 1
		for axis := range last {
			v.Strides[axis] = rescale(v.Strides[axis])
		}
	}
	if !ok {
		diag.Fail(diag.Reinterpret)
	}
	return v
}
