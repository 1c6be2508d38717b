package alu

import (
	"math"
	"math/bits"
)

var integerOps = map[string]func(*Opcode, Type) Op{
	"add": add, "sub": subtract, "mul": multiply, "mad": multiplyAdd, "mul24": multiply24, "mad24": multiply24,
	"div": divide, "rem": divide, "min": minimum, "max": maximum, "abs": absolute, "neg": negate,
	"sad": absoluteDifference, "dp4a": dotProduct, "dp2a": dotProduct,

	"and": and, "or": or, "xor": xor, "not": not, "cnot": logicalNot, "lop3": lookUp,
	"shl": shiftLeft, "shr": shiftRight, "shf": funnelShift, "prmt": permute,
	"popc": countOnes, "clz": countZeros, "bfind": findBit, "fns": findNthOne, "brev": reverse,
	"bfe": extractField, "bfi": insertField, "szext": extendField, "bmsk": fieldMask,
}

// arithmetic refuses a type that is not a signed or unsigned integer of 16 bits or more.
func arithmetic(t Type) Width {
	t.Require(t.Kind != Untyped && t.Bits >= 16)
	return t.Width()
}

func add(o *Opcode, t Type) Op {
	arithmetic(t)
	if t == S32 && o.Has("sat") {
		return binary(t, saturatedSum)
	}
	return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] + b[i] }) })
}

func subtract(o *Opcode, t Type) Op {
	arithmetic(t)
	if t == S32 && o.Has("sat") {
		return binary(t, func(a, b uint64) uint64 { return Clamp32(int64(int32(a)) - int64(int32(b))) })
	}
	return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] - b[i] }) })
}

func saturatedSum(a, b uint64) uint64 { return Clamp32(int64(int32(a)) + int64(int32(b))) }

// Clamp32 saturates n to an int32.
func Clamp32(n int64) uint64 { return uint64(min(max(n, math.MinInt32), math.MaxInt32)) }

func multiply(o *Opcode, t Type) Op {
	w := arithmetic(t)
	switch o.Need("lo", "hi", "wide") {
	case "lo":
		return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] * b[i] }) })
	case "hi":
		return binary(t, w.highProduct)
	}
	t.Require(t.Bits < 64)
	return lanewise(t.doubled(), 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return w.Extend(a[i]) * w.Extend(b[i]) }) }).from(t, t)
}

func multiplyAdd(o *Opcode, t Type) Op {
	w := arithmetic(t)
	switch o.Need("lo", "hi", "wide") {
	case "lo":
		return lanewise(t, 3, func(d, a, b, c, _ *Vec) { each(d, func(i int) uint64 { return a[i]*b[i] + c[i] }) })
	case "hi":
		if t == S32 && o.Has("sat") {
			return ternary(t, func(a, b, c uint64) uint64 { return saturatedSum(w.highProduct(a, b), c) })
		}
		return ternary(t, func(a, b, c uint64) uint64 { return w.highProduct(a, b) + c })
	}
	t.Require(t.Bits < 64)
	wide := t.doubled()
	return lanewise(wide, 3, func(d, a, b, c, _ *Vec) { each(d, func(i int) uint64 { return w.Extend(a[i])*w.Extend(b[i]) + c[i] }) }).from(t, t, wide)
}

// multiply24 is mul24 and mad24, which take the low or the high 32 bits of a product of 48.
func multiply24(o *Opcode, t Type) Op {
	t.Require(t == U32 || t == S32)
	w, shift := t.narrowed(24), 0
	if o.Need("lo", "hi") == "hi" {
		shift = 16
	}
	product := func(a, b uint64) uint64 { return w.Extend(a) * w.Extend(b) >> shift }
	switch {
	case o.Name == "mul24":
		return binary(t, product)
	case t == S32 && shift > 0 && o.Has("sat"):
		return ternary(t, func(a, b, c uint64) uint64 { return saturatedSum(product(a, b), c) })
	}
	return ternary(t, func(a, b, c uint64) uint64 { return product(a, b) + c })
}

func (w Width) highProduct(a, b uint64) uint64 {
	if n := bits.Len64(w.mask); n < 64 {
		return w.Extend(a) * w.Extend(b) >> n
	}
	high, _ := bits.Mul64(a, b)
	return high - bit(a&w.sign != 0)*b - bit(b&w.sign != 0)*a
}

func divide(o *Opcode, t Type) Op {
	w, remainder := arithmetic(t), o.Name == "rem"
	return binary(t, func(a, b uint64) uint64 {
		a, b = w.Extend(a), w.Extend(b)
		var quotient uint64
		switch {
		case b == 0: // unspecified, and no trap
			return ^uint64(0)
		case w.sign != 0:
			quotient = uint64(int64(a) / int64(b))
		default:
			quotient = a / b
		}
		if remainder {
			return a - quotient*b
		}
		return quotient
	})
}

func minimum(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	return binary(t, func(a, b uint64) uint64 { return min(w.rank(a), w.rank(b)) ^ w.sign })
}

func maximum(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	return binary(t, func(a, b uint64) uint64 { return max(w.rank(a), w.rank(b)) ^ w.sign })
}

func absolute(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	t.Require(t.Kind == Signed)
	return unary(t, func(a uint64) uint64 { return min(a&w.mask, -a&w.mask) })
}

func negate(_ *Opcode, t Type) Op {
	arithmetic(t)
	t.Require(t.Kind == Signed)
	return unary(t, func(a uint64) uint64 { return -a })
}

func absoluteDifference(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	return ternary(t, func(a, b, c uint64) uint64 { return c + max(w.rank(a), w.rank(b)) - min(w.rank(a), w.rank(b)) })
}

// dotProduct is dp4a, of four bytes by four, and dp2a, of two halves by the low or the high two bytes.
func dotProduct(o *Opcode, t Type) Op {
	second := o.Type()
	t.Require(t == U32 || t == S32)
	second.Require(second == U32 || second == S32)
	terms, firstByte := 4, 0
	if o.Name == "dp2a" {
		terms = 2
		if o.Need("lo", "hi") == "hi" {
			firstByte = 2
		}
	}
	size := 32 / terms
	x, y := t.narrowed(size), second.narrowed(8)
	return ternary(U32, func(a, b, c uint64) uint64 {
		for i := range terms {
			c += x.Extend(a>>(size*i)) * y.Extend(b>>(8*(firstByte+i)))
		}
		return c
	})
}
