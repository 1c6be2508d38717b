package verify

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Layouts checks that each tile is shared out among the warps of its role, or lies in
// shared memory, and that each Op has its operands where it works on them.
func Layouts(k plan.Kernel) error {
	for _, role := range k.Roles() {
		warps := ir.Attr[ir.RoleAttr](role).Warps
		for op := range plan.CodeOf(role).Code() {
			for _, v := range slices.Concat(op.Results, op.Destinations()) {
				if v.Type.Tile && !plan.IsShared(v) && !covers(v.Type, warps) {
					return broken(op, "%v has no layout that deals each element to one of %d warps", v, warps)
				}
			}
			for i, v := range op.Args {
				if v.Type.Tile && !isInPlace(op, i) {
					return broken(op, "%v is not in the layout that is needed", v)
				}
			}
		}
	}
	return nil
}

// covers reports whether a tile has a layout for so many warps, in which each bit of the index is the image of just one bit.
func covers(t ir.Type, warps int) bool {
	l, n := t.Layout(), t.Shape().Indices()
	images := slices.Concat(l.Register, l.Threads().Without(0))
	return len(l.Lane) == linear.LaneBits && l.Warp.Size() == linear.Ceil(warps) && l.Covers(t.Shape(), warps) && images.Size() == n && int(images.Mask()) == n-1 &&
		!slices.ContainsFunc(images, func(image uint32) bool { return bits.OnesCount32(image) != 1 })
}

// isInPlace reports whether op can use its i-th operand, a tile, where that lies.
func isInPlace(op *ir.Op, i int) bool {
	t := op.Args[i].Type
	switch to := op.Destinations(); {
	case to != nil:
		return t == to[i].Type
	case op.Code == ir.Relayout || op.Code == ir.SharedView:
		return true
	case op.Code == ir.MMA && i < 2:
		unit := ir.Attr[ir.MMAAttr](op).Unit
		fromRegisters := unit == ir.Warpwise || plan.IsAsync(op) && i == 0
		return t.Storage == ir.InShared || fromRegisters && t.Layout().Equal(plan.FactorLayout(op, i))
	case op.Code == ir.Issue:
		return t.Storage == ir.InShared
	case !t.HasLayout():
		return false
	case op.Code == ir.MMA && i > 2:
		return t.Layout().Equal(plan.FactorLayout(op, i))
	case op.Code == ir.Stash || op.Code == ir.Print || op.Code == ir.Arrive || op.Code == ir.Repack:
		return true
	case op.Code == ir.Reshape && !t.Shape().SameIndices(op.Result().Type.Shape()):
		return false
	case plan.IsView(op):
		return t.Layout().Equal(op.Result().Type.Layout().Through(plan.ViewMap(op)))
	}
	// All else walks its tiles together. A Reduce's results lack an axis.
	for _, v := range op.Results {
		if v.Type.Tile && !v.Type.Layout().Equal(t.Layout().Through(t.Shape().Project(v.Type.Shape()))) {
			return false
		}
	}
	last := op.Args[len(op.Args)-1].Type
	return !last.Tile || op.Code == ir.MMA || t.Layout().Equal(last.Layout())
}
