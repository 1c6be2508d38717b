package math

import "math/bits"

// quadrant returns n and r with a = n·π/2 + r, modulo 2π, and |r| ≤ π/4. a is not negative.
func quadrant(a float64) (n uint32, r float64) {
	if a > 0x1p30 && finite(a) {
		return farQuadrant(a)
	}
	k := RoundToEven(a * (2 / Pi))
	return uint32(k), FMA(k, -halfPiRest, FMA(k, -halfPiLo, FMA(k, -halfPiHi, a)))
}

// farQuadrant multiplies a by just those 192 bits of 2/π that are neither too
// small to matter nor so large as to give whole turns (Payne and Hanek's method).
func farQuadrant(a float64) (n uint32, r float64) {
	b := Float64bits(a)
	m := b&fractionBits | 1<<52
	first := b>>52&0x7ff - 1075 + 62 // of the bits in the table, the one whose product with m is 2m
	table, i, shift := twoOverPi(), min(first/64, 17), first%64
	w0 := table[i]<<shift | table[i+1]>>(64-shift)
	w1 := table[i+1]<<shift | table[i+2]>>(64-shift)
	w2 := table[i+2]<<shift | table[i+3]>>(64-shift)

	hi, lo := bits.Mul64(m, w1)
	below, _ := bits.Mul64(m, w2)
	lo, carry := bits.Add64(lo, below, 0)
	hi += m*w0 + carry

	// Two bits count quadrants. The rest are a signed fraction of one.
	n = uint32((hi + 1<<61) >> 62)
	hi, lo = hi<<2|lo>>62, lo<<2
	unit := 0x1p-64
	if int64(hi) < 0 {
		hi, lo, unit = ^hi, ^lo, -unit
	}
	fraction := sum(float64(hi&^0x7ff), float64(hi&0x7ff)+float64(lo)*0x1p-64)
	return n, fraction.times(pair{halfPiHi, halfPiLo}).rounded() * unit
}

func Sincos(x float64) (sin, cos float64) {
	n, r := quadrant(Abs(x))
	z := r * r
	sin, cos = FMA(r*z, sinPoly(z), r), FMA(z, cosPoly(z), 1)
	if n&1 != 0 {
		sin, cos = cos, -sin
	}
	if n&2 != 0 {
		sin, cos = -sin, -cos
	}
	if Signbit(x) {
		sin = -sin
	}
	return sin, cos
}

func Sin(x float64) float64 {
	sin, _ := Sincos(x)
	return sin
}

func Cos(x float64) float64 {
	_, cos := Sincos(x)
	return cos
}

func Tan(x float64) float64 {
	sin, cos := Sincos(x)
	return sin / cos
}

func Atan2(y, x float64) float64 {
	ay, ax := Abs(y), Abs(x)
	ratio := min(ay, ax) / max(ay, ax)
	if ay == ax { // 0/0 and ∞/∞ too
		ratio = 0
		if ay != 0 {
			ratio = 1
		}
	}
	z := ratio * ratio
	angle := FMA(ratio*z, atanPoly(z), ratio)
	quarters := 0.0
	if ay > ax {
		quarters, angle = 1, -angle
	}
	if Signbit(x) {
		quarters, angle = 2-quarters, -angle
	}
	return Copysign(FMA(quarters, halfPiHi, FMA(quarters, halfPiLo, angle)), y)
}

func Atan(x float64) float64 { return Atan2(x, 1) }
func Asin(x float64) float64 { return Atan2(x, Sqrt(FMA(-x, x, 1))) }
func Acos(x float64) float64 { return Atan2(Sqrt(FMA(-x, x, 1)), x) }
