package memory

import (
	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// Apart reports whether two Ops of one run of straight code are known to access different pieces of one row.
// Different rows will not do, since those of a view may overlap.
func Apart(known *facts.Facts, x, y *ir.Op) bool {
	if !AccessesRow(x) || !AccessesRow(y) || x.Accessed().Rank() != y.Accessed().Rank() {
		return false
	}
	a, b := x.Access(), y.Access()
	for axis := range x.Accessed().Rank() - 1 {
		if a.Offsets[axis] != b.Offsets[axis] || a.Strides[axis] != b.Strides[axis] && !a.Offsets[axis].IsInt(0) {
			return false
		}
	}
	return precedes(known, x, y) || precedes(known, y, x)
}

// AccessesRow reports whether op loads or stores one row of neighbouring elements.
func AccessesRow(op *ir.Op) bool {
	if op.Code != ir.TileLoad && op.Code != ir.TileStore {
		return false
	}
	t := op.Accessed()
	return t.Rank() > 0 && t.Dim(t.Rank()-1) == t.Len() && op.Access().Strides[t.Rank()-1].IsInt(t.Kind.Size())
}

// precedes reports whether x ends before y starts. An access lies within both its view and its tile, so the edge of either will do.
func precedes(known *facts.Facts, x, y *ir.Op) bool {
	a, b, last := x.Access(), y.Access(), x.Accessed().Rank()-1
	for _, xByTile := range []bool{false, true} {
		for _, yByTile := range []bool{false, true} {
			gap := facts.Sum{}
			gap.Add(b.Base, 1)
			gap.Add(a.Base, -1)
			if yByTile {
				gap.Add(b.Offsets[last], b.Strides[last].Int())
			}
			if size := a.Strides[last].Int(); xByTile {
				gap.Add(a.Offsets[last], -size)
				gap[nil] -= size * int64(x.Accessed().Len())
			} else {
				gap.Add(a.Dims[last], -size)
			}
			if known.Natural(gap) {
				return true
			}
		}
	}
	return false
}
