package tiling

import (
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// deepen fills the factors of tensor cores with zeros, to whole instructions along K.
func deepen(k plan.Kernel) {
	var users map[*ir.Value][]*ir.Op
	for _, op := range k.Code().Collect(ir.MMA) {
		_, _, depth := plan.Extents(op)
		whole := abi.AlignUp(depth, plan.Depth(op.Args[0].Kind()))
		if whole == depth || !k.TensorShape(op) {
			continue
		}
		if users == nil {
			users = ir.Uses(k.Func)
		}
		k.Note(op, "K is filled with zeros from %d to %d, which tensor cores take; a loop over such tiles is faster with that extent", depth, whole)
		for i, v := range op.Args[:2] {
			if !loadMore(k, v, 1-i, whole, users) {
				k.Before(op, func(b *ir.Builder) { op.Args[i] = extend(b, v, withExtent(v, 1-i, whole)) })
			}
		}
	}
}

// loadMore gives v a greater extent, if it has one user and is a load that pads with zeros, or a Permute of one.
// The view then ends where the tile did.
func loadMore(k plan.Kernel, v *ir.Value, axis, extent int, users map[*ir.Value][]*ir.Op) bool {
	switch op := v.Def; {
	case len(users[v]) != 1:
		return false
	case v.Is(ir.Permute):
		if !loadMore(k, op.Args[0], op.Attr.([]int)[axis], extent, users) {
			return false
		}
	case v.Is(ir.TileLoad) && op.Args[0].IsInt(0):
		k.Before(op, func(b *ir.Builder) {
			a := op.Access()
			a.Dims[axis] = a.End(b, axis, v.Type.Dim(axis))
			op.SetAccess(a)
		})
	default:
		return false
	}
	v.Type = ir.TileOf(v.Kind(), withExtent(v, axis, extent)...)
	return true
}
