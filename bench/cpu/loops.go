package main

import (
	"math"
	"runtime"
	"sync"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// besideLoop is a row whose peer shares the range up to n among all cores. The job reads and writes
// so many float32s, and its result is what the loop leaves in want.
func (b bench) besideLoop(floats int, out tile.Array[float32], launch func() error, n int, loop func(want []float32, lo, hi int)) row {
	want := make([]float32, out.Len())
	peer := b.timed("Go loop", func() {
		var all sync.WaitGroup
		cores := runtime.GOMAXPROCS(0)
		for i := range cores {
			all.Go(func() { loop(want, i*n/cores, (i+1)*n/cores) })
		}
		all.Wait()
	})
	return row{4e-9 * float64(floats), "GB/s", []side{b.launched(launch), peer}, func() error {
		var squares float64
		for _, v := range want {
			squares += float64(v) * float64(v)
		}
		typical := math.Sqrt(squares / float64(len(want)))
		for i, got := range must(gotile.ToSlice(out)) {
			if err := near(i, float64(got), float64(want[i]), 1e-5*(math.Abs(float64(want[i]))+typical)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func saxpyRow(style func(saxpy) tile.Kernel) func(bench) row {
	return func(b bench) row {
		n, a := 1<<24/b.shrink/b.shrink, b.random.Float32()
		x, xs := input[float32](b, n)
		y, ys := input[float32](b, n)
		out := must(gotile.New[float32](b.dev, n))
		return b.besideLoop(3*n, out, func() error { return b.dev.Launch(style(saxpy{a, xs, ys, out})) }, n, func(want []float32, lo, hi int) {
			x, y, want := x[lo:hi], y[lo:hi], want[lo:hi]
			for i := range want {
				want[i] = a*x[i] + y[i]
			}
		})
	}
}

func softmaxRow(library bool) func(bench) row {
	return func(b bench) row {
		rows := 4096 / b.shrink
		x, xs := input[float32](b, rows, width)
		out := must(gotile.New[float32](b.dev, rows, width))
		launch := func() error { return b.dev.Launch(softmax{xs, out}) }
		if library {
			launch = func() error { return ops.Softmax(b.dev, out, xs) }
		}
		return b.besideLoop(2*len(x), out, launch, rows, func(want []float32, lo, hi int) {
			for i := lo; i < hi; i++ {
				x, want := x[i*width:][:width], want[i*width:][:width]
				top, sum := x[0], float32(0)
				for _, v := range x {
					if v > top {
						top = v
					}
				}
				for j, v := range x {
					want[j] = float32(math.Exp(float64(v - top)))
					sum += want[j]
				}
				for j := range want {
					want[j] *= 1 / sum
				}
			}
		})
	}
}

func rmsNormRow(library bool) func(bench) row {
	return func(b bench) row {
		rows := 4096 / b.shrink
		x, xs := input[float32](b, rows, width)
		weight, weights := input[float32](b, width)
		out := must(gotile.New[float32](b.dev, rows, width))
		launch := func() error { return b.dev.Launch(rmsNorm{xs, weights, out}) }
		if library {
			launch = func() error { return ops.RMSNorm(b.dev, out, xs, weights, epsilon) }
		}
		return b.besideLoop(2*len(x), out, launch, rows, func(want []float32, lo, hi int) {
			for i := lo; i < hi; i++ {
				x, want, weight := x[i*width:][:width], want[i*width:][:width], weight[:width]
				var squares float32
				for _, v := range x {
					squares += v * v
				}
				factor := float32(1 / math.Sqrt(float64(squares/width+epsilon)))
				for j, v := range x {
					want[j] = v * factor * weight[j]
				}
			}
		})
	}
}

func blurRow(b bench) row {
	rows, columns := 3000/b.shrink, 4000/b.shrink
	image, in := input[float32](b, rows, columns)
	k := blur{in: in, out: must(gotile.New[float32](b.dev, rows, columns))}
	for i := range 25 {
		k.weights[i/5][i%5] = b.random.Float32()
	}
	// Tap by tap along a row, which is quicker than pixel by pixel.
	return b.besideLoop(2*len(image), k.out, func() error { return b.dev.Launch(k) }, rows, func(want []float32, lo, hi int) {
		for y := lo; y < hi; y++ {
			sums := want[y*columns:][:columns]
			clear(sums)
			for i := max(0, 2-y); i < min(5, rows+2-y); i++ {
				for j, weight := range k.weights[i] {
					from := image[(y+i-2)*columns:][max(0, j-2):min(columns, columns+j-2)]
					to := sums[max(0, 2-j):][:len(from)]
					for x, v := range from {
						to[x] += v * weight
					}
				}
			}
		}
	})
}

func blockSumRow(b bench) row {
	blocks := 1024 / b.shrink
	x, xs := input[float32](b, blocks*threads)
	sums := must(gotile.New[float32](b.dev, blocks))
	return b.besideLoop(len(x), sums, func() error { return b.dev.Launch(blockSum{xs, sums}) }, blocks, func(want []float32, lo, hi int) {
		for i := lo; i < hi; i++ {
			var sum float32
			for _, v := range x[i*threads:][:threads] {
				sum += v
			}
			want[i] = sum
		}
	})
}
