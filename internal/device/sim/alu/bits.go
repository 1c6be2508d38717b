package alu

import "math/bits"

func bitwise(t Type, leastBits int) Type {
	Require(t.Kind == Untyped && t.Bits >= leastBits, "it has no type .%s", t.Name)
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

func lookUp(_ *Opcode, t Type) Op {
	Require(t == B32, "it has no type .%s", t.Name)
	return Op{t, []Type{t, t, t, B32}, func(d, a, b, c, table *Vec) {
		for i := range d {
			var result uint64
			for row := range uint64(8) {
				result |= -(table[i] >> row & 1) & (a[i] ^ (row>>2 - 1)) & (b[i] ^ (row>>1&1 - 1)) & (c[i] ^ (row&1 - 1))
			}
			d[i] = result
		}
	}}
}

func shiftLeft(_ *Opcode, t Type) Op {
	return lanewise(bitwise(t, 16), 2, func(d, a, n, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] << uint32(n[i]) }) }).from(t, U32)
}

func shiftRight(_ *Opcode, t Type) Op {
	Require(t.Bits >= 16, "it has no type .%s", t.Name)
	w := t.Width()
	if t.Kind == Signed {
		return binary(t, func(a, n uint64) uint64 { return uint64(int64(w.Extend(a)) >> uint32(n)) }).from(t, U32)
	}
	return lanewise(t, 2, func(d, a, n, _, _ *Vec) { each(d, func(i int) uint64 { return a[i] & w.mask >> uint32(n[i]) }) }).from(t, U32)
}

func funnelShift(o *Opcode, t Type) Op {
	Require(t == B32, "it has no type .%s", t.Name)
	left, wrap := o.Need("l", "r") == "l", o.Need("wrap", "clamp") == "wrap"
	return ternary(t, func(low, high, count uint64) uint64 {
		n := min(uint32(count), 32)
		if wrap {
			n = uint32(count) & 31
		}
		if left {
			n = 32 - n
		}
		return (high<<32 | uint64(uint32(low))) >> n
	})
}

func permute(_ *Opcode, t Type) Op {
	Require(t == B32, "it has no type .%s", t.Name)
	return ternary(t, func(low, high, selectors uint64) (result uint64) {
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
	})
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
	Require(t.Bits >= 32, "it has no type .%s", t.Name)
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
	Require(t.Bits >= 32, "it has no type .%s", t.Name)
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
	return Op{bitwise(t, 32), []Type{t, t, U32, U32}, func(d, field, base, position, length *Vec) {
		for i := range d {
			at := position[i] & countMask(t)
			mask := (uint64(1)<<(length[i]&countMask(t)) - 1) << at
			d[i] = base[i]&^mask | field[i]<<at&mask
		}
	}}
}
