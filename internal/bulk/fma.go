package bulk

import "math"

// FMA returns x*y + z, rounded once.
func FMA(x, y, z float32) float32 {
	product, addend := float64(x)*float64(y), float64(z) // exact
	sum := product + addend
	if mayBeHalfway(sum) && math.Float64bits(sum)&1 == 0 {
		// Rounding twice is harmless if the first goes to the odd neighbour whenever it is inexact.
		part := sum - product
		if lost := (product - (sum - part)) + (addend - part); lost < 0 || lost > 0 {
			sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
		}
	}
	return float32(sum)
}

// mayBeHalfway is false if x does not lie halfway between two float32s, which is where rounding twice can go wrong.
func mayBeHalfway(x float64) bool {
	const leastNormal = (1023 - 126) << 52
	bits := math.Float64bits(x)
	return uint32(bits)<<3 == 1<<31 || bits<<1-1 < leastNormal<<1
}
