package legalize

import (
	"fmt"
	"math"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// convert leaves only conversions among integers and from integers to floats, and those between F32 and F64.
func (l legalizer) convert(to ir.Kind, x *ir.Value) *ir.Value {
	switch from := x.Kind(); {
	case from == to:
		return x
	case from == ir.Bool:
		return l.Select(x, l.Int(to, 1), l.Int(to, 0))
	case from.IsCode():
		return l.decode(x)
	case l.shortened[x] && to.Size() >= 4:
		return l.Convert(to, l.widen(x))
	case to.IsNarrow():
		return l.toNarrow(to, l.roundToOdd(x))
	case from.IsNarrow():
		return l.Convert(to, l.toFloat32(x))
	case from.IsFloat() && to.IsInt():
		return l.toInteger(to, x)
	}
	return nil
}

// smallInteger is the greatest magnitude that smallToFloat32 takes.
const smallInteger = 1 << 22

// isSmall reports whether the operand of op is an integer that smallToFloat32 takes.
func (l legalizer) isSmall(op *ir.Op) bool {
	k, fact := op.Args[0].Kind(), l.known.Operand(op, 0)
	return k.IsInt() && -smallInteger <= fact.Lo && fact.Hi <= smallInteger && (k.IsSigned() || fact.Natural())
}

// smallToFloat32 converts exactly by two additions, which are quicker than the
// conversion unit: near 1.5·2²³, a float's bits count in ones.
func (l legalizer) smallToFloat32(x *ir.Value) *ir.Value {
	middle := l.Float(ir.F32, 3*smallInteger)
	k := word(x.Kind())
	return l.Sub(l.Bitcast(ir.F32, l.Add(l.Convert(k, x), l.Bitcast(k, middle))), middle)
}

func (l legalizer) cvt(rounding string, to ir.Kind, x *ir.Value) *ir.Value {
	return l.Compute(fmt.Sprintf("cvt%s.%s.%s", rounding, to.PTX(), x.Kind().PTX()), to, x)
}

// toInteger truncates and saturates a float, and turns NaN into 0.
func (l legalizer) toInteger(to ir.Kind, x *ir.Value) *ir.Value {
	if to.Size() < 4 {
		k := word(to)
		least, greatest := to.Limits()
		return l.Convert(to, l.Max(l.Min(l.toInteger(k, x), l.Const(k, greatest)), l.Int(k, int(least))))
	}
	n := l.cvt(".rzi", to, x)
	if to.Size() == 8 || x.Kind() == ir.F64 { // PTX then turns NaN into the sign bit
		return l.Select(l.Ne(x, x), l.Int(to, 0), n)
	}
	return n
}

// roundToOdd returns x as a float32 whose last bit is set if anything was lost,
// so that rounding it further gives what rounding x would.
func (l legalizer) roundToOdd(x *ir.Value) *ir.Value {
	var back func(*ir.Value) *ir.Value
	switch k := x.Kind(); {
	case k == ir.F32:
		return x
	case k.IsNarrow():
		return l.toFloat32(x)
	case k.Size() < 4:
		return l.Convert(ir.F32, x)
	case k == ir.F64:
		back = func(v *ir.Value) *ir.Value { return l.Convert(k, v) }
	default:
		back = func(v *ir.Value) *ir.Value { return l.cvt(".rzi", k, v) }
	}
	cut := l.cvt(".rz", ir.F32, x)
	return l.Bitcast(ir.F32, l.Or(l.bits(cut), l.Convert(ir.U32, l.Ne(back(cut), x))))
}

const (
	tf32Bits = 0xffffe000 // of a float32, those that a TF32 keeps
	tf32NaN  = 0x7fffe000
	byteNaN  = 0x7f // in both fp8 kinds
)

// toFloat32 widens a narrow float.
func (l legalizer) toFloat32(x *ir.Value) *ir.Value {
	switch k := x.Kind(); {
	case k == ir.F16:
		return l.cvt("", ir.F32, x)
	case k == ir.BF16:
		return l.Bitcast(ir.F32, l.Shl(l.bits(x), 16))
	case k == ir.TF32:
		return l.Bitcast(ir.F32, l.And(l.bits(x), l.u32(tf32Bits)))
	case k == ir.E5M2: // the top of an F16
		return l.toFloat32(l.fromBits(ir.F16, l.Shl(l.bits(x), 8)))
	case l.convertsBytes():
		return l.toFloat32(l.unpack(ir.F16, l.twoHalves(k, l.Convert(ir.U16, l.bits(x))), 0))
	}
	// With its fields moved to an F16's, an E4M3 is 2⁸ too small, subnormal or not.
	magnitude := l.And(l.bits(x), l.u32(0x7f))
	half := l.Or(l.Shl(magnitude, 7), l.Shl(l.And(l.bits(x), l.u32(0x80)), 8))
	value := l.Mul(l.toFloat32(l.fromBits(ir.F16, half)), l.Float(ir.F32, 256))
	return l.Select(l.Eq(magnitude, l.u32(byteNaN)), l.Float(ir.F32, math.NaN()), value)
}

// decode returns the float32 of an E8M0, or of the low element of an E2M1x2.
func (l legalizer) decode(x *ir.Value) *ir.Value {
	bits := l.bits(x)
	if x.Kind() == ir.E8M0 {
		power := l.Bitcast(ir.F32, l.Max(l.Shl(bits, 23), l.u32(1<<22)))
		return l.Compute("fma.rn.f32", ir.F32, power, l.Float(ir.F32, 0), power) // 255 was an infinity
	}
	// With its fields moved to a float32's, the element is 2¹²⁶ too small, subnormal or not.
	fields := l.And(l.Mul(l.And(bits, l.u32(15)), l.u32(1<<28|1<<22)), l.u32(1<<31|7<<22))
	return l.Mul(l.Bitcast(ir.F32, fields), l.Float(ir.F32, 0x1p126))
}

// toNarrow rounds a float32.
func (l legalizer) toNarrow(k ir.Kind, x *ir.Value) *ir.Value {
	switch {
	case k.Size() == 2:
		return l.cvt(".rn", k, x)
	case k == ir.TF32 && l.Target.Has(target.RoundingToTF32):
		return l.fromBits(k, l.And(l.bits(l.cvt(".rn", k, x)), l.u32(tf32Bits)))
	case k == ir.TF32:
		return l.fromBits(k, l.Select(l.Ne(x, x), l.u32(tf32NaN), l.Shl(l.roundOff(l.bits(x), 13), 13)))
	case l.convertsBytes():
		return l.fromBits(k, l.twoBytes(k, x, x))
	case k == ir.E4M3:
		return l.toByte(k, x, 3, 7)
	}
	return l.toByte(k, x, 2, 15)
}

// roundOff drops the last n bits, rounding to nearest even.
func (l legalizer) roundOff(bits *ir.Value, n int) *ir.Value {
	odd := l.And(l.Shr(bits, n), l.u32(1))
	return l.Shr(l.Add(l.Add(bits, odd), l.u32(1<<(n-1)-1)), n)
}

// toByte rounds a float32 to the fp8 with the given fraction bits and exponent bias.
func (l legalizer) toByte(k ir.Kind, x *ir.Value, fraction, bias int) *ir.Value {
	float := func(x float64) *ir.Value { return l.Float(ir.F32, x) }
	largest := l.Float(k, math.Inf(1)).Float()
	magnitude := l.Min(l.And(l.bits(x), l.u32(math.MaxInt32)), l.bits(float(largest)))
	normal := l.Sub(l.roundOff(magnitude, 23-fraction), l.u32(uint32(127-bias)<<fraction))
	// Adding a number whose last place is the least subnormal rounds to a count of those.
	anchor := float(math.Ldexp(1, 24-bias-fraction))
	subnormal := l.Sub(l.bits(l.Add(l.Bitcast(ir.F32, magnitude), anchor)), l.bits(anchor))
	rounded := l.Select(l.Lt(magnitude, l.bits(float(math.Ldexp(1, 1-bias)))), subnormal, normal)
	signed := l.Or(rounded, l.Shl(l.Shr(l.bits(x), 31), 7))
	return l.fromBits(k, l.Select(l.Ne(x, x), l.u32(byteNaN), signed))
}
