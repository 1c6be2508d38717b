package opt

import (
	"math"
	"regexp"
	"strconv"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

var addressOperand = regexp.MustCompile(`\[\s*\$(\d+)`)

// Addresses rewrites each address of an Asm as a base plus a constant. A thread's
// elements then share a few bases, and the constants fit in the instructions.
func Addresses(f *ir.Func) (changed bool) {
	const depth = 8
	known := facts.Of(f)
	places := map[string][]int{}
	f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		asm, ok := op.Attr.(ir.Assembly)
		if !ok {
			return nil, false
		}
		if _, ok := places[asm.Text]; !ok {
			places[asm.Text] = nil
			for _, match := range addressOperand.FindAllStringSubmatch(asm.Text, -1) {
				n, _ := strconv.Atoi(match[1])
				places[asm.Text] = append(places[asm.Text], n)
			}
		}
		for _, n := range places[asm.Text] {
			if i := n - len(op.Results); i >= 0 && op.Args[i].Kind().IsInt() {
				v := op.Args[i]
				if base, offset := (splitter{b, known}).split(v, depth); offset != 0 && !(v.Is(ir.Add) && v.Def.Args[0] == base) {
					op.Args[i], changed = b.Add(base, b.Const(v.Kind(), uint64(offset))), true
				}
			}
		}
		return nil, false
	})
	return changed
}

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
		if offset != 0 && (from.Size() >= k.Size() || offset != math.MinInt64 && facts.AddsWithin(from, s.known.Value(args[0]), facts.Exactly(-offset))) {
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
