package alu

import (
	"math"
	"math/big"
	"math/bits"
)

var toIntegral = map[string]func(float64) float64{"rni": math.RoundToEven, "rzi": math.Trunc, "rmi": math.Floor, "rpi": math.Ceil}

func convert(o *Opcode) Op {
	to, from := o.Type(), o.Type()
	for _, pair := range [][2]Type{{to, from}, {from, to}} {
		t, other := pair[0], pair[1]
		Require(t.Kind != Untyped && t.Kind != Pred, "it has no type .%s", t.Name)
		o.NeedsHopper(t.Format == e4m3 || t.Format == e5m2 || t.Format == bf16 && other != F32)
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

func floatToFloat(o *Opcode, to, from Type) Op {
	in, out := floatMode{Type: from}, floatMode{Type: to}
	adjust := func(x float64) float64 { return x }
	ordinary := func(t Type) bool { return !t.Packed && t.Format != tf32 && t.Bits >= 16 }
	var modes []string
	switch {
	case to.Packed && to.Format.bits == 8:
		Require(from == F32 || from.Name == "f16x2", "it has no such pair of types")
		modes = []string{"rn"}
	case from.Packed:
		Require(to.Name == "f16x2" && from.Format.bits == 8, "it has no such pair of types")
		modes = []string{"rn"}
	case to.Format == tf32:
		Require(from == F32, "it has no such pair of types")
		modes = []string{"rna", "rn", "rz"}
	case to.Packed:
		Require(from == F32, "it has no such pair of types")
		modes = []string{"rn", "rz"}
	default:
		Require(ordinary(to) && ordinary(from), "it has no such pair of types")
		if to == from {
			if name := o.Take("rni", "rzi", "rmi", "rpi"); name != "" {
				adjust = toIntegral[name]
			}
		} else if to.Bits <= from.Bits {
			modes = []string{"rn", "rz", "rm", "rp"}
		}
		ftz := (to == F32 || from == F32) && from.Format != bf16 && o.Has("ftz")
		in.ftz, out.ftz = ftz && from == F32 && to.Format != f16, ftz && to == F32 // as the hardware has it
		out.sat = to.Format != bf16 && from.Format != bf16 && o.Has("sat")
	}
	if modes != nil {
		out.rounding = roundings[o.Need(modes...)]
	}
	o.NeedsHopper(to.Format == tf32 && out.rounding != nearestAway)
	if (from == F32 && to.Format.fraction <= 10 || from.Packed) && out.rounding <= towardZero && !in.ftz && !out.sat {
		out.relu = out.rounding != nearestAway && o.Has("relu")
		if to.Format.bits == 8 || !from.Packed && (to.Format != tf32 || out.rounding == nearestAway) && o.Has("satfinite") {
			largest := to.Format.Value(to.Format.largest << to.Format.padding)
			adjust = func(x float64) float64 { return max(min(x, largest), -largest) }
		}
	}
	if to.Format.bits == 8 {
		o.Need("satfinite")
	}

	one := func(a uint64) uint64 { return out.write(adjust(in.read(a))) }
	switch half := to.Format.bits; {
	case from.Packed:
		return unary(to, func(a uint64) uint64 { return one(a>>from.Format.bits)<<half | one(a) }).from(from)
	case to.Packed:
		return binary(to, func(high, low uint64) uint64 { return one(high)<<half | one(low) }).from(from, from)
	}
	return unary(to, one).from(from)
}
