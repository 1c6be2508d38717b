package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// TestBatches covers MMA with batch axes, and other tiles that hold several matrices or much shared memory.
func TestBatches(t *testing.T) { batchSuite().test(t) }

func batchSuite() (s suite) {
	addBatch[f16, float32](&s, batchShape{2, 2, [2]int{2, 2}, [2]int{2, 2}, 64, 16, 32})
	addBatch[bf16, float32](&s, batchShape{2, 4, [2]int{2, 4}, [2]int{1, 1}, 16, 24, 16}) // one product
	addBatch[f16, float32](&s, batchShape{3, 2, [2]int{1, 2}, [2]int{3, 1}, 24, 8, 16})
	addBatch[float32, float32](&s, batchShape{5, 60, [2]int{5, 60}, [2]int{5, 60}, 3, 4, 3}) // by elements
	addBatch[int8, int32](&s, batchShape{1, 6, [2]int{1, 1}, [2]int{1, 6}, 2, 5, 7})
	s.add("scanned decays", func(r *rig) {
		r.takes(decayed{X: random[int8](r, 192, 64), Steps: generate(r, func(i int) int32 { return int32(i * 7 % 5) }, 192), Out: random[int32](r, 64, 64)})
	})
	s.add("roomy", func(r *rig) {
		r.run(roomy{Rows: 96, X: random[f16](r, 64, 64), Skewed: random[int16](r, 64, 61), Out: random[float32](r, 64, 64), Copy: random[int16](r, 64, 61)})
	})
	return s
}

// batchShape has two batch axes: those of the sums, and of each factor.
type batchShape struct {
	i, j    int
	a, b    [2]int
	m, n, k int
}

func addBatch[T, Acc tile.Number](s *suite, c batchShape) {
	s.add(fmt.Sprintf("%T %v", *new(T), c), func(r *rig) {
		const trips = 2
		k := batchProduct[T, Acc]{S: c, A: random[T](r, c.a[0], c.a[1], c.m, trips*c.k), B: random[T](r, c.b[0], c.b[1], trips*c.k, c.n), Out: zeros[Acc](r, c.i, c.j, c.m, c.n)}
		if r.run(k); r.inexact {
			return
		}
		a, b := gotiletest.ToSlice(r, k.A), gotiletest.ToSlice(r, k.B)
		wantEach(r, k.Out, func(at int) Acc {
			i, j, row, column, sum := at/c.n/c.m/c.j, at/c.n/c.m%c.j, at/c.n%c.m, at%c.n, 0.0
			for s := range trips * c.k {
				x, y := a[((i%c.a[0]*c.a[1]+j%c.a[1])*c.m+row)*trips*c.k+s], b[((i%c.b[0]*c.b[1]+j%c.b[1])*trips*c.k+s)*c.n+column]
				sum += tile.Convert[float64](x) * tile.Convert[float64](y)
			}
			return tile.Convert[Acc](sum)
		})
	})
}

type batchProduct[T, Acc tile.Number] struct {
	one
	S    batchShape `tile:"const"`
	A, B tile.Array[T]
	Out  tile.Array[Acc]
}

func (k batchProduct[T, Acc]) Run(tile.Block) {
	s := k.S
	sums := tile.Zeros[Acc](s.i, s.j, s.m, s.n)
	for i := range k.A.Dim(3) / s.k {
		b := k.B.Tiled(s.b[0], s.b[1], s.k, s.n).Load(0, 0, i, 0)
		if s.b[0] == 1 {
			b = b.Reshape(s.b[1], s.k, s.n)
		}
		sums = tile.MMA(k.A.Tiled(s.a[0], s.a[1], s.m, s.k).Load(0, 0, 0, i), b, sums)
	}
	k.Out.Tiled(s.i, s.j, s.m, s.n).Store(sums, 0, 0, 0, 0)
}

// decayed wants a short scan along both the rows and the columns of its sums.
type decayed struct {
	one
	X          tile.Array[int8]
	Steps, Out tile.Array[int32]
}

func (k decayed) Run(tile.Block) {
	sums := tile.Zeros[int32](64, 64)
	for i := range k.X.Dim(0) / 64 {
		x, decay := k.X.Tiled(64, 64).Load(i, 0), k.Steps.Tiled(64).Load(i).Scan(0, func(x, y int32) int32 { return x + y })
		sums = sums.Add(tile.MMA(x, x.T(), tile.Zeros[int32](64, 64)).Mul(decay.Reshape(64, 1).Sub(decay)))
	}
	k.Out.Tiled(64, 64).Store(sums, 0, 0)
}

// roomy has a Shared array of Rows KiB, and beside it all that needs scratch.
type roomy struct {
	one
	Rows         int `tile:"const"`
	X            tile.Array[f16]
	Skewed, Copy tile.Array[int16]
	Out          tile.Array[float32]
}

func (k roomy) Run(b tile.Block) {
	room := tile.Shared[float32](b, 4*k.Rows, 64)
	x := k.X.Tiled(64, 64).Load(0, 0)
	room.Tiled(64, 64).StoreAt(tile.MMA(x, x, tile.Zeros[float32](64, 64)).T(), 4*k.Rows-64, 0)
	k.Copy.Tiled(64, 64).Store(k.Skewed.Tiled(64, 64).Load(0, 0), 0, 0)
	last := room.Tiled(64, 64).LoadAt(4*k.Rows-65, 0)
	k.Out.Tiled(64, 64).Store(last.Sub(last.Max(0)), 0, 0)
}

func TestSharedUpToTheTargetsLimit(t *testing.T) {
	t.Parallel()
	run := func(device string, rows int) (r *rig, err error) {
		return testCase{run: func(r *rig) {
			err = r.dev.Run(roomy{Rows: rows, X: random[f16](r, 64, 64), Skewed: random[int16](r, 64, 61), Out: random[float32](r, 64, 64), Copy: random[int16](r, 64, 61)})
		}}.on(t, device, exactInputs), err
	}
	for _, device := range gotiletest.Devices() {
		limit := 224
		if info := gotiletest.Open(t, device).Info(); info.Target != "" {
			limit = info.SharedBytes>>10 - 3
		}
		want, _ := run("cpu", limit)
		if got, err := run(device, limit); err != nil {
			t.Errorf("%s: %v", device, err)
		} else {
			got.compare(want)
		}
		_, err := run(device, limit+1)
		if _, refused := errors.AsType[*gotile.CompileError](err); !refused || !strings.Contains(err.Error(), fmt.Sprint("limit of ", limit<<10)) {
			t.Errorf("%s: got %v past the limit", device, err)
		}
	}
}
