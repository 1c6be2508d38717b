package math

// Near a zero of a Bessel function the error is small against the wave, not against the value.

// bessel returns J and Y of orders 0 and 1, for a not below 0.
func bessel(a float64) (j0, j1, y0, y1 float64) {
	switch {
	case a == 0:
		return 1, 0, Inf(-1), Inf(-1)
	case a == Inf(1):
		return 0, 0, 0, 0
	case a < 4:
		u, log := FMA(a, a/8, -1), Log(a)*(2/Pi)
		j0, j1 = min(j0Poly(u), 1), a*j1Poly(u)
		return j0, j1, FMA(log, j0, y0Poly(u)), FMA(log, j1, a*y1Poly(u)) - (2/Pi)/a
	}
	u, size := 8/a-1, (1/SqrtPi)/Sqrt(a)
	p0, q0, p1, q1 := p0Poly(u), q0Poly(u), p1Poly(u), q1Poly(u)
	sin, cos := Sincos(a)
	s, c := (sin-cos)*size, (sin+cos)*size // of a - π/4
	return p0*c - q0*s, p1*s + q1*c, p0*s + q0*c, q1*s - p1*c
}

func J0(x float64) float64 {
	j0, _, _, _ := bessel(Abs(x))
	return j0
}

func J1(x float64) float64 {
	_, j1, _, _ := bessel(Abs(x))
	if x < 0 && finite(x) {
		return -j1
	}
	return j1
}

func Y0(x float64) float64 { return Yn(0, x) }
func Y1(x float64) float64 { return Yn(1, x) }

// raise takes a Bessel function at a from orders 0 and 1 to order n. It stops at an overflow.
func raise(f0, f1, a, n float64) float64 {
	for k := 1.0; k <= n && finite(f0); k++ {
		f0, f1 = f1, 2*k/a*f1-f0
	}
	return f0
}

func Jn(n int, x float64) float64 {
	a, order := Abs(x), Abs(float64(n))
	if a == Inf(1) || a == 0 && n != 0 {
		return 0
	}
	// Raising the order is stable up to a. Beyond it, the ratios of
	// successive orders are found downwards, from where they no longer matter.
	j0, j1, _, _ := bessel(a)
	stable := min(Floor(a), order)
	j := raise(j0, j1, a, stable)
	if order > max(2*a, 1800) {
		j = 0
	} else if order > stable {
		ratio := 0.0
		for k := order + 24 + Floor(4*Sqrt(order)); k > stable; k-- {
			ratio = a / FMA(-a, ratio, 2*k)
			if k <= order {
				j *= ratio
			}
		}
	}
	if n&1 != 0 && (n < 0) != (x < 0) {
		return -j
	}
	return j
}

func Yn(n int, x float64) float64 {
	if !(x >= 0) {
		return NaN()
	}
	if x == Inf(1) {
		return 0
	}
	_, _, y0, y1 := bessel(x)
	y := raise(y0, y1, x, Abs(float64(n)))
	if n < 0 && n&1 != 0 {
		return -y
	}
	return y
}
