package gotile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

func TestCompileNeedsNoGPU(t *testing.T) {
	k := poke{A: ints(t, gotiletest.Open(t, "cpu"), 1)}
	for _, target := range []string{"sm_90a", "sm_80"} {
		if p := must(gotile.Compile(k, target)); !strings.Contains(p.PTX(), ".target "+target) || p.Explain() == "" {
			t.Errorf("got\n%s\nexplained as\n%s", p.PTX(), p.Explain())
		}
	}
	_, err := gotile.Compile(k, "sm_75")
	wantError(t, err, "sm_75", "sm_90a")
}

func TestExplainTellsRegisters(t *testing.T) {
	dev := gpu(t)
	k := poke{A: ints(t, dev, 1)}
	check(t, dev.Run(k))
	got := must(gotile.Compile(k, dev.Info().Target)).Explain()
	if !strings.Contains(got, "as the driver assembled it") || strings.Contains(got, ": 0 registers") {
		t.Errorf("no registers in\n%s", got)
	}
}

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
	b.Setenv("GOTILE_CACHE", "off")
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
