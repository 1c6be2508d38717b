package gotile_test

import (
	"fmt"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// layers is Depth copies of a kernel of the usual size: a product, a softmax of it, and a store.
type layers struct {
	X, W, Out tile.Array[tile.BF16]
	Depth     int `tile:"const"`
}

func (layers) Grid() tile.Grid  { return tile.Blocks(1) }
func (k layers) Run(tile.Block) { k.from(0) }

func (k layers) from(layer int) {
	if layer == k.Depth {
		return
	}
	xs, ws, acc := k.X.Tiled(128, 64), k.W.Tiled(128, 64), tile.Zeros[float32](128, 128)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(layer, s), ws.Load(layer, s).T(), acc)
	}
	weights := tile.Map(acc.Sub(acc.Max(1)), mathf.Exp)
	k.Out.Tiled(128, 128).Store(tile.As[tile.BF16](weights.Div(weights.Sum(1))), layer, 0)
	k.from(layer + 1)
}

// BenchmarkCompile shows how the time from Go to PTX grows with a kernel's size.
func BenchmarkCompile(b *testing.B) {
	dev := must(gotile.Open("cpu"))
	defer dev.Close()
	array := func() tile.Array[tile.BF16] { return must(gotile.New[tile.BF16](dev, 128, 128)) }
	for _, depth := range []int{1, 10} {
		k := layers{array(), array(), array(), depth}
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			for b.Loop() {
				must(gotile.Compile(k, "sm_90a"))
			}
		})
	}
}
