package library_test

import (
	"math"
	"math/rand/v2"
	"testing"

	our "github.com/gotile/gotile/internal/source/library/mathf"
	"github.com/gotile/gotile/mathf"
)

// bounds holds the promises of mathf's comments, in the units of errorOf. natively
// is the function that kernels get, with its approximate instructions made exact.
var bounds = []struct {
	name     string
	bound    float64
	natively func(float32) float32
}{
	{"Abs", 0, our.Abs}, {"Floor", 0, our.Floor}, {"Ceil", 0, our.Ceil}, {"Round", 0, our.Round}, {"RoundToEven", 0, our.RoundToEven},
	{"Sqrt", 0.5, our.Sqrt}, {"Rsqrt", 2, our.Rsqrt}, {"Exp", 3, our.Exp}, {"Exp2", 3, our.Exp2},
	{"Log", 2, our.Log}, {"Log2", 2, our.Log2}, {"Log1p", 2, our.Log1p},
	{"Sin", 2, our.Sin}, {"Cos", 2, our.Cos}, {"Tanh", 3, our.Tanh}, {"Erf", 2, our.Erf},
	{"FastExp2", 2.1, our.FastExp2}, {"FastLog2", 4, our.FastLog2}, {"FastRcp", 1, our.FastRcp},
	{"FastRsqrt", 2, our.FastRsqrt}, {"FastTanh", 1 << 13, our.FastTanh},
}

const powBound = 1

// evaluate returns a function of mathf, and the same in float64. It is kernel code.
func evaluate(name string, x float32) (got float32, want float64) {
	w := float64(x)
	switch name {
	case "Abs":
		return mathf.Abs(x), math.Abs(w)
	case "Floor":
		return mathf.Floor(x), math.Floor(w)
	case "Ceil":
		return mathf.Ceil(x), math.Ceil(w)
	case "Round":
		return mathf.Round(x), math.Round(w)
	case "RoundToEven":
		return mathf.RoundToEven(x), math.RoundToEven(w)
	case "Sqrt":
		return mathf.Sqrt(x), math.Sqrt(w)
	case "Rsqrt":
		return mathf.Rsqrt(x), 1 / math.Sqrt(w)
	case "Exp":
		return mathf.Exp(x), math.Exp(w)
	case "Exp2":
		return mathf.Exp2(x), math.Exp2(w)
	case "Log":
		return mathf.Log(x), math.Log(w)
	case "Log2":
		return mathf.Log2(x), math.Log2(w)
	case "Log1p":
		return mathf.Log1p(x), math.Log1p(w)
	case "Sin":
		return mathf.Sin(x), math.Sin(w)
	case "Cos":
		return mathf.Cos(x), math.Cos(w)
	case "Tanh":
		return mathf.Tanh(x), math.Tanh(w)
	case "Erf":
		return mathf.Erf(x), math.Erf(w)
	case "FastExp2":
		return mathf.FastExp2(x), math.Exp2(w)
	case "FastLog2":
		return mathf.FastLog2(x), math.Log2(w)
	case "FastRcp":
		return mathf.FastRcp(x), 1 / w
	case "FastRsqrt":
		return mathf.FastRsqrt(x), 1 / math.Sqrt(w)
	}
	return mathf.FastTanh(x), math.Tanh(w)
}

// ulps returns the error of got in units in the last place of want. It is infinite
// if they differ in sign or in being NaN. Infinity counts as 2¹²⁸.
func ulps(got float32, want float64) float64 {
	g := float64(got)
	switch {
	case math.IsNaN(g) && math.IsNaN(want):
		return 0
	case math.IsNaN(g) || math.IsNaN(want) || math.Signbit(g) != math.Signbit(want), math.IsInf(want, 0) && g != want:
		return math.Inf(1)
	}
	g, want = min(math.Abs(g), 0x1p128), min(math.Abs(want), 0x1p128)
	binade := math.Float64frombits(math.Float64bits(want) >> 52 << 52)
	return math.Abs(g-want) / min(max(binade, 0x1p-126), 0x1p127) * 0x1p23
}

// errorOf is ulps, with what the Fast functions are allowed.
func errorOf(name string, x, got float32, want float64) float64 {
	fast := name == "FastExp2" || name == "FastLog2" || name == "FastRcp" || name == "FastRsqrt" || name == "FastTanh"
	switch {
	case fast && x != 0 && mathf.Abs(x) < 0x1p-126, fast && got == 0 && math.Abs(want) < 0x1.00001p-126:
		return 0
	case name == "FastLog2" && math.Abs(want) < 1: // in ulps of ½
		return math.Abs(float64(got)-want) * 0x1p24
	}
	return ulps(got, want)
}

// powInput spreads 64 random bits over arguments whose power is mostly in range.
func powInput(a, b uint32) (x, y float32) {
	x = math.Float32frombits(a)
	if b&1 == 0 {
		x = 1 + float32(int32(a)>>(b>>1&15))*0x1p-32
	}
	y = float32(int32(b)) * (160 * 0x1p-31) / mathf.Log2(mathf.Abs(x))
	if b&32 == 0 {
		y = mathf.Floor(y)
	}
	return x, y
}

// edges are the arguments that a sample would miss.
var edges = func() (xs []float32) {
	for _, x := range signed(0, 0x1p-149, 0x1p-126, 0x1.fffffep-2, 0.5, 0.7, 1, 1.5, 2, 2.5, 3, 4, math.Pi, 88.72284, 103.9721,
		126, 128, 149, 0x1p17, 0x1p23+1, 0x1p24, 7.729179e28, math.MaxFloat32, math.Inf(1)) {
		x := float32(x)
		xs = append(xs, x, math.Nextafter32(x, 0), math.Nextafter32(x, 2*x))
	}
	return xs
}()

func TestMathfAlgorithms(t *testing.T) {
	xs := edges
	for bits := uint64(0); bits < 1<<32; bits += 40009 {
		xs = append(xs, math.Float32frombits(uint32(bits)))
	}
	for _, f := range bounds {
		worst, at := 0.0, float32(0)
		for _, x := range xs {
			_, want := evaluate(f.name, x)
			if e := errorOf(f.name, x, f.natively(x), want); !(e <= worst) {
				worst, at = e, x
			}
		}
		report(t, f.name, worst, f.bound, at)
	}

	worst, at := 0.0, [2]float32{}
	try := func(x, y float32) {
		if e := ulps(our.Pow(x, y), math.Pow(float64(x), float64(y))); !(e <= worst) {
			worst, at = e, [2]float32{x, y}
		}
	}
	for _, x := range edges {
		for _, y := range edges {
			try(x, y)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100000 {
		try(powInput(random.Uint32(), random.Uint32()))
	}
	report(t, "Pow", worst, powBound, at)
}

func report(t *testing.T, name string, worst, bound float64, at any) {
	t.Helper()
	t.Logf("%-11s %8.3f ulps at %v", name, worst, at)
	if !(worst <= bound) {
		t.Errorf("%s exceeds its bound of %v", name, bound)
	}
}
