package ir

import (
	"math"
	"math/big"

	"github.com/gotile/gotile/internal/narrow"
)

// evaluate returns the result of arithmetic on constants.
func (f *Func) evaluate(code Code, attr any, k Kind, args []*Value) *Value {
	x := args[0]
	switch code {
	case Round, Assume:
		return x
	case Bitcast:
		return f.Const(k, x.Bits)
	case Convert:
		return f.convert(k, x)
	case Select:
		return args[2-x.Bits]
	case Pack:
		var word uint64
		for i, part := range args {
			width := part.Kind().Width()
			word |= part.Bits & (1<<width - 1) << (i * width)
		}
		return f.Const(k, word)
	case Unpack:
		return f.Const(k, x.Bits>>(attr.(int)*k.Width()))
	case Not:
		if k == Bool {
			return f.Const(k, x.Bits^1)
		}
		return f.Const(k, ^x.Bits)
	case Neg:
		if k.IsInt() {
			return f.Const(k, -x.Bits)
		}
		return f.Const(k, x.Bits^1<<(k.Width()-1))
	case FMA:
		return f.Float(k, fma(k, x.Float(), args[1].Float(), args[2].Float()))
	}
	y := args[1]
	switch {
	case x.Kind().IsFloat() && code.IsComparison():
		return f.Bool(compare(code, x.Float(), y.Float()))
	case x.Kind().IsFloat():
		// A float64 has so many bits that rounding through it is exact for these operations.
		return f.Float(k, calculate(code, x.Float(), y.Float()))
	case x.Kind().IsSigned():
		return f.Const(k, integer(code, x.Int(), y.Int()))
	}
	return f.Const(k, integer(code, x.Bits, y.Bits))
}

func compare[T int64 | uint64 | float64](code Code, x, y T) bool {
	switch code {
	case Eq:
		return x == y
	case Ne:
		return x != y
	case Lt:
		return x < y
	}
	return x <= y
}

func calculate[T int64 | uint64 | float64](code Code, x, y T) T {
	switch code {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case Min:
		return min(x, y)
	case Max:
		return max(x, y)
	}
	panic("ir: no arithmetic " + code.String())
}

func integer[T int64 | uint64](code Code, x, y T) uint64 {
	switch {
	case (code == Div || code == Rem) && y == 0:
		return 0
	case code.IsComparison():
		if compare(code, x, y) {
			return 1
		}
		return 0
	}
	switch code {
	case Rem:
		return uint64(x % y)
	case And:
		return uint64(x & y)
	case Or:
		return uint64(x | y)
	case Xor:
		return uint64(x ^ y)
	case Shl:
		return uint64(x << uint64(y))
	case Shr:
		return uint64(x >> uint64(y))
	}
	return uint64(calculate(code, x, y))
}

// fma returns a float64 that rounds to x*y + z in kind k.
func fma(k Kind, x, y, z float64) float64 {
	r := math.FMA(x, y, z)
	if k == F64 || r == 0 || math.IsNaN(r) || math.IsInf(r, 0) {
		return r
	}
	exact := new(big.Float).SetPrec(1024).SetFloat64(x * y)
	rounded, _ := exact.Add(exact, big.NewFloat(z)).Float32()
	return float64(rounded)
}

var formats = map[Kind]*narrow.Format{F16: narrow.F16, BF16: narrow.BF16, TF32: narrow.TF32, E4M3: narrow.E4M3, E5M2: narrow.E5M2}

// Float returns the value of a constant of a float kind, narrow or not.
func (v *Value) Float() float64 {
	switch v.Kind() {
	case F64:
		return math.Float64frombits(v.Bits)
	case F32:
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return float64(formats[v.Kind()].Float32(uint32(v.Bits)))
}

func floatBits(k Kind, x float64) uint64 {
	switch k {
	case F64:
		return math.Float64bits(x)
	case F32:
		return uint64(math.Float32bits(float32(x)))
	}
	return uint64(formats[k].FromFloat(x))
}

func (f *Func) convert(to Kind, x *Value) *Value {
	from := x.Kind()
	fromFloat := from.IsFloat() || from.IsNarrow()
	switch {
	case from == E2M1x2:
		return f.Float(to, float64(narrow.E2M1[x.Bits&15]))
	case from == E8M0:
		return f.Float(to, float64(narrow.E8M0(uint8(x.Bits))))
	case from == to, !fromFloat && to.IsInt():
		return f.Const(to, x.Bits)
	case to.IsSigned():
		return f.Const(to, uint64(narrow.Signed(x.Float(), to.Width())))
	case to.IsInt():
		return f.Const(to, narrow.Unsigned(x.Float(), to.Width()))
	case fromFloat:
		return f.Float(to, x.Float())
	case from.IsSigned():
		return f.Const(to, integerToFloat(to, x.Int()))
	}
	return f.Const(to, integerToFloat(to, x.Bits))
}

func integerToFloat[T int64 | uint64](k Kind, n T) uint64 {
	switch {
	case k == F64:
		return math.Float64bits(float64(n))
	case k == F32:
		return uint64(math.Float32bits(float32(n)))
	case n < 0:
		return uint64(formats[k].FromInt(int64(n)))
	}
	return uint64(formats[k].FromUint(uint64(n)))
}
