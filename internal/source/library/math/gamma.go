package math

// pole reports whether x is a negative integer, or -Inf.
func pole(x float64) bool { return x < 0 && Trunc(x) == x }

// gammaSign is the sign of Γ(x), away from the poles.
func gammaSign(x float64) float64 {
	if x < 0 && Floor(Floor(x)/2) != Floor(x)/2 {
		return -1
	}
	return 1
}

// Gamma walks by Γ(x+1) = xΓ(x) to within ½ of 1, so factorials come out exact.
func Gamma(x float64) float64 {
	switch {
	case pole(x) || IsNaN(x):
		return NaN()
	case Abs(x) < 0x1p-60:
		return 1 / x
	case x > 172:
		return Inf(1)
	case x < -200:
		return Copysign(0, gammaSign(x))
	}
	const unit = 0x1p-400 // keeps the product in range
	n := RoundToEven(x)
	t := x - n
	steps := pair{unit, 0}
	for k := min(n, 1); k < max(n, 1); k++ {
		steps = steps.times(pair{t + k, 0})
	}
	inverse := pair{1, 0}.plus(product(t, gammaPoly(t))) // 1/Γ(1+t)
	if n > 0 {
		return steps.over(inverse).rounded() / unit
	}
	return unit / steps.times(inverse).rounded()
}

func Lgamma(x float64) (lgamma float64, sign int) {
	n := RoundToEven(x)
	t, a := x-n, Abs(x)
	switch {
	case !finite(x):
		return x, 1
	case x == 0 || pole(x):
		return Inf(1), 1
	case a < 0x1p-60:
		lgamma = -Log(a)
	case t == 0 && n <= 2:
		lgamma = 0
	case n == 1:
		lgamma = -Log1p(t * gammaPoly(t))
	case n == 2 || n == 3:
		lgamma = FMA(t, lgammaPoly(t), (n-2)*Log(2+t))
	case a < 40:
		lgamma = Log(Abs(Gamma(x)))
	default: // Stirling's series
		const logRoot2Pi = 0.91893853320467274178
		z := 1 / (a * a)
		lgamma = FMA(a-0.5, Log(a)-1, logRoot2Pi-0.5+FMA(z, FMA(z, FMA(z, -1./1680, 1./1260), -1./360), 1./12)/a)
		if x < 0 {
			lgamma = Log(Pi/Abs(a*Sin(Pi*t))) - lgamma
		}
	}
	return lgamma, int(gammaSign(x))
}
