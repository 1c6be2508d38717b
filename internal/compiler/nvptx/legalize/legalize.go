// Package legalize rewrites thread-level arithmetic until each Op is one PTX
// instruction that has Go's meaning on the target.
//
// The first passes (halves.go, nibbles.go, combine.go) find the instructions that do the work of several Ops.
// Then expand, repeated until nothing changes, replaces what PTX lacks: arithmetic
// on 8 and 16 bits (promote.go), most conversions (convert.go), and Pack and Unpack (pack.go).
package legalize

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

type legalizer struct {
	nvptx.Builder
	known     *facts.Facts       // for combine, if the Func converts an integer
	shortened map[*ir.Value]bool // the results of Converts from 32 bits that lose nothing
}

// Run legalizes f for t. Nothing may fold f's Ops afterwards.
func Run(f *ir.Func, t *target.Target) {
	var known *facts.Facts
	for op := range f.Body.All() {
		if convertsInteger(op) {
			known = facts.Of(f)
			break
		}
	}
	shortened := map[*ir.Value]bool{}
	pass := func(step func(legalizer, *ir.Op) *ir.Value) bool {
		return f.RewriteArithmetic(func(b *ir.Builder, op *ir.Op) *ir.Value {
			return step(legalizer{nvptx.Builder{Builder: b, Target: t}, known, shortened}, op)
		})
	}
	pass(legalizer.byHalves)
	pass(legalizer.combine)
	for pass(legalizer.expand) {
	}
}

func (l legalizer) convertsBytes() bool { return l.Target.Has(target.ByteConversions) }

// expand returns nil for an Op that is legal.
func (l legalizer) expand(op *ir.Op) *ir.Value {
	x, k := op.Args[0], op.Result().Kind()
	switch op.Code {
	case ir.Round, ir.Assume:
		return nil
	case ir.Convert:
		return l.convert(k, x)
	case ir.Bitcast:
		return l.bitcast(k, x)
	case ir.Pack:
		return l.pack(op.Args)
	case ir.Unpack:
		return l.unpack(k, x, op.Attr.(int))
	case ir.Select:
		if k == ir.Bool {
			return l.Or(l.And(x, op.Args[1]), l.And(l.Not(x), op.Args[2]))
		}
		return nil
	}
	switch from := x.Kind(); {
	case from == ir.Bool && op.Code == ir.Ne:
		return l.Xor(x, op.Args[1])
	case from == ir.Bool && op.Code == ir.Eq:
		return l.Not(l.Xor(x, op.Args[1]))
	case from.IsInt() && from.Size() < 4:
		return l.promote(op)
	case from.IsInt():
		return l.integer(op)
	case from == ir.F64 && (op.Code == ir.Min || op.Code == ir.Max):
		// Only float32 has a form of these that keeps a NaN.
		extreme := l.Compute(op.Code.String()+".f64", k, op.Args...)
		return l.Select(l.Compute("setp.nan.f64", ir.Bool, op.Args...), l.Float(k, math.NaN()), extreme)
	}
	return nil
}

// integer expands arithmetic on 32 or 64 bits.
func (l legalizer) integer(op *ir.Op) *ir.Value {
	k := op.Args[0].Kind()
	switch op.Code {
	case ir.Shl, ir.Shr:
		// PTX clamps a count as Go does, but reads only 32 bits of it.
		count := op.Args[1]
		if count.Kind() == ir.U32 {
			return nil
		}
		if count.Kind() == ir.U64 {
			count = l.Min(count, l.Int(ir.U64, 64))
		}
		return l.Binary(op.Code, op.Args[0], l.Convert(ir.U32, count))
	case ir.Mul:
		if c := op.Args[1]; k.Size() == 8 && c.IsConst() && bits.OnesCount64(c.Bits) == 1 {
			return l.Shl(op.Args[0], bits.TrailingZeros64(c.Bits))
		}
	case ir.Min, ir.Max:
		// Where ptxas joins two of these into one of three operands, it drops a negation of the middle one, unless a constant goes there.
		for i, v := range op.Args {
			if x := l.negated(v); x != nil && k.Size() == 4 && !op.Args[1-i].IsConst() {
				return l.Binary(op.Code, l.Not(l.Sub(l.Convert(k, x), l.Int(k, 1))), op.Args[1-i])
			}
		}
	case ir.Div, ir.Rem:
		// PTX does not say what the least integer over -1 is.
		x, y := op.Args[0], op.Args[1]
		if !k.IsSigned() || y.IsConst() && !y.IsInt(-1) {
			return nil
		}
		byMinusOne := l.Binary(op.Code, x, l.Int(k, -1))
		return l.Select(l.Eq(y, l.Int(k, -1)), byMinusOne, l.Compute(op.Code.String()+"."+k.PTX(), k, x, y))
	}
	return nil
}

// negated returns an integer whose negation has the low 32 bits of v, or nil.
func (l legalizer) negated(v *ir.Value) *ir.Value {
	if v.Def == nil || !v.Kind().IsInt() || v.Kind().Size() < 4 {
		return nil
	}
	switch args := v.Def.Args; {
	case v.Is(ir.Convert) || v.Is(ir.Bitcast):
		return l.negated(args[0])
	case v.Is(ir.Neg), (v.Is(ir.Mul) || v.Is(ir.Div) && v.Kind().IsSigned()) && args[1] == l.Int(v.Kind(), -1):
		return args[0]
	case v.Is(ir.Sub) && args[0].IsInt(0):
		return args[1]
	}
	return nil
}

// bitcast keeps a byte extended in its register as its kind demands.
func (l legalizer) bitcast(to ir.Kind, x *ir.Value) *ir.Value {
	switch from := x.Kind(); {
	case from == ir.I8 && to != ir.I8:
		return l.Bitcast(to, l.Convert(ir.U8, x))
	case to == ir.I8 && from != ir.I8:
		return l.Convert(to, l.Bitcast(ir.U8, x))
	}
	return nil
}

func (l legalizer) u32(n uint32) *ir.Value { return l.Const(ir.U32, uint64(n)) }

// bits returns the bits of x, which has at most 32, extended by zeros.
func (l legalizer) bits(x *ir.Value) *ir.Value {
	return l.Convert(ir.U32, l.Bitcast(ir.Unsigned(x.Kind().Size()), x))
}

// fromBits is the inverse of bits.
func (l legalizer) fromBits(k ir.Kind, x *ir.Value) *ir.Value {
	return l.Bitcast(k, l.Convert(ir.Unsigned(k.Size()), x))
}
