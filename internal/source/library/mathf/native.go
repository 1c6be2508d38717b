package mathf

import (
	"math"

	"github.com/gotile/gotile/mathf"
)

func FMA(x, y, z float32) float32 { return mathf.FMA(x, y, z) }

// native is f, correctly rounded. The GPU's approximations are a little worse.
func native(f func(float64) float64, x float32) float32 { return float32(f(float64(x))) }

// flushed is native with subnormal arguments and results taken as zero.
func flushed(f func(float64) float64, x float32) float32 { return flush(native(f, flush(x))) }

func flush(x float32) float32 {
	if Abs(x) < 0x1p-126 {
		return x * 0
	}
	return x
}

func reciprocal(x float64) float64     { return 1 / x }
func reciprocalRoot(x float64) float64 { return 1 / math.Sqrt(x) }
