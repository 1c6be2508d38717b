package ops_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// product returns operands of small integers, so that every type gives the exact sums, and those sums.
func product[T tile.Number](f fixture, formA, formB form, batchA, batchB, m, n, k int) (a, b tile.Array[T], want []float64) {
	small := func(int) float64 { return float64(f.random.IntN(7) - 3) }
	a, as := filled[T](f, formA, small, batchA, m, k)
	b, bs := filled[T](f, formB, small, batchB, k, n)
	want = make([]float64, max(batchA, batchB)*m*n)
	for at := range want {
		batch, i, j := at/n/m, at/n%m, at%n
		for s := range k {
			want[at] += as[(batch%batchA*m+i)*k+s] * bs[(batch%batchB*k+s)*n+j]
		}
	}
	return a, b, want
}

func rounded[T tile.Number](values []float64) []float64 {
	for i, v := range values {
		values[i] = tile.Convert[float64](tile.Convert[T](v))
	}
	return values
}

func matMul[T, Out tile.Number](f fixture, formC, formA, formB form, m, n, k int) {
	f.run(fmt.Sprintf("%T to %T %v %v", *new(T), *new(Out), []form{formC, formA, formB}, []int{m, n, k}), func(f fixture) {
		a, b, want := product[T](f, formA, formB, 1, 1, m, n, k)
		c := blank[Out](f, formC, m, n)
		f.finish(ops.MatMul(f.dev, c, a.Index(0, 0), b.Index(0, 0)))
		gotiletest.Near(f, c, rounded[Out](want), gotiletest.Tolerance{})
	})
}

func TestMatMulOfVectors(t *testing.T) {
	onDevices(t, func(f fixture) {
		check := func(c, a, b tile.Array[float32], want []float64) {
			f.finish(ops.MatMul(f.dev, c, a, b))
			gotiletest.Near(f, c, want, gotiletest.Tolerance{})
		}
		a, b, want := product[float32](f, dense, dense, 2, 1, 5, 1, 70)
		check(blank[float32](f, dense, 2, 5), a, b.Index(0, 0).Index(1, 0), want)
		a, b, want = product[float32](f, dense, dense, 1, 2, 1, 5, 70)
		check(blank[float32](f, dense, 2, 5), a.Index(0, 0).Index(0, 0), b, want)
		a, b, want = product[float32](f, scattered, dense, 1, 1, 1, 1, 70)
		check(blank[float32](f, dense), a.Index(0, 0).Index(0, 0), b.Index(0, 0).Index(1, 0), want)
	})
}

func TestMatMulShapesAndViews(t *testing.T) {
	onDevices(t, func(f fixture) {
		bf16 := matMul[tile.BF16, tile.BF16]
		bf16(f, dense, dense, transposed, 136, 264, 136)
		bf16(f, dense, dense, transposed, 250, 520, 72) // in pairs, on sim
		bf16(f, dense, dense, dense, 72, 136, 200)
		bf16(f, transposed, transposed, transposed, 72, 72, 72)
		bf16(f, dense, transposed, dense, 140, 267, 40) // the last tiles move back to where rows start
		bf16(f, dense, dense, transposed, 5, 200, 128)
		bf16(f, unaligned, scattered, unaligned, 67, 35, 70)
		bf16(f, dense, dense, dense, 1, 1, 1)
		bf16(f, dense, dense, dense, 8, 8, 0)
		bf16(f, dense, dense, dense, 0, 8, 8)
	})
}

func TestMatMulSplitsWhatWouldLeaveTheDeviceIdle(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, size := range [][3]int{{20, 9, 20000}, {7, 100, 9001}} {
			a, b, want := product[tile.F16](f, dense, transposed, 1, 1, size[0], size[1], size[2])
			c := blank[float32](f, dense, 1, size[0], size[1])
			before := f.dev.Stats().Launches
			f.finish(ops.MatMul(f.dev, c, a, b))
			gotiletest.Near(f, c, want, gotiletest.Tolerance{})
			counts, _ := view.Grid(ops.BestMatMul(132, c.Index(0, 0), a.Index(0, 0), b.Index(0, 0)).Grid()).Counts()
			if launches := f.dev.Stats().Launches - before; launches != 1 || counts[2] == 1 {
				f.Errorf("%v takes %d launches, and %d parts on a large card; want one, with K split", size, launches, counts[2])
			}
		}
	})
}

// Each tiling gets a last tile that moves back on both axes, and a last part of K that ends early.
func TestEachTilingOfMatMul(t *testing.T) {
	onDevices(t, func(f fixture) {
		a, b, want := product[tile.BF16](f, dense, transposed, 1, 1, 261, 280, 136)
		c := blank[float32](f, dense, 261, 280)
		for i, k := range ops.EachMatMul(f.dev, c, a.Index(0, 0), b.Index(0, 0)) {
			f.run(fmt.Sprint(i), func(f fixture) {
				f.finish(ops.Copy(f.dev, c, blank[float32](f, dense, 261, 280)))
				f.finish(f.dev.Launch(k))
				gotiletest.Near(f, c, want, gotiletest.Tolerance{})
			})
		}
	})
}

// Smaller tiles would fill the last wave a little better, but threads then spend their time reading factors.
func TestALargeProductOfFloat32HasTheLargestTiles(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	matrix := func() tile.Array[float32] { return stored[float32](t, dev, byRows, 4096, 4096) }
	if counts, _ := view.Grid(ops.BestMatMul(132, matrix(), matrix(), matrix()).Grid()).Counts(); counts != [3]int{32, 32, 1} {
		t.Errorf("got %v blocks, want those of 128×128 sums", counts)
	}
}

