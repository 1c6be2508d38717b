package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// foldTile returns a simpler form of a rearrangement of a tile, or nil.
func (s *simplifier) foldTile(op *ir.Op) *ir.Value {
	if op.Code != ir.Reshape && op.Code != ir.Broadcast && op.Code != ir.Permute && op.Code != ir.Extract {
		return nil
	}
	x, t := op.Args[0], op.Result().Type
	switch {
	case x.Is(ir.Splat):
		return s.Value(ir.Splat, nil, t, x.Def.Args[0])
	case op.Code == ir.Extract:
		if x.Type == t {
			return x
		}
	case op.Code != ir.Permute:
		if x.Is(op.Code) {
			return s.Value(op.Code, nil, t, x.Def.Args[0])
		}
	case slices.IsSorted(op.Attr.([]int)):
		return x
	case x.Is(ir.Permute):
		var axes []int
		for _, axis := range op.Attr.([]int) {
			axes = append(axes, x.Def.Attr.([]int)[axis])
		}
		if slices.IsSorted(axes) {
			return x.Def.Args[0]
		}
		return s.Value(ir.Permute, axes, t, x.Def.Args[0])
	}
	return nil
}

// dropOrder frees a Reduce or Scan of its order, if its function is an operation that commutes.
func (s *simplifier) dropOrder(op *ir.Op) {
	if code, ok := op.Operator(); ok && code.Commutes() && !op.Attr.(ir.Along).Unordered {
		along := op.Attr.(ir.Along)
		along.Unordered = true
		op.Attr, s.changed = along, true
	}
}

// captureSplats lets the body of a Map use a scalar in place of a tile of it.
func (s *simplifier) captureSplats(op *ir.Op) {
	for i, p := range op.Regions[0].Params {
		if tile := op.Args[i]; tile.Is(ir.Splat) {
			s.with[p] = tile.Def.Args[0]
		} else if first := slices.Index(op.Args, tile); first < i {
			s.with[p] = op.Regions[0].Params[first]
		}
	}
}

// dropPlainMapResults replaces each result of a Map that is an operand, or the same in every element.
func (s *simplifier) dropPlainMapResults(op *ir.Op) {
	r := op.Regions[0]
	for inner := range r.All() {
		if inner.Code == ir.Check || inner.Code == ir.Abort {
			return
		}
	}
	needed := make([]bool, len(op.Results))
	for i, result := range op.Results {
		switch v := s.sole(s.exits[op], i, nil); {
		case v != nil && v.Region == r:
			s.with[result] = op.Args[v.Index]
		case v != nil && !v.DefinedInside(op):
			s.with[result] = s.Value(ir.Splat, nil, result.Type, v)
		default:
			needed[i] = true
		}
	}
	s.changed = prune(&op.Results, needed, s.exits[op]) || s.changed
}
