package math

// logPair returns log(x) to about 64 bits, for a finite x above 0.
func logPair(x float64) pair {
	m, e := Frexp(x)
	if m < 1/Sqrt2 {
		m, e = 2*m, e-1
	}
	// log(m) = 2 atanh(s) = 2s + s³(2/3 + s²·logPoly(s²))
	s := pair{m - 1, 0}.over(sum(m, 1))
	square := s.times(s)
	z := square.rounded()
	factor := sum(twoThirdsHi, FMA(z, logPoly(z), twoThirdsLo))
	log := pair{2 * s.hi, 2 * s.lo}.plus(square.times(s).times(factor))
	return log.plus(pair{ln2Hi, ln2Lo}.times(pair{float64(int32(e)), 0}))
}

// logTimes returns log(x)·factor for any x, and a positive factor.
func logTimes(x float64, factor pair) float64 {
	switch {
	case x == 0:
		return Inf(-1)
	case x < 0:
		return NaN()
	case !finite(x):
		return x
	}
	return logPair(x).times(factor).rounded()
}

func Log(x float64) float64   { return logTimes(x, pair{1, 0}) }
func Log2(x float64) float64  { return logTimes(x, pair{log2EHi, log2ELo}) }
func Log10(x float64) float64 { return logTimes(x, pair{log10EHi, log10ELo}) }

func Log1p(x float64) float64 {
	u := sum(1, x)
	log := Log(u.hi)
	if finite(log) {
		log += u.lo / u.hi
	}
	return Copysign(log, x)
}

func Asinh(x float64) float64 {
	a, shift := Abs(x), Ln2
	if a < 0x1p60 {
		a, shift = FMA(a, a/(1+Sqrt(FMA(a, a, 1))), a), 0
	}
	return Copysign(Log1p(a)+shift, x)
}

func Acosh(x float64) float64 {
	if x < 1 {
		return NaN()
	}
	t, shift := x-1, Ln2
	if t < 0x1p60 {
		t, shift = t+Sqrt(FMA(t, t, 2*t)), 0
	}
	return Log1p(t) + shift
}

func Atanh(x float64) float64 {
	a := Abs(x)
	if a > 1 {
		return NaN()
	}
	return Copysign(Log1p(2*a/(1-a))/2, x)
}
