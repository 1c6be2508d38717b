package library_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	our "github.com/gotile/gotile/internal/source/library/math"
)

type unary struct{ our, std func(float64) float64 }

func first[A, B any](f func(float64) (A, B)) func(float64) A {
	return func(x float64) A { a, _ := f(x); return a }
}

func second[B int | float64](f func(float64) (float64, B)) func(float64) float64 {
	return func(x float64) float64 { _, b := f(x); return float64(b) }
}

var rounding = map[string]unary{
	"Acos": {our.Acos, math.Acos}, "Acosh": {our.Acosh, math.Acosh}, "Asin": {our.Asin, math.Asin}, "Asinh": {our.Asinh, math.Asinh},
	"Atan": {our.Atan, math.Atan}, "Atanh": {our.Atanh, math.Atanh}, "Cbrt": {our.Cbrt, math.Cbrt}, "Cos": {our.Cos, math.Cos},
	"Cosh": {our.Cosh, math.Cosh}, "Erf": {our.Erf, math.Erf}, "Erfc": {our.Erfc, math.Erfc}, "Erfcinv": {our.Erfcinv, math.Erfcinv},
	"Erfinv": {our.Erfinv, math.Erfinv}, "Exp": {our.Exp, math.Exp}, "Exp2": {our.Exp2, math.Exp2}, "Expm1": {our.Expm1, math.Expm1},
	"Gamma": {our.Gamma, math.Gamma}, "J0": {our.J0, math.J0}, "J1": {our.J1, math.J1}, "Lgamma": {first(our.Lgamma), first(math.Lgamma)},
	"Log": {our.Log, math.Log}, "Log10": {our.Log10, math.Log10}, "Log1p": {our.Log1p, math.Log1p}, "Log2": {our.Log2, math.Log2},
	"Sin": {our.Sin, math.Sin}, "Sinh": {our.Sinh, math.Sinh}, "Tan": {our.Tan, math.Tan}, "Tanh": {our.Tanh, math.Tanh},
	"Y0": {our.Y0, math.Y0}, "Y1": {our.Y1, math.Y1},
}

var exact = map[string]unary{
	"Round": {our.Round, math.Round}, "Logb": {our.Logb, math.Logb}, "Lgamma's sign": {second(our.Lgamma), second(math.Lgamma)},
	"Modf": {first(our.Modf), first(math.Modf)}, "Modf's fraction": {second(our.Modf), second(math.Modf)},
	"Frexp": {first(our.Frexp), first(math.Frexp)}, "Frexp's exponent": {second(our.Frexp), second(math.Frexp)},
}

func signed(xs ...float64) []float64 {
	for _, x := range xs {
		xs = append(xs, -x)
	}
	return append(xs, math.NaN())
}

var special = signed(0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 7, 30.5, 171, 200.5, 201.5, 700, 1e4, 0x1p53, 1e-100, 1e200, math.Inf(1))

func same(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// near is same for zeros, infinities and NaN.
func near(got, want, tolerance float64) bool {
	return same(got, want) || want != 0 && math.Abs(got/want-1) <= tolerance
}

func TestMathAgainstExactValues(t *testing.T) {
	text, err := os.ReadFile("testdata/exact.tsv")
	if err != nil {
		t.Fatal(err)
	}
	functions := map[string]func(float64) float64{
		"Pow(1.1,y)":    func(y float64) float64 { return our.Pow(1.1, y) },
		"Pow(x,1999.5)": func(x float64) float64 { return our.Pow(x, 1999.5) },
	}
	for name, f := range rounding {
		functions[name] = f.our
	}
	worst := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		var name string
		var x, want float64
		if _, err := fmt.Sscan(line, &name, &x, &want); err != nil {
			t.Fatal(err)
		}
		size := math.Abs(want)
		switch {
		case name[0] == 'J' || name[0] == 'Y':
			size = max(size, min(0.5, 0.8/math.Sqrt(math.Abs(x))))
		case name == "Lgamma" && x < 0:
			size = max(size, 1)
		}
		got := functions[name](x)
		ulps := math.Abs(got-want) / (math.Nextafter(size, math.Inf(1)) - size)
		if worst[name] = max(worst[name], ulps); !(ulps <= 4) {
			t.Errorf("%s(%v) = %v, want %v: %v ulps", name, x, got, want, ulps)
		}
	}
	t.Log("worst errors in ulps:", worst)
}

