package alu

import (
	"math"
	"math/big"
	"math/bits"
)

var toIntegral = map[string]func(float64) float64{"rni": math.RoundToEven, "rzi": math.Trunc, "rmi": math.Floor, "rpi": math.Ceil}

func convert(o *Opcode) Op {
	if o.Has("pack") {
		return packIntegers(o)
	}
	to, from := o.Type(), o.Type()
	for _, pair := range [][2]Type{{to, from}, {from, to}} {
		t, other := pair[0], pair[1]
		t.Require(t.Kind != Untyped && t.Kind != Pred)
		o.NeedsSM(89, t.Format == e4m3 || t.Format == e5m2)
		o.NeedsHopper(t.Format == bf16 && other != F32)
		Require(other.Kind == Float || !t.Packed && (t.Format != bf16 || other.Bits > 8), "it has no such pair of types")
	}
	switch {
	case to.Kind == Float && from.Kind == Float:
		return floatToFloat(o, to, from)
	case to.Kind == Float:
		return integerToFloat(o, to, from)
	case from.Kind == Float:
		return floatToInteger(o, to, from)
	}
	return integerToInteger(o, to, from)
}

func integerToInteger(o *Opcode, to, from Type) Op {
	out, in := to.Width(), from.Width()
	if holdsAll := out.mask-out.sign >= in.mask-in.sign && out.sign >= in.sign; holdsAll || !o.Has("sat") {
		return lanewise(to, 1, func(d, a, _, _, _ *Vec) { each(d, func(i int) uint64 { return out.Extend(in.Extend(a[i])) }) }).from(from)
	}
	return unary(to, func(a uint64) uint64 {
		if a&in.sign != 0 {
			return uint64(max(int64(in.Extend(a)), int64(-out.sign)))
		}
		return min(a&in.mask, out.mask-out.sign)
	}).from(from)
}

var packedIntegers = map[string]Type{
	"u2": {Kind: Unsigned, Bits: 2}, "u4": {Kind: Unsigned, Bits: 4}, "u8": Types["u8"], "u16": Types["u16"],
	"s2": {Kind: Signed, Bits: 2}, "s4": {Kind: Signed, Bits: 4}, "s8": Types["s8"], "s16": Types["s16"],
}

// packIntegers is cvt.pack. It saturates two integers, and shifts them into a third if they leave room.
func packIntegers(o *Opcode) Op {
	to, ok := TakeFrom(o, packedIntegers)
	Require(ok, "it needs an integer type of 2 to 16 bits")
	o.Need("sat")
	o.Need("s32")
	w := to.Width()
	narrow := func(a uint64) uint64 { return w.clamp(int64(int32(a))) & w.mask }
	pair := func(high, low uint64) uint64 { return narrow(high)<<to.Bits | narrow(low) }
	if to.Bits == 16 {
		return binary(U32, pair).from(S32, S32)
	}
	o.Need("b32")
	return ternary(U32, func(a, b, c uint64) uint64 { return c<<(2*to.Bits) | pair(a, b) }).from(S32, S32, B32)
}

func floatToInteger(o *Opcode, to, from Type) Op {
	round, m, out := toIntegral[o.Need("rni", "rzi", "rmi", "rpi")], takeMode(o, from, ""), to.Width()
	o.Has("sat") // it always does
	largest := out.mask - out.sign
	var ofNaN uint64
	if from.Bits == 64 || to.Bits == 64 {
		ofNaN = out.Extend(1 << (to.Bits - 1))
	}
	return unary(to, func(a uint64) uint64 {
		switch x := round(m.read(a)); {
		case x != x:
			return ofNaN
		case x >= float64(largest):
			return largest
		case x <= -float64(out.sign):
			return -out.sign
		case x < 0:
			return uint64(int64(x))
		default:
			return uint64(x)
		}
	}).from(from)
}

