package schedule

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// isView reports whether op only renames the elements of its operand.
func isView(op *ir.Op) bool {
	return op != nil && (op.Code == ir.Reshape || op.Code == ir.Permute || op.Code == ir.Broadcast)
}

// ViewMap maps an index of the result of a Reshape, Permute or Broadcast to that of its operand.
func ViewMap(op *ir.Op) linear.Map {
	switch op.Code {
	case ir.Permute:
		return Shape(op.Args[0]).Permuted(op.Attr.([]int))
	case ir.Broadcast:
		return Shape(op.Result()).Project(Shape(op.Args[0]))
	}
	return linear.Identity(op.Result().Type.Len())
}

// trace returns the tile that v is a view of, and the map from v's indices to its.
func trace(v *ir.Value) (root *ir.Value, view linear.Map) {
	view = linear.Identity(v.Type.Len())
	for isView(v.Def) {
		v, view = v.Def.Args[0], view.Then(ViewMap(v.Def))
	}
	return v, view
}

// rootOf returns the tile that v is a view of.
func rootOf(v *ir.Value) *ir.Value {
	for isView(v.Def) {
		v = v.Def.Args[0]
	}
	return v
}

// isLoaded reports whether v is a load or a view of one, and so has no layout of its own to keep.
func isLoaded(v *ir.Value) bool {
	root := rootOf(v)
	return SlotOf(root) != nil || root.Is(ir.TileLoad) || root.Is(ir.Gather) && gathersRows(root.Def)
}

// IsConversion reports whether op is a Map that only converts its one operand.
func IsConversion(op *ir.Op) bool {
	if op.Code != ir.Map || len(op.Args) != 1 || len(op.Results) != 1 {
		return false
	}
	body := op.Regions[0]
	result := body.Last().Args
	return len(body.Ops) == 2 && len(result) == 1 && result[0].Is(ir.Convert) && result[0].Def.Args[0] == body.Params[0]
}
