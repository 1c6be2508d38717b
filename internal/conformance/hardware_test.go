package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

// corpus holds the cases of every suite.
func corpus() suite {
	return slices.Concat(
		atomicSuite(),
		batchSuite(),
		extentSuite(),
		factorSuite(),
		scratchSuite(),
		faultSuite(),
		joinSuite(),
		mmaSuite(),
		numberSuite(),
		pageSuite(),
		pairSuite(),
		pipelineSuite(),
		rowSuite(),
		scalarSuite(),
		scaledSuite(),
		sortSuite(), topKSuite(), scatterSuite(),
		sumsSuite(),
		threadSuite(),
		tileSuite(),
		tunedSuite(),
		viewSuite(),
		voteSuite(),
	)
}

// unspecified matches the instructions whose last bits PTX leaves to the chip, or to the order of arrival.
// Only the addition of narrow floats uses a 16-bit compare-and-swap.
var unspecified = regexp.MustCompile(`\.approx|\.full|mma|(atom|red|reduce)\..*add.*f(16|32|64)|cas\.b16`)

// TestSimMatchesHardware gives every case floats that round, so that the order of
// each sum and each fused product shows, and wants the same bits from sim and the GPU.
func TestSimMatchesHardware(t *testing.T) {
	t.Parallel()
	gpus := slices.DeleteFunc(gotiletest.Devices(), func(name string) bool { return !strings.HasPrefix(name, "cuda") })
	if len(gpus) == 0 {
		t.Skip("no GPU")
	}
	for _, c := range corpus() {
		for _, gpu := range gpus {
			t.Run(c.name+"/"+gpu, func(t *testing.T) {
				t.Parallel()
				hardware := c.on(t, gpu, exactInputs)
				target := hardware.dev.Info().Target
				if hardware.isSpecified(target) {
					hardware = c.on(t, gpu, inexactInputs)
				}
				c.on(t, "sim:"+target, hardware.inexact).compare(hardware)
			})
		}
	}
}

// isSpecified reports whether PTX fixes every bit that the kernels of the case compute.
func (r *rig) isSpecified(target string) bool {
	for _, k := range r.kernels {
		p, err := gotile.Compile(k, target)
		if err != nil {
			r.Fatal(err)
		}
		if unspecified.MatchString(p.PTX()) {
			return false
		}
	}
	return true
}
