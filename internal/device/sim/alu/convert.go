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
	if !o.Has("sat") {
		return unary(to, func(a uint64) uint64 { return out.Extend(in.Extend(a)) }).from(from)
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
	rounding, ftz := o.Take("rn", "rna", "rz", "rm", "rp"), o.Has("ftz")
	in := floatMode{Type: from, ftz: ftz && from == F32}
	out := floatMode{Type: to, rounding: roundings[rounding], ftz: ftz && to == F32, sat: o.Has("sat"), relu: o.Has("relu")}
	narrows := to.Format.fraction < from.Format.fraction && to.Format.bias <= from.Format.bias && from.Format != f16 || to.Format.bits == 8
	Require(rounding != "" || !narrows, "it needs a rounding")
	Require(rounding == "" || to.Format.bits <= from.Format.bits && to != from || from.Format.bits == 8 || from.Format == bf16, "it takes no rounding")
	o.NeedsHopper(to.Format == tf32 && rounding != "rna")

	adjust := func(x float64) float64 { return x }
	if name := o.Take("rni", "rzi", "rmi", "rpi"); name != "" {
		Require(to == from, "only a conversion to the same type rounds to an integer")
		adjust = toIntegral[name]
	}
	if o.Has("satfinite") {
		largest := to.Format.Value(to.Format.largest << to.Format.padding)
		adjust = func(x float64) float64 { return max(min(x, largest), -largest) }
	} else {
		Require(to.Format.bits > 8, "it needs .satfinite")
	}
	one := func(a uint64) uint64 { return out.write(adjust(in.read(a))) }
	switch half := to.Format.bits; {
	case from.Packed:
		Require(to.Packed, "it has no such pair of types")
		return unary(to, func(a uint64) uint64 { return one(a>>from.Format.bits)<<half | one(a) }).from(from)
	case to.Packed:
		Require(from == F32, "it has no such pair of types")
		return binary(to, func(high, low uint64) uint64 { return one(high)<<half | one(low) }).from(from, from)
	}
	Require(to.Bits > 8 && from.Bits > 8 && from.Format != tf32, "it has no such pair of types")
	return unary(to, one).from(from)
}
