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
			gap := sum{}
			gap.add(b.Base, 1, sumDepth)
			gap.add(a.Base, -1, sumDepth)
			if yByTile {
				gap.add(b.Offsets[last], b.Strides[last].Int(), sumDepth)
			}
			if size := a.Strides[last].Int(); xByTile {
				gap.add(a.Offsets[last], -size, sumDepth)
				gap[nil] -= size * int64(x.Accessed().Len())
			} else {
				gap.add(a.Dims[last], -size, sumDepth)
			}
			if gap.isNatural(known) {
				return true
			}
		}
	}
	return false
}

// A sum has a factor for each of some 64-bit values, and a constant under nil. It wraps around as they do.
type sum map[*ir.Value]int64

const sumDepth = 6

// add adds v times a factor, and takes v apart through so many operations.
func (s sum) add(v *ir.Value, factor int64, depth int) {
	switch {
	case v.IsConst():
		s[nil] += factor * v.Int()
	case depth > 0 && (v.Is(ir.Add) || v.Is(ir.Offset)):
		s.add(v.Def.Args[0], factor, depth-1)
		s.add(v.Def.Args[1], factor, depth-1)
	case depth > 0 && v.Is(ir.Sub):
		s.add(v.Def.Args[0], factor, depth-1)
		s.add(v.Def.Args[1], -factor, depth-1)
	case depth > 0 && v.Is(ir.Mul) && v.Def.Args[1].IsConst():
		s.add(v.Def.Args[0], factor*v.Def.Args[1].Int(), depth-1)
	default:
		s[v] += factor
	}
}

// isNatural reports whether no term is negative, or so great that the sum could wrap.
func (s sum) isNatural(known *facts.Facts) bool {
	const great = 1 << 48
	for v, factor := range s {
		if factor < 0 || factor > great {
			return false
		} else if v != nil && factor != 0 && (!known.Value(v).Natural() || known.Value(v).Hi > great/factor) {
			return false
		}
	}
	return true
}
