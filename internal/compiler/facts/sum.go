package facts

import "github.com/gotile/gotile/internal/ir"

// A Sum has a factor for each of some 64-bit values, and a constant under nil. It wraps around as they do.
type Sum map[*ir.Value]int64

// Add adds v times a factor. It takes sums and constant multiples apart, so that their terms can cancel.
func (s Sum) Add(v *ir.Value, factor int64) {
	const depth = 8
	s.add(v, factor, depth)
}

func (s Sum) add(v *ir.Value, factor int64, depth int) {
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

// Natural reports whether no term of s is negative, or so great that the sum could wrap.
func (f *Facts) Natural(s Sum) bool {
	const great = 1 << 48
	for v, factor := range s {
		if factor < 0 || factor > great {
			return false
		} else if v != nil && factor != 0 && (!f.Value(v).Natural() || f.Value(v).Hi > great/factor) {
			return false
		}
	}
	return true
}
