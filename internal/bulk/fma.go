package bulk

import "math"

// FMA returns x*y + z, rounded once.
func FMA(x, y, z float32) float32 {
	product, addend := float64(x)*float64(y), float64(z) // exact
	sum := product + addend
	// Rounding twice matters only halfway between two float32s, where these bits are all zero.
	if bits := math.Float64bits(sum); bits&(1<<28-1) == 0 {
		// It is harmless if the first rounding goes to the odd neighbour whenever it is inexact.
		part := sum - product
		if lost := (product - (sum - part)) + (addend - part); lost < 0 || lost > 0 {
			sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
		}
	}
	return float32(sum)
}
