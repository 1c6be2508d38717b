package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// UnitAxis returns the axis along which a tile access is known to be contiguous, or -1.
func UnitAxis(op *ir.Op) int {
	t, strides := op.Accessed(), op.Access().Strides
	for axis, stride := range slices.Backward(strides) {
		if stride.IsInt(t.Kind.Size()) && t.Dim(axis) > 1 {
			return axis
		}
	}
	return -1
}

// innerAxis is the UnitAxis, or else the axis most likely to be contiguous.
func innerAxis(op *ir.Op) int {
	if axis := UnitAxis(op); axis >= 0 {
		return axis
	}
	return lastAxis(op.Accessed())
}

// lastAxis returns the last axis that is longer than 1, if there is one.
func lastAxis(t ir.Type) int {
	axis := t.Rank() - 1
	for axis > 0 && t.Dim(axis) == 1 {
		axis--
	}
	return axis
}
