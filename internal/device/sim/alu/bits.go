package alu

import "math/bits"

// bitwise returns t, and refuses it unless it is untyped and wide enough.
func bitwise(t Type, leastBits int) Type {
	t.Require(t.Kind == Untyped && t.Bits >= leastBits)
	return t
}

func and(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 16), 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] & b[i] }) })
}

func or(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 16), 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] | b[i] }) })
}

func xor(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 16), 2, func(d, a, b, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] ^ b[i] }) })
}

func not(_ *Opcode, t Type) Op { return unary(bitwise(t, 16), func(a uint64) uint64 { return ^a }) }

func logicalNot(_ *Opcode, t Type) Op {
	w := bitwise(t, 16).Width()
	return unary(t, func(a uint64) uint64 { return bit(a&w.mask == 0) })
}

// lookUp is lop3. Bit 4a+2b+c of its last operand is the result for the bits a, b and c.
func lookUp(_ *Opcode, t Type) Op {
	t.Require(t == B32)
	op := lanewise(t, 4, func(d, a, b, c, table *Vec) {
		for i := range d {
			var result uint64
			for row := range uint64(8) {
				result |= -(table[i] >> row & 1) & (a[i] ^ (row>>2 - 1)) & (b[i] ^ (row>>1&1 - 1)) & (c[i] ^ (row&1 - 1))
			}
			d[i] = result
		}
	})
	op.EndsInConstant = true
	return op
}

func shiftLeft(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 16), 2, func(d, a, n, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] << uint32(n[i]) }) }).from(t, U32)
}

func shiftRight(_ *Opcode, t Type) Op {
	t.Require(t.Bits >= 16)
	w := t.Width()
	if t.Kind == Signed {
		return binary(t, func(a, n uint64) uint64 { return uint64(int64(w.Extend(a)) >> uint32(n)) }).from(t, U32)
	}
	return lanewise(t, 2, func(d, a, n, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] & w.mask >> uint32(n[i]) }) }).from(t, U32)
}

// takeCount takes how an instruction reads a count of bits: modulo 32, or at most 32.
func takeCount(o *Opcode) func(operand uint64) uint32 {
	if o.Need("wrap", "clamp") == "wrap" {
		return func(operand uint64) uint32 { return uint32(operand) % 32 }
	}
	return func(operand uint64) uint32 { return min(uint32(operand), 32) }
}

func funnelShift(o *Opcode, t Type) Op {
	t.Require(t == B32)
	left, count := o.Need("l", "r") == "l", takeCount(o)
	return ternary(t, func(low, high, by uint64) uint64 {
		n := count(by)
		if left {
			n = 32 - n
		}
		return (high<<32 | uint64(uint32(low))) >> n
	})
}

// permuteModes holds the selectors for which the two low bits of the last operand stand, in each mode of prmt.
var permuteModes = map[string][4]uint64{
	"f4e":  {0x3210, 0x4321, 0x5432, 0x6543},
	"b4e":  {0x5670, 0x6701, 0x7012, 0x0123},
	"rc8":  {0x0000, 0x1111, 0x2222, 0x3333},
	"ecl":  {0x3210, 0x3211, 0x3222, 0x3333},
	"ecr":  {0x0000, 0x1110, 0x2210, 0x3210},
	"rc16": {0x1010, 0x3232, 0x1010, 0x3232},
}

func permute(o *Opcode, t Type) Op {
	t.Require(t == B32)
	if selectors, ok := TakeFrom(o, permuteModes); ok {
		return ternary(t, func(low, high, c uint64) uint64 { return pickBytes(low, high, selectors[c&3]) })
	}
	return ternary(t, pickBytes)
}

// pickBytes takes one of eight bytes for each four bits of selectors. The top one of those asks for the byte's sign.
func pickBytes(low, high, selectors uint64) (result uint64) {
	bytes := high<<32 | uint64(uint32(low))
	for i := range 4 {
		selector := selectors >> (4 * i)
		b := uint8(bytes >> (selector & 7 * 8))
		if selector&8 != 0 {
			b = uint8(int8(b) >> 7)
		}
		result |= uint64(b) << (8 * i)
	}
	return result
}

func countOnes(_ *Opcode, t Type) Op {
	w := bitwise(t, 32).Width()
	return unary(U32, func(a uint64) uint64 { return uint64(bits.OnesCount64(a & w.mask)) }).from(t)
}

func countZeros(_ *Opcode, t Type) Op {
	w := bitwise(t, 32).Width()
	return unary(U32, func(a uint64) uint64 { return uint64(t.Bits - bits.Len64(a&w.mask)) }).from(t)
}

func findBit(o *Opcode, t Type) Op {
	w, asShift := arithmetic(t), o.Has("shiftamt")
	t.Require(t.Bits >= 32)
	return unary(U32, func(a uint64) uint64 {
		if a&w.sign != 0 {
			a = ^a
		}
		position := bits.Len64(a&w.mask) - 1
		if asShift && position >= 0 {
			position = t.Bits - 1 - position
		}
		return uint64(position)
	}).from(t)
}

// findNthOne is fns. It counts set bits from the position base on, downwards if n is negative.
func findNthOne(_ *Opcode, t Type) Op {
	t.Require(t == B32)
	const none = 1<<32 - 1
	return ternary(t, func(mask, base, offset uint64) uint64 {
		at, n, step := int64(uint32(base)), int64(int32(offset)), int64(1)
		switch {
		case n == 0 && at < 32 && mask>>at&1 != 0:
			return base
		case n == -1<<31: // as the hardware has it
			return 0
		case n < 0:
			n, step = -n, -1
		}
		for ; n > 0 && 0 <= at && at < 32; at += step {
			n -= int64(mask >> at & 1)
			if n == 0 {
				return uint64(at)
			}
		}
		return none
	})
}

func reverse(_ *Opcode, t Type) Op {
	return unary(bitwise(t, 32), func(a uint64) uint64 { return bits.Reverse64(a) >> (64 - t.Bits) })
}

// countMask has the bits of a field's position and length that the hardware heeds.
func countMask(t Type) uint64 {
	if t.Bits == 64 {
		return 1<<32 - 1
	}
	return 0xff
}

func extractField(_ *Opcode, t Type) Op {
	w := arithmetic(t)
	t.Require(t.Bits >= 32)
	return ternary(t, func(a, position, length uint64) uint64 {
		position, length = position&countMask(t), length&countMask(t)
		spare := 64 - min(length, 64)
		switch {
		case spare == 64:
			return 0
		case w.sign != 0:
			return uint64(int64(w.Extend(a)) >> position << spare >> spare)
		}
		return a & w.mask >> position << spare >> spare
	}).from(t, U32, U32)
}

func insertField(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 32), 4, func(d, field, base, position, length *Vec) {
		for i := range d {
			at := position[i] & countMask(t)
			mask := (uint64(1)<<(length[i]&countMask(t)) - 1) << at
			d[i] = base[i]&^mask | field[i]<<at&mask
		}
	}).from(t, t, U32, U32)
}

func extendField(o *Opcode, t Type) Op {
	t.Require(t == U32 || t == S32)
	count := takeCount(o)
	return binary(t, func(a, length uint64) uint64 {
		if n := int(count(length)); n > 0 {
			return t.narrowed(n).Extend(a)
		}
		return 0
	}).from(t, U32)
}

func fieldMask(o *Opcode, t Type) Op {
	t.Require(t == B32)
	count := takeCount(o)
	return binary(t, func(position, length uint64) uint64 { return (1<<count(length) - 1) << count(position) })
}
