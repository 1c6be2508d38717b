package facts

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/internal/ir"
)

// Each function here bounds an operation on int64s, which the caller then wraps to the true width.

func add(x, y Fact) Fact {
	sum := Fact{x.Lo + y.Lo, x.Hi + y.Hi, math.MaxUint64 << min(x.zeros(), y.zeros())}
	if x.Bits&y.Bits == 0 {
		sum.Bits = x.Bits | y.Bits
	}
	if !addable(x, y) {
		sum.Lo, sum.Hi = anything.Lo, anything.Hi
	}
	return sum
}

func addable(x, y Fact) bool {
	return (x.Lo+y.Lo < x.Lo) == (y.Lo < 0) && (x.Hi+y.Hi < x.Hi) == (y.Hi < 0)
}

// AddsWithin reports whether x+y never wraps around in kind k.
func AddsWithin(k ir.Kind, x, y Fact) bool { return addable(x, y) && add(x, y).Fits(k) }

func negate(x Fact) Fact {
	if x.Lo == math.MinInt64 {
		return multipleOf(x.Multiple())
	}
	return Fact{-x.Hi, -x.Lo, math.MaxUint64 << x.zeros()}
}

func multiply(x, y Fact) Fact {
	product := Fact{math.MaxInt64, math.MinInt64, math.MaxUint64 << (x.zeros() + y.zeros())}
	if bits.OnesCount64(y.Bits) == 1 {
		product.Bits = x.Bits << y.zeros()
	}
	for _, a := range [...]int64{x.Lo, x.Hi} {
		for _, b := range [...]int64{y.Lo, y.Hi} {
			p := a * b
			if a != 0 && (p/a != b || a == -1 && b == math.MinInt64) {
				return Fact{anything.Lo, anything.Hi, product.Bits}
			}
			product.Lo, product.Hi = min(product.Lo, p), max(product.Hi, p)
		}
	}
	return product
}

func divide(k ir.Kind, x, y Fact) Fact {
	if y.Lo <= 0 || k == ir.U64 && !x.Natural() {
		return anything
	}
	q := between(min(x.Lo/y.Lo, x.Lo/y.Hi), max(x.Hi/y.Lo, x.Hi/y.Hi))
	if y.Exact() && y.Lo == y.Multiple() && x.zeros() > y.zeros() {
		q.Bits &= math.MaxUint64 << (min(x.zeros(), 62) - y.zeros())
	}
	return q
}

func remainder(k ir.Kind, x, y Fact) Fact {
	if y.Lo <= 0 {
		return anything
	}
	r := Fact{max(min(x.Lo, 0), 1-y.Hi), min(max(x.Hi, 0), y.Hi-1), math.MaxUint64 << min(x.zeros(), y.zeros())}
	if k == ir.U64 && !x.Natural() {
		r.Lo, r.Hi = 0, y.Hi-1
	}
	return r
}

func shiftLeft(x, count Fact) Fact {
	if !count.Natural() || count.Hi > 62 {
		return multipleOf(x.Multiple())
	}
	return multiply(x, Fact{1 << count.Lo, 1 << count.Hi, 2<<count.Hi - 1<<count.Lo})
}

func shiftRight(k ir.Kind, x, count Fact) Fact {
	if !count.Natural() {
		count = between(0, math.MaxInt64)
	}
	switch {
	case k == ir.U64 && !x.Natural() && count.Lo == 0:
		return anything
	case k == ir.U64 && !x.Natural():
		return between(0, int64(x.Bits>>count.Lo))
	}
	r := between(min(x.Lo>>count.Lo, x.Lo>>count.Hi), max(x.Hi>>count.Lo, x.Hi>>count.Hi))
	if count.Exact() {
		r.Bits &= uint64(int64(x.Bits) >> count.Lo)
	}
	return r
}

func bitwise(code ir.Code, x, y Fact) Fact {
	r := anything
	if code == ir.And {
		r.Bits = x.Bits & y.Bits
		for _, f := range [...]Fact{x, y} {
			if f.Natural() {
				r.Lo, r.Hi = 0, min(r.Hi, f.Hi)
			}
		}
	} else if r.Bits = x.Bits | y.Bits; code == ir.Or && x.Natural() && y.Natural() {
		r.Lo = max(x.Lo, y.Lo)
	}
	if x.Exact() && y.Exact() {
		if code == ir.Xor {
			return Exactly(x.Lo ^ y.Lo)
		}
		return Exactly(int64(r.Bits))
	}
	return r
}

func extreme(code ir.Code, k ir.Kind, x, y Fact) Fact {
	r := x.or(y)
	switch {
	case k == ir.U64 && !r.Natural():
		if code == ir.Min && x.Natural() {
			r.Lo, r.Hi = 0, x.Hi
		} else if code == ir.Min && y.Natural() {
			r.Lo, r.Hi = 0, y.Hi
		}
	case code == ir.Min:
		r.Hi = min(x.Hi, y.Hi)
	default:
		r.Lo = max(x.Lo, y.Lo)
	}
	return r
}

func binary(code ir.Code, k ir.Kind, x, y Fact) Fact {
	switch code {
	case ir.Add, ir.Offset:
		return add(x, y)
	case ir.Sub:
		return add(x, negate(y))
	case ir.Mul:
		return multiply(x, y)
	case ir.Div:
		return divide(k, x, y)
	case ir.Rem:
		return remainder(k, x, y)
	case ir.Shl:
		return shiftLeft(x, y)
	case ir.Shr:
		return shiftRight(k, x, y)
	case ir.Min, ir.Max:
		return extreme(code, k, x, y)
	}
	return bitwise(code, x, y)
}