func integerToFloat(o *Opcode, to, from Type) Op {
	m, in := takeMode(o, to, o.Need("rn", "rz", "rm", "rp")), from.Width()
	m.sat = to.Format != bf16 && o.Has("sat")
	return unary(to, func(a uint64) uint64 {
		magnitude, sign := in.Extend(a), 1.0
		if a&in.sign != 0 {
			magnitude, sign = -magnitude, -1
		}
		x := float64(magnitude)
		switch lost := bits.Len64(magnitude) - 53; {
		case lost > 0 && to.Format != f64: // keep a sticky bit, so as to round once
			x = float64((magnitude>>lost | bit(magnitude&(1<<lost-1) != 0)) << lost)
		case lost > 0 && m.rounding != nearestEven:
			excess := new(big.Float).SetUint64(magnitude).Cmp(big.NewFloat(x))
			return m.write(redirect(sign*x, int(sign)*excess, m.rounding))
		}
		return m.write(sign * x)
	}).from(from)
}

// floatConversion converts one float, or one half of a pair.
type floatConversion struct {
	in, out floatMode
	adjust  func(float64) float64 // what happens to the value before it is rounded, if anything
}

func (c *floatConversion) apply(a uint64) uint64 {
	x := c.in.read(a)
	if c.adjust != nil {
		x = c.adjust(x)
	}
	return c.out.write(x)
}

func floatToFloat(o *Opcode, to, from Type) Op {
	c := &floatConversion{in: floatMode{Type: from}, out: floatMode{Type: to}}
	if choices := roundingsBetween(to, from); choices != nil {
		c.out.rounding = roundings[o.Need(choices...)]
	}
	o.NeedsHopper(to.Format == tf32 && c.out.rounding != nearestAway)
	if to == from {
		c.adjust, _ = TakeFrom(o, toIntegral)
	}
	if !to.Packed && to.Format != tf32 {
		ftz := (to == F32 || from == F32) && from.Format != bf16 && o.Has("ftz")
		c.in.ftz, c.out.ftz = ftz && from == F32 && to.Format != f16, ftz && to == F32 // as the hardware has it
		c.out.sat = to.Format != bf16 && from.Format != bf16 && o.Has("sat")
	}
	c.takeClamps(o)

	half := to.Format.bits
	switch {
	case from.Packed:
		return unary(to, func(a uint64) uint64 { return c.apply(a>>from.Format.bits)<<half | c.apply(a) }).from(from)
	case to.Packed:
		return binary(to, func(high, low uint64) uint64 { return c.apply(high)<<half | c.apply(low) }).from(from, from)
	}
	return unary(to, c.apply).from(from)
}

// roundingsBetween returns the roundings of which a conversion needs one, or nil if it is exact.
// It refuses the pairs of types that have no conversion.
func roundingsBetween(to, from Type) (choices []string) {
	single := func(t Type) bool { return !t.Packed && t.Format != tf32 && t.Bits >= 16 }
	var exists bool
	switch {
	case to.Packed && to.Format.bits == 8:
		exists, choices = from == F32 || from.Name == "f16x2", []string{"rn"}
	case from.Packed:
		exists, choices = to.Name == "f16x2" && from.Format.bits == 8, []string{"rn"}
	case to.Format == tf32:
		exists, choices = from == F32, []string{"rna", "rn", "rz"}
	case to.Packed:
		exists, choices = from == F32, []string{"rn", "rz"}
	case to == from || to.Bits > from.Bits:
		exists = single(to) && single(from)
	default:
		exists, choices = single(to) && single(from), []string{"rn", "rz", "rm", "rp"}
	}
	Require(exists, "it has no such pair of types")
	return choices
}

// takeClamps takes .relu and .satfinite, which only the conversions that feed tensor cores have.
func (c *floatConversion) takeClamps(o *Opcode) {
	to, from, rounding := c.out.Format, c.in.Type, c.out.rounding
	narrows := from == F32 && to != f32 && to != f64
	if !narrows && !from.Packed || rounding == down || rounding == up || c.in.ftz || c.out.sat {
		return
	}
	c.out.relu = rounding != nearestAway && o.Has("relu")
	if to.bits == 8 {
		o.Need("satfinite")
	} else if from.Packed || to == tf32 && rounding != nearestAway || !o.Has("satfinite") {
		return
	}
	largest := to.Value(to.largest << to.padding)
	c.adjust = func(x float64) float64 { return max(min(x, largest), -largest) }
}
