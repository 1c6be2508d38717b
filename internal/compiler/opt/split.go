package opt

import (
	"math"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// splitDepth is how many operations deep a splitter looks.
const splitDepth = 8

// A splitter pulls the constant out of a sum.
type splitter struct {
	*ir.Builder
	known *facts.Facts
}

// split returns a base and an offset whose sum, wrapped to v's kind, is v.
func (s splitter) split(v *ir.Value, depth int) (*ir.Value, int64) {
	k := v.Kind()
	if v.IsConst() && k.IsInt() {
		return s.Int(k, 0), s.Const(ir.Signed(k.Size()), v.Bits).Int()
	}
	if v.Def == nil || depth == 0 || !k.IsInt() {
		return v, 0
	}
	switch code, args := v.Def.Code, v.Def.Args; code {
	case ir.Add, ir.Sub:
		return s.sum(v, code, depth)
	case ir.Or, ir.Xor:
		shared := s.known.Value(args[0]).Bits & s.known.Value(args[1]).Bits
		if shared == 0 {
			return s.sum(v, ir.Add, depth)
		}
		// The bits of a constant that the other operand never has are simply added.
		if c := args[1]; c.IsConst() && c.Int() > 0 && c.Bits != shared {
			return s.Binary(code, args[0], s.Const(k, shared)), int64(c.Bits &^ shared)
		}
	case ir.Mul, ir.Shl:
		if !args[1].IsConst() {
			break
		}
		if base, offset := s.split(args[0], depth-1); offset != 0 {
			signed := ir.Signed(k.Size())
			return s.Binary(code, base, args[1]), s.Convert(signed, s.Binary(code, s.Const(k, uint64(offset)), args[1])).Int()
		}
	case ir.Convert:
		from := args[0].Kind()
		if !from.IsInt() {
			break
		}
		// The base of a sum that is extended must not have wrapped.
		base, offset := s.split(args[0], depth-1)
		if offset != 0 && (from.Size() >= k.Size() || unwrapped(from, s.known.Value(args[0]), offset)) {
			return s.Convert(k, base), offset
		}
	}
	return v, 0
}

func (s splitter) sum(v *ir.Value, code ir.Code, depth int) (*ir.Value, int64) {
	x, m := s.split(v.Def.Args[0], depth-1)
	y, n := s.split(v.Def.Args[1], depth-1)
	switch {
	case m == 0 && n == 0:
		return v, 0
	case code == ir.Sub:
		n = -n
	}
	return s.Binary(code, x, y), m + n
}

// unwrapped reports whether a sum of kind k, less its offset, is its base even without wrap-around.
func unwrapped(k ir.Kind, sum facts.Fact, offset int64) bool {
	return offset != math.MinInt64 && facts.AddsWithin(k, sum, facts.Exactly(-offset))
}
