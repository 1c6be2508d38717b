package mathf

import "math"

// Adding whole to a small number rounds it to an integer, which is then in the low bits.
const whole = 0x1.8p23

// Exp is 2ⁿ·2^f. Once n is as far as a normal exponent goes, f takes the rest.
func Exp(x float32) float32 {
	biased := FMA(saturatedFMA(x, math.Log2E/253, 126.0/253), 253, whole+1)
	n := biased - (whole + 127)
	f := FMA(x, log2ELo, FMA(x, log2EHi, -n))
	return float32(FastExp2(f) * math.Float32frombits(math.Float32bits(biased)<<23))
}

func Tanh(x float32) float32 {
	a, z := Abs(x), x*x
	near := FMA(a*z, tanhPoly(z), a)
	far := FMA(FastRcp(FastExp2(a*(2*math.Log2E))+1), -2, 1)
	return copysign(pick(a < 0.7, near, far), x)
}

func Erf(x float32) float32 {
	a := Abs(x)
	near := FMA(a, erfPoly(x*x), a)
	far := 1 - FastExp2(erfcPoly(min(a-1, 3)))
	return copysign(pick(a < 1, near, far), x)
}

// Pow works in float64, since y magnifies the error of the logarithm.
func Pow(x, y float32) float32 {
	a := Abs(x)
	e, f, scaled := splitLog(a)
	log := math.FMA(float64(f), log2Poly(float64(f)), float64(pick(regular(scaled), e, FastLog2(scaled))))
	t := min(max(log*float64(y), -200), 200)
	biased := t + (0x1.8p52 + 1023)
	t -= biased - (0x1.8p52 + 1023)
	r := float32(math.FMA(t, exp2Poly(t), 1) * math.Float64frombits(math.Float64bits(biased)<<52))

	r = pick(a == 1 && Abs(y) == Inf(1), 1, r)
	integer := trunc(y) == y
	r = pick(integer && trunc(y/2) != y/2, copysign(r, x), r)
	r = pick(!integer && regular(-x), NaN(), r)
	return pick(y == 0 || x == 1, 1, r)
}
