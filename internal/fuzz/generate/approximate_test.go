package generate

import (
	"math"
	"testing"

	"github.com/gotile/gotile/mathf"
)

func TestApproximationsAreFarFromTies(t *testing.T) {
	const tolerance = 0x1p-9 // absolute; twice the error of FastTanh, which is the worst on these arguments
	functions := map[string]func(float32) float32{
		"Rsqrt": mathf.Rsqrt, "Exp": mathf.Exp, "Exp2": mathf.Exp2, "Log": mathf.Log, "Log2": mathf.Log2,
		"Log1p": mathf.Log1p, "Sin": mathf.Sin, "Cos": mathf.Cos, "Tanh": mathf.Tanh, "Erf": mathf.Erf,
		"FastExp2": mathf.FastExp2, "FastLog2": mathf.FastLog2, "FastRcp": mathf.FastRcp,
		"FastRsqrt": mathf.FastRsqrt, "FastTanh": mathf.FastTanh,
	}
	for _, name := range approximations {
		for n := range argumentCount {
			y := float64(functions[name](float32(n)+leastArgument)) * gridSteps
			if margin := 0.5 - math.Abs(y-math.Round(y)); !(margin > tolerance*gridSteps) {
				t.Errorf("%s of argument %d is %v steps, too near a tie", name, n, y)
			}
		}
	}
}
