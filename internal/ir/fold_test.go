package ir_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ir/irtest"
)

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func TestConstantsFoldAsGoComputes(t *testing.T) {
	for _, test := range []func(*testing.T){
		integers[int8](ir.I8), integers[int16](ir.I16), integers[int32](ir.I32), integers[int64](ir.I64),
		integers[uint8](ir.U8), integers[uint16](ir.U16), integers[uint32](ir.U32), integers[uint64](ir.U64),
		floats[float32](ir.F32), floats[float64](ir.F64),
	} {
		test(t)
	}
}

func integers[T integer](k ir.Kind) func(*testing.T) {
	return func(t *testing.T) {
		r, b := rand.New(rand.NewPCG(1, 2)), ir.NewBuilder(ir.NewFunc("", nil))
		c := func(x T) *ir.Value { return b.Const(k, uint64(x)) }
		for range 1000 {
			x, y, n := T(irtest.Bits(r)), T(irtest.Bits(r)), irtest.Bits(r)
			if y == 0 {
				continue
			}
			X, Y, N := c(x), c(y), b.Const(ir.U64, n)
			for i, pair := range [][2]*ir.Value{
				{b.Add(X, Y), c(x + y)}, {b.Sub(X, Y), c(x - y)}, {b.Mul(X, Y), c(x * y)}, {b.Div(X, Y), c(x / y)}, {b.Rem(X, Y), c(x % y)},
				{b.Min(X, Y), c(min(x, y))}, {b.Max(X, Y), c(max(x, y))}, {b.And(X, Y), c(x & y)}, {b.Or(X, Y), c(x | y)}, {b.Xor(X, Y), c(x ^ y)},
				{b.Not(X), c(^x)}, {b.Neg(X), c(-x)}, {b.Binary(ir.Shl, X, N), c(x << n)}, {b.Binary(ir.Shr, X, N), c(x >> n)},
				{b.Eq(X, Y), b.Bool(x == y)}, {b.Ne(X, Y), b.Bool(x != y)}, {b.Lt(X, Y), b.Bool(x < y)}, {b.Le(X, Y), b.Bool(x <= y)},
				{b.Convert(ir.I16, X), b.Int(ir.I16, int(int16(x)))}, {b.Convert(ir.U64, X), b.Const(ir.U64, uint64(x))},
				{b.Convert(ir.F32, X), b.Float(ir.F32, float64(float32(x)))}, {b.Convert(ir.F64, X), b.Float(ir.F64, float64(x))},
			} {
				if pair[0] != pair[1] {
					t.Fatalf("case %d of %v, %v, %v: got %v, want %v", i, X, Y, N, pair[0], pair[1])
				}
			}
		}
	}
}

func floats[T float32 | float64](k ir.Kind) func(*testing.T) {
	return func(t *testing.T) {
		r, b := rand.New(rand.NewPCG(1, 2)), ir.NewBuilder(ir.NewFunc("", nil))
		c := func(x T) *ir.Value { return b.Float(k, float64(x)) }
		for range 3000 {
			X, Y := b.Const(k, irtest.Bits(r)), b.Const(k, irtest.Bits(r))
			x, y := T(X.Float()), T(Y.Float())
			for i, pair := range [][2]*ir.Value{
				{b.Add(X, Y), c(x + y)}, {b.Sub(X, Y), c(x - y)}, {b.Mul(X, Y), c(x * y)}, {b.Div(X, Y), c(x / y)},
				{b.Min(X, Y), c(min(x, y))}, {b.Max(X, Y), c(max(x, y))}, {b.Neg(X), c(-x)},
				{b.Eq(X, Y), b.Bool(x == y)}, {b.Ne(X, Y), b.Bool(x != y)}, {b.Lt(X, Y), b.Bool(x < y)}, {b.Le(X, Y), b.Bool(x <= y)},
			} {
				got, want := pair[0], pair[1]
				if got != want && !(got.Kind() == k && math.IsNaN(got.Float()) && math.IsNaN(want.Float())) {
					t.Fatalf("case %d of %v, %v: got %v, want %v", i, X, Y, got, want)
				}
			}
		}
	}
}

func TestFloatsRoundOnce(t *testing.T) {
	b := ir.NewBuilder(ir.NewFunc("", nil))
	f32 := func(x float64) *ir.Value { return b.Float(ir.F32, x) }
	for i, pair := range [][2]*ir.Value{
		{b.Value(ir.FMA, nil, ir.Scalar(ir.F32), f32(1+0x1p-12), f32(1+0x1p-12), f32(0x1p-60)), b.Const(ir.F32, 0x3f801001)},
		{b.Convert(ir.BF16, b.Float(ir.F64, 1+0x1p-8+0x1p-40)), b.Const(ir.BF16, 0x3f81)},
		{b.Convert(ir.I8, f32(-300.5)), b.Int(ir.I8, -128)},
		{b.Convert(ir.U64, f32(math.NaN())), b.Int(ir.U64, 0)},
		{b.Convert(ir.E4M3, f32(1000)), b.Float(ir.E4M3, 448)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("case %d: got %v, want %v", i, pair[0], pair[1])
		}
	}
}
