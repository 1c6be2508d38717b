package main

import (
	_ "embed"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/examples/gemm/kernel"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func matMul[T tile.Float](size int) func(bench) row {
	return func(b bench) row {
		n := size / b.shrink
		return product(b, n, n, n, blas.NoTrans, func(c, x, y tile.Array[T]) error { return ops.MatMul(b.dev, c, x, y) })
	}
}

// layer multiplies a few rows by weights that are contiguous along K, as decoding does.
func layer[T tile.Float](m, n, k int) func(bench) row {
	return func(b bench) row {
		return product(b, m, n/b.shrink, k, blas.Trans, func(c, x, y tile.Array[T]) error { return ops.MatMul(b.dev, c, x, y.T()) })
	}
}

func gemm(size int) func(bench) row {
	return func(b bench) row {
		n := size / b.shrink
		return product(b, n, n, n, blas.Trans, func(c, x, y tile.Array[tile.BF16]) error {
			return b.dev.Launch(kernel.Gemm{X: x, Y: y, Out: c, TM: 128, TN: 256, TK: 64})
		})
	}
}

// product is x·y, or x·yᵀ. The peers have it in float32, and in the same layout.
func product[T tile.Float](b bench, m, n, k int, layout blas.Transpose, launch func(c, x, y tile.Array[T]) error) row {
	shape, down, across := []int{k, n}, n, 1
	if layout == blas.Trans {
		shape, down, across = []int{n, k}, 1, k
	}
	x, xs := input[T](b, m, k)
	y, ys := input[T](b, shape...)
	c, cs := make([]float32, m*n), must(gotile.New[T](b.dev, m, n))
	sides := []side{b.launched(func() error { return launch(cs, xs, ys) })}
	if b.python != "" {
		sides = append(sides, b.numPy(m, n, k, layout == blas.Trans))
	}
	sides = append(sides, b.timed("gonum", func() {
		gonum.Implementation{}.Sgemm(blas.NoTrans, layout, m, n, k, 1, x, k, y, shape[1], 0, c, n)
	}))
	return row{2e-9 * float64(m) * float64(n) * float64(k), "GFLOP/s", sides, func() error {
		got := must(gotile.ToSlice(cs))
		for range 4096 {
			i, j := b.random.IntN(m), b.random.IntN(n)
			var want, magnitude float64
			for s := range k {
				term := float64(x[i*k+s]) * float64(y[s*down+j*across])
				want, magnitude = want+term, magnitude+math.Abs(term)
			}
			rounding := math.Abs(tile.Convert[float64](tile.Convert[T](want)) - want)
			if err := near(i*n+j, tile.Convert[float64](got[i*n+j]), want, rounding+magnitude*1e-6); err != nil {
				return err
			}
		}
		return nil
	}}
}

//go:embed product.py
var script string

// numPy starts Python for each turn, so that its threads do not spin through those of the others.
func (b bench) numPy(m, n, k int, transposed bool) side {
	run := func() (library string, took time.Duration) {
		python := exec.Command(b.python, append([]string{"-c", script}, strings.Fields(fmt.Sprint(m, n, k, transposed))...)...)
		python.Env, python.Stderr = append(os.Environ(), fmt.Sprint("OMP_NUM_THREADS=", runtime.GOMAXPROCS(0))), os.Stderr
		output, err := python.Output()
		if err != nil {
			log.Fatalf("%s: %v\nGive -python one that has NumPy, or \"\" to do without.", b.python, err)
		}
		must(fmt.Sscan(string(output), &library, &took))
		return library, took
	}
	library, _ := run()
	return side{library, func() time.Duration {
		_, took := run()
		return took
	}}
}
