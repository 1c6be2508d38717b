package math

// splitExp returns n and r with exp(x) = 2ⁿ·exp(r) and |r| ≤ log(2)/2.
// Far beyond overflow and underflow it stops following x.
func splitExp(x pair) (n int, r pair) {
	if Abs(x.hi) > 800 {
		x = pair{Copysign(800, x.hi), 0}
	}
	k := RoundToEven(x.hi * Log2E)
	return int(int32(k)), sum(FMA(k, -ln2Hi, x.hi), FMA(k, -ln2Lo, x.lo))
}

// expTail returns exp(r) - 1 - r.hi, for an r from splitExp.
func expTail(r pair) float64 { return FMA(r.hi*r.hi, expPoly(r.hi), FMA(r.lo, r.hi, r.lo)) }

// expScaled returns exp(x)·2^shift. It is exact where the result is a float64.
func expScaled(x pair, shift int) float64 {
	n, r := splitExp(x)
	s := sum(1, r.hi)
	return scale(s.hi+(s.lo+expTail(r)), n+shift)
}

func Exp(x float64) float64 { return expScaled(pair{x, 0}, 0) }

func Exp2(x float64) float64 { return expScaled(pair{x, 0}.times(pair{ln2Hi, ln2Lo}), 0) }

func Expm1(x float64) float64 {
	if !(x < 710) || x == 0 {
		return x * Exp(max(x, 0))
	}
	n, r := splitExp(pair{max(x, -40), 0})
	// Half of 2ⁿ(1 + r + tail) - 1, so that n may be 1024.
	h := power2(n - 1)
	if n == 0 {
		return r.hi + expTail(r)
	}
	return 2 * sum(h, -0.5).plus(pair{h * r.hi, h * expTail(r)}).rounded()
}

func Sinh(x float64) float64 {
	if Abs(x) > 20 {
		return Copysign(expScaled(pair{Abs(x), 0}, -1), x)
	}
	e := Expm1(Abs(x))
	return Copysign((e+e/(e+1))/2, x)
}

func Cosh(x float64) float64 {
	half := expScaled(pair{Abs(x), 0}, -1)
	return half + 0.25/half
}

func Tanh(x float64) float64 {
	e := Expm1(2 * min(Abs(x), 20))
	return Copysign(e/(e+2), x)
}

func Pow(x, y float64) float64 {
	a := Abs(x)
	whole := Trunc(y) == y
	var r float64
	switch {
	case y == 0 || x == 1:
		return 1
	case IsNaN(x) || IsNaN(y) || x < 0 && finite(x) && !whole:
		return NaN()
	case a == 1:
		r = 1
	case regular(a):
		r = expScaled(logPair(a).times(pair{y, 0}), 0)
	case (a > 1) == (y > 0):
		r = Inf(1)
	}
	if whole && Trunc(y/2) != y/2 {
		return Copysign(r, x)
	}
	return r
}

func Pow10(n int) float64 { return Pow(10, float64(n)) }

//gotile:ptx "sqrt.rn.f64 $0, $1;"
func Sqrt(x float64) float64 { return nativeSqrt(x) }

func Cbrt(x float64) float64 {
	if !regular(x) {
		return x
	}
	return Copysign(expScaled(logPair(Abs(x)).times(pair{twoThirdsHi / 2, twoThirdsLo / 2}), 0), x)
}

func Hypot(p, q float64) float64 {
	p, q = Abs(p), Abs(q)
	larger, unit := Max(p, q), 1.0
	switch {
	case larger == Inf(1):
		return larger
	case larger > 0x1p400:
		p, q, unit = p*0x1p-700, q*0x1p-700, 0x1p700
	case larger < 0x1p-400:
		p, q, unit = p*0x1p700, q*0x1p700, 0x1p-700
	}
	return Sqrt(FMA(p, p, q*q)) * unit
}
