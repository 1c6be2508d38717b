package math

// erfNear is for |x| ≤ 1.
func erfNear(x float64) float64 { return FMA(x, erfPoly(x*x), x) }

// erfcFar is for a ≥ ½.
func erfcFar(a float64) float64 {
	a = min(a, 28)
	t := sum(a, -3).over(sum(a, 3)).rounded()
	return pair{erfcPoly(t), 0}.over(sum(a, 0.5)).rounded() * expScaled(product(a, -a), 0)
}

func Erf(x float64) float64 {
	if Abs(x) < 1 {
		return erfNear(x)
	}
	return Copysign(1-erfcFar(Abs(x)), x)
}

func Erfc(x float64) float64 {
	if Abs(x) < 0.5 {
		return 1 - erfNear(x)
	}
	tail := erfcFar(Abs(x))
	if x < 0 {
		return 2 - tail
	}
	return tail
}

func Erfinv(x float64) float64 {
	a := Abs(x)
	if a == 1 {
		return x * Inf(1)
	}
	if !(a < 1) {
		return NaN()
	}
	// erf(y)² is roughly 1 - exp(-y²). Halley's iteration does the rest.
	y := Sqrt(-Log1p(-a*a)) * 0.92
	for step := 1.0; Abs(step) > y*0x1p-30; y -= step {
		miss := erfNear(y) - a
		if y > 0.5 {
			miss = 1 - a - erfcFar(y)
		}
		newton := miss * (SqrtPi / 2) * Exp(y*y)
		step = newton / FMA(y, newton, 1)
	}
	return Copysign(y, x)
}

// Erfcinv loses small arguments, as the standard one does.
func Erfcinv(x float64) float64 { return Erfinv(1 - x) }
