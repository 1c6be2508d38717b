package mathf

import "math"

// Exp returns eˣ, within 3 ulps.
func Exp(x float32) float32 { return float32(exp2(float64(float64(x) * math.Log2E))) }

// Exp2 returns 2ˣ, within 3 ulps.
func Exp2(x float32) float32 { return float32(exp2(float64(x))) }

// Tanh returns the hyperbolic tangent of x, within 3 ulps.
func Tanh(x float32) float32 {
	w := float64(x)
	if z := float64(w * w); z < 1.0/64 {
		return float32(w * (1 + float64(z*(-1.0/3+float64(z*(2.0/15-float64(z*(17.0/315))))))))
	}
	e := exp2(float64(w * (2 * math.Log2E)))
	return float32((e - 1) / (e + 1))
}

const steps = 256

// powers has the bits of 2^(i/steps), less what exp2 adds for the low bits of i.
var powers = func() (bits [steps]uint64) {
	for i := range bits {
		bits[i] = math.Float64bits(math.Exp2(float64(i)/steps)) - uint64(i)*(1<<52/steps)
	}
	return bits
}()

// exp2 takes the nearest power from a table, and the rest from a series. It is several times as fast
// as package math's, and has six bits more than a float32. The conversions keep any host from fusing.
func exp2(x float64) float64 {
	if x < -160 {
		return 0
	} else if x > 160 {
		x = 160
	}
	const whole = 0x1.8p52 / steps // adding it rounds x to a step, whose number is then in the low bits
	rounded := x + whole
	n, rest := math.Float64bits(rounded), x-(rounded-whole)
	power := math.Float64frombits(powers[n%steps] + n*(1<<52/steps))
	return float64(power * (1 + float64(rest*(math.Ln2+float64(rest*(math.Ln2*math.Ln2/2))))))
}
