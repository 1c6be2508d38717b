package opt

import (
	"math/big"
	"math/bits"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// Divide makes integer division cheap, at thread level. The hardware has none:
// 32 bits take about 20 instructions, and 64 bits about 100.
func Divide(f *ir.Func) bool {
	type operands struct{ x, y facts.Fact }
	var known *facts.Facts
	divisions := map[*ir.Op]operands{}
	for op := range f.Body.All() {
		if (op.Code == ir.Div || op.Code == ir.Rem) && op.Result().Kind().IsInt() {
			if known == nil {
				known = facts.Of(f)
			}
			divisions[op] = operands{known.Operand(op, 0), known.Operand(op, 1)}
		}
	}
	return known != nil && f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
		of, ok := divisions[op]
		if !ok {
			return nil
		}
		x, y, k := op.Args[0], op.Args[1], op.Result().Kind()
		unsigned, natural := ir.Unsigned(max(k.Size(), 4)), of.x.Natural() && of.y.Natural()
		switch {
		case y.IsConst() && y.Bits != 0:
			q := byConstant(b, x, y, of.x)
			if op.Code == ir.Div {
				return q
			}
			if bits.OnesCount64(y.Bits) == 1 && (!k.IsSigned() || natural) {
				return b.And(x, b.Const(k, y.Bits-1))
			}
			return b.Sub(x, b.Mul(q, y))
		case k.Size() == 8:
			// Most operands turn out to be small.
			small := b.Eq(b.Shr(b.Convert(ir.U64, b.Or(x, y)), 32), b.Int(ir.U64, 0))
			in := func(via ir.Kind) func() []*ir.Value {
				return func() []*ir.Value {
					return []*ir.Value{b.Convert(k, b.Binary(op.Code, b.Convert(via, x), b.Convert(via, y)))}
				}
			}
			if natural {
				return b.If(small, in(ir.U32), in(ir.U64))[0]
			}
			return b.If(small, in(ir.U32), in(k))[0]
		case k.IsSigned() && natural:
			return b.Convert(k, b.Binary(op.Code, b.Convert(unsigned, x), b.Convert(unsigned, y)))
		}
		return nil
	})
}

// byConstant returns x/y.
func byConstant(b *ir.Builder, x, y *ir.Value, ofX facts.Fact) *ir.Value {
	k := x.Kind()
	unsigned := ir.Unsigned(max(k.Size(), 4))
	if !k.IsSigned() {
		return b.Convert(k, byMagnitude(b, b.Convert(unsigned, x), y.Bits, ofX.Natural() && ofX.Fits(ir.Signed(unsigned.Size()))))
	}
	d := uint64(max(y.Int(), -y.Int()))
	u := b.Convert(unsigned, x)
	var q *ir.Value
	if ofX.Natural() {
		q = byMagnitude(b, u, d, true)
	} else {
		negative := b.Lt(x, b.Int(k, 0))
		q = byMagnitude(b, b.Select(negative, b.Neg(u), u), d, true)
		q = b.Select(negative, b.Neg(q), q)
	}
	if y.Int() < 0 {
		q = b.Neg(q)
	}
	return b.Convert(k, q)
}

// byMagnitude divides the unsigned x, which is at most half its range if halved, by
// multiplying with a reciprocal (Granlund and Montgomery, 1994).
func byMagnitude(b *ir.Builder, x *ir.Value, d uint64, halved bool) *ir.Value {
	k, log := x.Kind(), bits.Len64(d-1)
	if d&(d-1) == 0 {
		return b.Shr(x, log)
	}
	// high multiplies x by the low word of 2ⁿ/d, rounded up.
	high := func(n int) *ir.Value {
		m := new(big.Int).Lsh(big.NewInt(1), uint(n))
		m.Div(m, new(big.Int).SetUint64(d)).SetBit(m, 64, 0)
		reciprocal := b.Const(k, m.Uint64()+1)
		if k == ir.U64 {
			return b.Compute("mul.hi.u64 $0, $1, $2;", k, x, reciprocal)
		}
		return b.Convert(k, b.Shr(b.Mul(b.Convert(ir.U64, x), b.Convert(ir.U64, reciprocal)), 32))
	}
	if halved {
		return b.Shr(high(k.Width()+log-1), log-1)
	}
	t := high(k.Width() + log)
	return b.Shr(b.Add(t, b.Shr(b.Sub(x, t), 1)), log-1)
}
