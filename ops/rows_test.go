package ops_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func softmax(row []float64) []float64 {
	out, top, sum := make([]float64, len(row)), -math.MaxFloat64, 0.0
	for _, x := range row {
		top = max(top, x)
	}
	for _, x := range row {
		sum += math.Exp(x - top)
	}
	for i, x := range row {
		out[i] = math.Exp(x-top) / cmp.Or(sum, 1)
	}
	return out
}

const eps = 0x1p-10

// normalised is LayerNorm if there is a bias, and RMSNorm if not.
func normalised(row, weight, bias []float64) []float64 {
	var mean, squares float64
	for _, x := range row[:len(bias)] {
		mean += x / float64(len(row))
	}
	for _, x := range row {
		squares += (x - mean) * (x - mean)
	}
	out := make([]float64, len(row))
	copy(out, bias)
	for i, x := range row {
		out[i] += (x - mean) / math.Sqrt(squares/float64(len(row))+eps) * weight[i]
	}
	return out
}

func eachRow(x []float64, n int, f func(row []float64) []float64) (out []float64) {
	for row := range slices.Chunk(x, max(n, 1)) {
		out = append(out, f(row)...)
	}
	return out
}

// rowOps checks all three, the last in place.
func rowOps[T tile.Float](f fixture, how form, shape ...int) {
	f.run(fmt.Sprintf("%T %v %v", *new(T), how, shape), func(f fixture) {
		n := shape[len(shape)-1]
		x, xs := filled[T](f, how, f.normal, shape...)
		weight, weights := filled[T](f, how, f.normal, n)
		bias, biases := filled[T](f, how, f.normal, n)
		out := blank[T](f, dense, shape...)

		f.finish(ops.Softmax(f.dev, out, x))
		gotiletest.Near(f, out, eachRow(xs, n, softmax), tolerance[T](0))
		f.finish(ops.RMSNorm(f.dev, out, x, weight, eps))
		gotiletest.Near(f, out, eachRow(xs, n, func(row []float64) []float64 { return normalised(row, weights, nil) }), tolerance[T](0))
		f.finish(ops.LayerNorm(f.dev, x, x, weight, bias, eps))
		gotiletest.Near(f, x, eachRow(xs, n, func(row []float64) []float64 { return normalised(row, weights, biases) }), tolerance[T](1))
	})
}

func TestRows(t *testing.T) {
	onDevices(t, func(f fixture) {
		rowOps[tile.BF16](f, dense, 3, 1000)
		rowOps[tile.BF16](f, dense, 32768)
		rowOps[tile.BF16](f, dense, 100000)
		rowOps[tile.BF16](f, dense, 70, 65)
		rowOps[tile.BF16](f, dense, 2, 5119)
		rowOps[tile.BF16](f, dense, 170000)
		rowOps[float32](f, dense, 131080)
		rowOps[tile.F16](f, unaligned, 1, 33001)
		rowOps[float32](f, transposed, 2, 3, 5, 7)
		rowOps[float64](f, scattered, 3, 100)
		rowOps[tile.E4M3](f, dense, 2, 1)
		rowOps[float32](f, dense, 3, 0)
		rowOps[float32](f, dense, 0, 3)
	})
}

func TestSoftmaxOfMaskedAndHugeValues(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, n := range []int{12, 32772} {
			x, xs := filled[float32](f, dense, func(i int) float64 {
				if i < 2*n-3 { // all of one row, and all but the end of the other
					return math.Inf(-1)
				}
				return -3e38 * float64(i%2*2-1)
			}, 2, n)
			f.finish(ops.Softmax(f.dev, x, x))
			gotiletest.Near(f, x, eachRow(xs, n, softmax), tolerance[float32](0))
		}
	})
}

// Each row has a tie at its top, and the rest just below it.
func TestSoftmaxOfNarrowTypesAtEverySize(t *testing.T) {
	onDevices(t, func(f fixture) {
		const m, n = 256, 20
		x, xs := filled[tile.BF16](f, dense, func(i int) float64 {
			size := math.Ldexp(float64(1-i/n%2*2), i/n/2)
			return 1.5*size - float64(i%n/2)*math.Abs(size)/128
		}, m, n)
		f.finish(ops.Softmax(f.dev, x, x))
		gotiletest.Near(f, x, eachRow(xs, n, softmax), tolerance[tile.BF16](0))
	})
}

func TestLayerNormWithALargeMean(t *testing.T) {
	onDevices(t, func(f fixture) {
		const n, mean = 33000, 1000
		x, xs := filled[float32](f, dense, func(i int) float64 { return mean + 2*float64(i)/n + f.normal(i) }, n)
		one, ones := filled[float32](f, dense, func(int) float64 { return 1 }, n)
		f.finish(ops.LayerNorm(f.dev, x, x, one, one, eps))
		gotiletest.Near(f, x, normalised(xs, ones, ones), gotiletest.Tolerance{Abs: 4 * mean * roundoff[float32]()})
	})
}
