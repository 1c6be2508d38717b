package mathf

import (
	"math"
	"math/bits"
)

func Sin(x float32) float32 {
	n, r := quadrant(Abs(x))
	return wave(n+math.Float32bits(x)>>31<<1, r)
}

func Cos(x float32) float32 {
	n, r := quadrant(Abs(x))
	return wave(n+1, r)
}

// wave returns sin(n·π/2 + r).
func wave(n uint32, r float32) float32 {
	z := r * r
	v := pick(n&1 == 0, FMA(r*z, sinPoly(z), r), FMA(z, cosPoly(z), 1))
	return math.Float32frombits(math.Float32bits(v) ^ n>>1<<31)
}

// quadrant returns n and r with a = n·π/2 + r, modulo 2π, and |r| hardly above π/4. a is not negative.
func quadrant(a float32) (n uint32, r float32) {
	if a > 0x1p17 {
		return farQuadrant(a)
	}
	biased := FMA(a, 2/math.Pi, whole)
	k := biased - whole
	return math.Float32bits(biased), FMA(k, -halfPiRest, FMA(k, -halfPiLo, FMA(k, -halfPiHi, a)))
}

// farQuadrant multiplies a by just those 128 bits of 2/π that are neither too
// small to matter nor so large as to give whole turns (Payne and Hanek's method).
func farQuadrant(a float32) (n uint32, r float32) {
	b := math.Float32bits(a)
	m := uint64(b&(1<<23-1) | 1<<23)
	first := b>>23 - 150 + 62 // counting from a word before the point, the bit whose product with m is 2m
	var w0, w1, w2 uint64 = 0, twoOverPi0, twoOverPi1
	if first >= 64 {
		w0, w1, w2 = twoOverPi0, twoOverPi1, twoOverPi2
	}
	if first >= 128 {
		w0, w1, w2 = twoOverPi1, twoOverPi2, twoOverPi3
	}
	shift := first % 64
	below, _ := bits.Mul64(m, w1<<shift|w2>>(64-shift))
	turns := m*(w0<<shift|w1>>(64-shift)) + below
	// Two bits count quadrants. The rest are a signed fraction of one. a·0 is NaN for Inf.
	return uint32((turns + 1<<61) >> 62), float32(float64(int64(turns<<2))*(math.Pi/2*0x1p-64)) + a*0
}