// A hint that the compiler declines costs only speed, so no other test would notice.
func TestALargeProductSharesLoadsInPairs(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	matrix := func(s storage) tile.Array[tile.BF16] { return stored[tile.BF16](t, dev, s, 4096, 4096) }
	p, err := gotile.Compile(ops.BestMatMul(132, matrix(byRows), matrix(byRows), matrix(byColumns)), "sm_90a")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(p.PTX(), ".multicast") {
		t.Errorf("no load is multicast:\n%s", p.Explain())
	}
}

func TestOneWeightTakesFewKernels(t *testing.T) {
	const most, largestBatch = 24, 8192
	dev := gotiletest.Open(t, "cpu")
	for _, weight := range [][2]int{{4096, 4096}, {5120, 2048}, {768, 3072}, {576, 7168}, {32, 4096}} {
		n, k := weight[0], weight[1]
		c, x, w := stored[tile.BF16](t, dev, byRows, largestBatch, n), stored[tile.BF16](t, dev, byRows, largestBatch, k), stored[tile.BF16](t, dev, byColumns, k, n)
		keys := map[string]bool{}
		for batch := 1; batch <= largestBatch; batch += 1 + batch/512 {
			keys[keyOf(t, ops.BestMatMul(132, c.Slice(0, 0, batch), x.Slice(0, 0, batch), w))] = true
		}
		if len(keys) > most {
			t.Errorf("a weight of %v takes %d kernels, want at most %d", weight, len(keys), most)
		}
	}
}

func TestAGraphKeepsItsWorkspace(t *testing.T) {
	onDevices(t, func(f fixture) {
		a, b, want := product[tile.F16](f, dense, transposed, 1, 1, 20, 9, 20000)
		c := blank[float32](f, dense, 1, 20, 9)
		graph, err := f.dev.Capture(func(q gotile.Queue) error { return ops.MatMul(q, c, a, b) })
		if err != nil {
			f.Fatal(err)
		}
		runtime.GC()
		f.finish(graph.Launch(f.dev))
		gotiletest.Near(f, c, want, gotiletest.Tolerance{})
	})
}

func TestMatMulTypes(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, check := range []func(fixture, form, form, form, int, int, int){
			matMul[tile.F16, float32], matMul[tile.TF32, float32], matMul[tile.E4M3, tile.BF16], matMul[int8, int32],
			matMul[float32, float32], matMul[float64, float64], matMul[int16, int64],
		} {
			check(f, dense, dense, transposed, 66, 24, 48)
		}
	})
}

func TestMatMulSumsBytesPast32Bits(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), nil}
	const k = 40000
	row, _ := filled[uint8](f, dense, func(int) float64 { return 255 }, 1, k)
	c := blank[int64](f, dense, 1, 1)
	f.finish(ops.MatMul(f.dev, c, row, row.T()))
	gotiletest.Equal(t, c, []int64{255 * 255 * k})
}

func TestMatMulBroadcastsBatches(t *testing.T) {
	onDevices(t, func(f fixture) {
		a, b, want := product[tile.F16](f, dense, dense, 6, 3, 64, 16, 24)
		c := blank[float32](f, dense, 2, 3, 64, 16)
		f.finish(ops.MatMul(f.dev, c, a.Reshape(2, 3, 64, 24), b))
		gotiletest.Near(f, c, want, gotiletest.Tolerance{})

		a, b, want = product[tile.F16](f, dense, dense, 1, 6, 64, 16, 24)
		f.finish(ops.MatMul(f.dev, c.Reshape(6, 64, 16), a, b))
		gotiletest.Near(f, c, want, gotiletest.Tolerance{})

		// With one b, rows that lie evenly make one matrix, and others stay a batch.
		for _, form := range []form{dense, transposed} {
			a, b, want = product[tile.F16](f, form, dense, 6, 1, 64, 16, 24)
			f.finish(ops.MatMul(f.dev, c.Reshape(6, 64, 16), a, b))
			gotiletest.Near(f, c, want, gotiletest.Tolerance{})
		}
	})
}

func TestGroupedMatMul(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, sizes := range [][][3]int{nil, {{70, 136, 64}, {0, 8, 8}, {1, 8, 200}, {2200, 72, 8}}, {{3, 5, 7}, {9, 2, 0}}} {
			var cs []tile.Array[float32]
			var as, bs []tile.Array[tile.BF16]
			var wants [][]float64
			for _, size := range sizes {
				a, b, want := product[tile.BF16](f, dense, transposed, 1, 1, size[0], size[1], size[2])
				cs = append(cs, blank[float32](f, dense, size[0], size[1]))
				as, bs, wants = append(as, a.Index(0, 0)), append(bs, b.Index(0, 0)), append(wants, want)
			}
			f.finish(ops.GroupedMatMul(f.dev, cs, as, bs))
			for i, c := range cs {
				gotiletest.Near(f, c, wants[i], gotiletest.Tolerance{})
			}
		}
	})
}

// keyOf returns all that decides a kernel's code.
func keyOf(t *testing.T, k tile.Kernel) string {
	s, err := signature.Of(k)
	if err != nil {
		t.Fatal(err)
	}
	return s.String()
}
