package opt

import (
	"math"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// Masks finds comparisons x+m < y+n that differ only in m and n, as those of a
// thread's elements do, and makes each m-n < y-x: one instruction, in 32 bits.
func Masks(f *ir.Func) bool {
	const fewest = 4
	known, old := facts.Of(f), f.NumValues()
	masks, members := map[*ir.Op]mask{}, map[uint64]int{}
	f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
		if op.Code.IsComparison() && op.Args[0].Kind().IsInt() {
			if m, ok := (splitter{b, known}).mask(op); ok {
				m.family = mix(fingerprint(m.x, old), fingerprint(m.y, old))
				masks[op] = m
				members[m.family]++
			}
		}
		return nil
	})
	return len(masks) > 0 && f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
		m, ok := masks[op]
		if !ok || members[m.family] < fewest {
			return nil
		}
		gap := b.Sub(b.Convert(ir.I64, m.y), b.Convert(ir.I64, m.x))
		gap = b.Max(b.Min(gap, b.Int(ir.I64, math.MaxInt32)), b.Int(ir.I64, math.MinInt32))
		return b.Binary(op.Code, b.Int(ir.I32, int(m.offset)), b.Convert(ir.I32, gap))
	})
}

// mask is a comparison of x+offset with y.
type mask struct {
	x, y   *ir.Value
	offset int64
	family uint64 // equal where x and y are
}

// mask reads a comparison as a mask, if it has an offset and nothing can overflow.
func (s splitter) mask(op *ir.Op) (_ mask, ok bool) {
	const large, far = 1 << 61, 1 << 29 // bounds under which no difference overflows
	var bases [2]*ir.Value
	var offsets [2]int64
	clamped := false
	for i, v := range op.Args {
		fact := s.known.Value(v)
		if fact.Lo < -large || fact.Hi > large || v.Kind() == ir.U64 && !fact.Natural() {
			if clamped || v.Kind() != ir.I64 {
				return mask{}, false
			}
			// One side may be anything, as a window's width is. Beyond the other's range, all its values compare alike.
			bases[i], clamped = s.Max(s.Min(v, s.Int(ir.I64, 2*large)), s.Int(ir.I64, -2*large)), true
			continue
		}
		if bases[i] = v; !v.IsConst() {
			bases[i], offsets[i] = s.split(v, splitDepth)
		}
		if offsets[i] < -far || offsets[i] > far || !unwrapped(v.Kind(), fact, offsets[i]) {
			return mask{}, false
		}
	}
	return mask{x: bases[0], y: bases[1], offset: offsets[0] - offsets[1]}, offsets != [2]int64{}
}

// fingerprint is equal for bases that CSE will merge. Values below old are merged already.
func fingerprint(v *ir.Value, old int) uint64 {
	if v.ID < old || v.IsConst() {
		return uint64(v.ID)
	}
	sum := uint64(v.Def.Code)
	for _, arg := range v.Def.Args {
		sum = mix(sum, fingerprint(arg, old))
	}
	return sum
}
