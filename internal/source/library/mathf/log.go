package mathf

import "math"

// regular reports whether x has a finite logarithm.
func regular(x float32) bool { return math.Float32bits(x)-1 < 0x7f7fffff }

// splitLog returns e and f with x = 2ᵉ(1+f) and 1+f in [√½, √2), for a regular x.
// For any other, FastLog2 of the third result is the logarithm.
func splitLog(x float32) (e, f, normal float32) {
	const rootHalf = 0x3f3504f3
	tiny := x < 0x1p-126
	normal = pick(tiny, x*0x1p24, x)
	exponent := (math.Float32bits(normal) - rootHalf) &^ (1<<23 - 1)
	f = math.Float32frombits(math.Float32bits(normal)-exponent) - 1
	return FMA(float32(int32(exponent)), 0x1p-23, pick(tiny, -24, 0)), f, normal
}

// logPlus returns log(x) + small, with one rounding at the size of the result.
func logPlus(x, small float32) float32 {
	e, f, normal := splitLog(x)
	log := FMA(e, ln2Hi, f+FMA(f*f, logPoly(f), FMA(e, ln2Lo, small)))
	return pick(regular(normal), log, FastLog2(normal))
}

func Log(x float32) float32 { return logPlus(x, 0) }

func Log2(x float32) float32 {
	e, f, normal := splitLog(x)
	log := e + FMA(f, log2EHi, f*FMA(f*logPoly(f), log2EHi, log2ELo))
	return pick(regular(normal), log, FastLog2(normal))
}

// Log1p makes up for what 1+x loses.
func Log1p(x float32) float32 {
	x = float32(x)
	u := 1 + x
	return copysign(logPlus(u, (x-(u-1))*FastRcp(u)), x)
}