func TestMathSpecialCases(t *testing.T) {
	check := func(got, want float64, call ...any) {
		if !near(got, want, 1e-11) {
			t.Errorf("%v = %v, want %v", call, got, want)
		}
	}
	for _, x := range special {
		for name, f := range rounding {
			if name == "J1" && x == -1e-100 { // the standard one loses the sign of a tiny argument
				check(f.our(x), x/2, name, x)
				continue
			}
			check(f.our(x), f.std(x), name, x)
		}
		for _, y := range special {
			check(our.Pow(x, y), math.Pow(x, y), "Pow", x, y)
			check(our.Atan2(x, y), math.Atan2(x, y), "Atan2", x, y)
			check(our.Hypot(x, y), math.Hypot(x, y), "Hypot", x, y)
		}
		for _, n := range []int{-3, -2, 0, 2, 3, 10, 45, 300, 5000} {
			check(our.Jn(n, x), math.Jn(n, x), "Jn", n, x)
			check(our.Yn(n, x), math.Yn(n, x), "Yn", n, x)
		}
	}
	for n := -330; n < 330; n++ {
		check(our.Pow10(n), math.Pow10(n), "Pow10", n)
	}
	// The argument that lies closest to a multiple of π/2.
	check(our.Cos(6381956970095103*0x1p797), -4.687165924254628e-19, "Cos")
}

func TestMathIsExactWhereItCanBe(t *testing.T) {
	check := func(got, want float64, call ...any) {
		if !same(got, want) {
			t.Errorf("%v = %v, want %v", call, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	xs := append(signed(0x1p-1074, 0x3p-1074, 0x1p-1022, math.MaxFloat64, 0x1.fffffffffffffp-2, 0x1p52+1), special...)
	for range 40 {
		xs = append(xs, math.Float64frombits(random.Uint64()), random.NormFloat64()*100)
	}
	for _, x := range xs {
		for name, f := range exact {
			check(f.our(x), f.std(x), name, x)
		}
		check(float64(our.Ilogb(x)), float64(math.Ilogb(x)), "Ilogb", x)
		for _, n := range []int{-1 << 40, -2098, -1075, -1030, -1, 0, 1, 1023, 2097, 1 << 40} {
			check(our.Ldexp(x, n), math.Ldexp(x, n), "Ldexp", x, n)
			if our.IsInf(x, n) != math.IsInf(x, n) || our.Inf(n) != math.Inf(n) {
				t.Errorf("IsInf(%v, %v) or Inf is wrong", x, n)
			}
		}
		for _, y := range xs {
			check(our.Mod(x, y), math.Mod(x, y), "Mod", x, y)
			check(our.Remainder(x, y), math.Remainder(x, y), "Remainder", x, y)
			check(our.Max(x, y), math.Max(x, y), "Max", x, y)
			check(our.Min(x, y), math.Min(x, y), "Min", x, y)
			check(our.Dim(x, y), math.Dim(x, y), "Dim", x, y)
			check(our.Nextafter(x, y), math.Nextafter(x, y), "Nextafter", x, y)
			check(float64(our.Nextafter32(float32(x), float32(y))), float64(math.Nextafter32(float32(x), float32(y))), "Nextafter32", x, y)
		}
	}
	for base := 2.0; base < 300; base++ {
		for n, power := 1.0, base; power < 0x1p53; n, power = n+1, power*base {
			check(our.Pow(base, n), power, "Pow", base, n)
		}
		check(our.Cbrt(base*base*base), base, "Cbrt of the cube of", base)
		check(our.Log2(our.Exp2(base)), base, "Log2 of Exp2", base)
		check(our.Hypot(3*base, 4*base), 5*base, "Hypot", base)
	}
	for n, factorial := 1.0, 1.0; n < 23; n, factorial = n+1, factorial*n {
		check(our.Gamma(n), factorial, "Gamma", n)
	}
}
