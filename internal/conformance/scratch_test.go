package conformance

import (
	"testing"

	"github.com/gotile/gotile/tile"
)

// TestScratch covers the barriers between uses of scratch.
func TestScratch(t *testing.T) { scratchSuite().test(t) }

func scratchSuite() (s suite) {
	s.add("continue_outer", func(r *rig) {
		r.takes(continuesOuter{X: random[f16](r, 3, 64, 64), Y: random[float32](r, 4, 1024), Skip: -1, Out: zeros[float32](r, 64, 64)},
			"a copy in shared memory")
	})
	return s
}

// continuesOuter has a barrier on its way out of the inner loop, which does nothing for the trips that stay.
type continuesOuter struct {
	one
	X      tile.Array[f16]
	Y, Out tile.Array[float32]
	Skip   int
}

func (k continuesOuter) Run(tile.Block) {
	acc := tile.Zeros[float32](64, 64)
outer:
	for i := range k.X.Dim(0) {
		x := square(k.X, i, 64)
		acc = tile.MMA(x, x, acc) // so that no trip skips all products
		var top float32
		for j := range k.Y.Dim(0) {
			if i+j == k.Skip {
				continue outer
			}
			top = max(top, k.Y.Tiled(1, 1024).Load(j, 0).Max(1).Item())
		}
		x = x.Scale(tile.Convert[f16](top))
		acc = tile.MMA(x, x, acc)
	}
	put2(k.Out, acc)
}
