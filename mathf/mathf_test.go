package mathf

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestFMARoundsOnce(t *testing.T) {
	if got := math.Float32bits(FMA(1+0x1p-12, 1+0x1p-12, 0x1p-60)); got != 0x3f801001 {
		t.Errorf("got %#x", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	// Thirteen bits make products that often lie halfway between two float32s.
	draw := func(spread int) float32 {
		return float32(math.Ldexp(float64(random.IntN(1<<14)-1<<13), random.IntN(spread)-80))
	}
	exact := func(x float32) *big.Float { return big.NewFloat(float64(x)).SetPrec(600) }
	for range 20000 {
		x, y, z := draw(100), draw(100), draw(60)
		product := exact(x).Mul(exact(x), exact(y))
		if want, _ := product.Add(product, exact(z)).Float32(); FMA(x, y, z) != want {
			t.Fatalf("FMA(%x, %x, %x) = %x, want %x", x, y, z, FMA(x, y, z), want)
		}
	}
	if got := FMA(Inf(1), 1, 1); !IsInf(got, 1) {
		t.Errorf("got %v", got)
	}
}

func TestExpAndTanhAreNearlyExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	xs := []float32{0, 1, -149, -150, 127, 128, 88.72284, -103.9721, math.MaxFloat32, -math.MaxFloat32, Inf(1), Inf(-1), NaN(), math.Float32frombits(1<<32 - 1)}
	for range 100000 {
		xs = append(xs, float32(math.Ldexp(random.NormFloat64(), random.IntN(20)-12)))
	}
	for _, x := range xs {
		for got, want := range map[float32]float64{Exp(x): math.Exp(float64(x)), Exp2(x): math.Exp2(float64(x)), Tanh(x): math.Tanh(float64(x))} {
			ulp := float64(math.Nextafter32(Abs(float32(want)), Inf(1)) - Abs(float32(want)))
			if got != float32(want) && !(IsNaN(got) && math.IsNaN(want)) && !(math.Abs(float64(got)-want) <= 0.55*ulp && !math.IsInf(ulp, 0)) {
				t.Fatalf("for %v: got %v, want %v", x, got, want)
			}
		}
	}
}
