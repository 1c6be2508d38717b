package alu

import "math/bits"

var integerOps = map[string]func(*Opcode, Type) Op{
	"add": add, "sub": subtract, "mul": multiply, "mad": multiplyAdd, "div": divide, "rem": divide,
	"min": minimum, "max": maximum, "abs": absolute, "neg": negate, "sad": absoluteDifference, "dp4a": dotProduct,
	"and": and, "or": or, "xor": xor, "not": not, "cnot": logicalNot, "lop3": lookUp,
	"shl": shiftLeft, "shr": shiftRight, "shf": funnelShift, "prmt": permute,
	"popc": countOnes, "clz": countZeros, "bfind": findBit, "brev": reverse, "bfe": extractField, "bfi": insertField,
}

func arithmetic(t Type) Width {
	Require(t.Kind != Untyped && t.Bits >= 16, "it has no type .%s", t.Name)
	return t.Width()
}

func add(o *Opcode, t Type) Op {
	arithmetic(t)
	if t.Name == "s32" && o.Has("sat") {
		return binary(t, func(a, b uint64) uint64 { return Clamp32(int64(int32(a)) + int64(int32(b))) })
	}
	return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] + b[i] }) })
}

func subtract(o *Opcode, t Type) Op {
	arithmetic(t)
	if t.Name == "s32" && o.Has("sat") {
		return binary(t, func(a, b uint64) uint64 { return Clamp32(int64(int32(a)) - int64(int32(b))) })
	}
	return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] - b[i] }) })
}

// Clamp32 saturates n to an int32.
func Clamp32(n int64) uint64 { return uint64(min(max(n, -1<<31), 1<<31-1)) }

func multiply(o *Opcode, t Type) Op {
	w := arithmetic(t)
	switch o.Need("lo", "hi", "wide") {
	case "lo":
		return lanewise(t, 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] * b[i] }) })
	case "hi":
		return binary(t, w.highProduct)
	}
	Require(t.Bits < 64, "it has no type .%s", t.Name)
	return lanewise(t.doubled(), 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return w.Extend(a[i]) * w.Extend(b[i]) }) }).from(t, t)
}

func multiplyAdd(o *Opcode, t Type) Op {
	w := arithmetic(t)
	switch o.Need("lo", "hi", "wide") {
	case "lo":
		return lanewise(t, 3, func(d, a, b, c, _ *Vec) { each(d, func(i int) uint64 { return a[i]*b[i] + c[i] }) })
	case "hi":
		return ternary(t, func(a, b, c uint64) uint64 { return w.highProduct(a, b) + c })
	}
	Require(t.Bits < 64, "it has no type .%s", t.Name)
	wide := t.doubled()
	return lanewise(wide, 3, func(d, a, b, c, _ *Vec) { each(d, func(i int) uint64 { return w.Extend(a[i])*w.Extend(b[i]) + c[i] }) }).from(t, t, wide)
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
	Require(t.Kind == Signed, "it has no type .%s", t.Name)
	return unary(t, func(a uint64) uint64 { return min(a&w.mask, -a&w.mask) })
}

func negate(_ *Opcode, t Type) Op {
	arithmetic(t)
	Require(t.Kind == Signed, "it has no type .%s", t.Name)
	return unary(t, func(a uint64) uint64 { return -a })
}

func absoluteDifference(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	return ternary(t, func(a, b, c uint64) uint64 { return c + max(w.rank(a), w.rank(b)) - min(w.rank(a), w.rank(b)) })
}

func dotProduct(o *Opcode, t Type) Op {
	x, y := Type{Kind: t.Kind, Bits: 8}.Width(), Type{Kind: o.Type().Kind, Bits: 8}.Width()
	return ternary(U32, func(a, b, c uint64) uint64 {
		for shift := 0; shift < 32; shift += 8 {
			c += x.Extend(a>>shift) * y.Extend(b>>shift)
		}
		return c
	})
}
