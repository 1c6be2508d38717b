package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestScatteredRows(t *testing.T) { scatterSuite().test(t) }

func scatterSuite() (s suite) {
	addScatteredRows[float32](&s, false)
	addScatteredRows[tile.BF16](&s, false)
	addScatteredRows[tile.F16](&s, true)
	addScatteredRows[float32](&s, true)
	return s
}

// addScatteredRows adds to rows that are aligned, that end within a vector, and that start within one. Some repeat, and some are outside.
func addScatteredRows[T tile.Number](s *suite, product bool) {
	s.add(fmt.Sprintf("scatter/%T/product=%v", *new(T), product), func(r *rig) {
		x := generate(r, func(int) tile.BF16 { return tile.Convert[tile.BF16](r.rand.IntN(3) - 1) }, 64, 64)
		rows := generate(r, func(int) int { return r.rand.IntN(44) - 2 }, 64, 1)
		for _, columns := range [][2]int{{0, 64}, {0, 61}, {1, 65}} {
			r.run(scatteredRows[T]{Product: product, X: x, Rows: rows, Out: zeros[T](r, 40, 72).Slice(1, columns[0], columns[1])})
		}
	})
}

type scatteredRows[T tile.Number] struct {
	one
	Product bool `tile:"const"`
	X       tile.Array[tile.BF16]
	Rows    tile.Array[int]
	Out     tile.Array[T]
}

func (k scatteredRows[T]) Run(tile.Block) {
	x := k.X.Tiled(64, 64).Load(0, 0)
	values := tile.As[T](x)
	if k.Product {
		values = tile.As[T](tile.MMA(x, x.T(), tile.Zeros[float32](64, 64)))
	}
	k.Out.ScatterAdd(values, k.Rows.Tiled(64, 1).Load(0, 0), tile.Iota(1, 1, 64))
}

func TestRowsAreAddedByVectors(t *testing.T) {
	t.Parallel()
	dev := gotiletest.Open(t, "cpu")
	x := gotiletest.New[tile.BF16](t, dev, 64, 64)
	for _, product := range []bool{false, true} {
		p, err := gotile.Compile(scatteredRows[tile.BF16]{Product: product, X: x, Rows: gotiletest.New[int](t, dev, 64, 1), Out: gotiletest.New[tile.BF16](t, dev, 64, 64)}, "sm_90a")
		if err != nil {
			t.Fatal(err)
		} else if !strings.Contains(p.PTX(), "add.noftz.v8.bf16") {
			t.Errorf("with product = %v, no instruction adds 16 bytes", product)
		}
	}
}
