package ops_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func inner(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// normDerivatives is LayerNorm's if centre is set, and RMSNorm's if not.
func normDerivatives(dOut, x, weight []float64, centre bool) (dx, dWeight, dBias []float64) {
	n := len(weight)
	dWeight, dBias = make([]float64, n), make([]float64, n)
	ones, bias := slices.Repeat([]float64{1}, n), []float64(nil)
	if centre {
		bias = make([]float64, n)
	}
	for at := 0; at < len(x); at += n {
		row, dy, g := x[at:at+n], dOut[at:at+n], make([]float64, n)
		normal := normalised(row, ones, bias)
		for i := range g {
			g[i], dWeight[i], dBias[i] = dy[i]*weight[i], dWeight[i]+dy[i]*normal[i], dBias[i]+dy[i]
		}
		mean, level, slope, variance := inner(row[:len(bias)], ones)/float64(n), inner(g[:len(bias)], ones)/float64(n), inner(g, normal)/float64(n), eps
		for _, v := range row {
			variance += (v - mean) * (v - mean) / float64(n)
		}
		for i := range g {
			dx = append(dx, (g[i]-level-normal[i]*slope)/math.Sqrt(variance))
		}
	}
	return dx, dWeight, dBias
}

// rowGradients checks all three, the last in place.
func rowGradients[T tile.Float](f fixture, how form, shape ...int) {
	f.run(fmt.Sprintf("%T %v %v", *new(T), how, shape), func(f fixture) {
		n := shape[len(shape)-1]
		x, xs := filled[T](f, how, f.normal, shape...)
		dOut, dOuts := filled[T](f, how, f.normal, shape...)
		weight, weights := filled[T](f, how, f.normal, n)
		dx, dWeight, dBias := blank[T](f, dense, shape...), blank[T](f, how, n), blank[T](f, dense, n)
		ofRows, ofColumns := tolerance[T](4), tolerance[T](1+math.Sqrt(float64(len(xs)/max(n, 1))))

		softmaxes := eachRow(xs, n, softmax)
		y, ys := filled[T](f, how, func(i int) float64 { return softmaxes[i] }, shape...)
		var want []float64
		for at := 0; at < len(ys); at += n {
			sum := inner(ys[at:at+n], dOuts[at:])
			for i := at; i < at+n; i++ {
				want = append(want, ys[i]*(dOuts[i]-sum))
			}
		}
		f.finish(ops.SoftmaxBackward(f.dev, dx, dOut, y))
		gotiletest.Near(f, dx, want, tolerance[T](4/float64(max(n, 1))))

		want, wantWeight, _ := normDerivatives(dOuts, xs, weights, false)
		f.finish(ops.RMSNormBackward(f.dev, dx, dWeight, dOut, x, weight, eps))
		gotiletest.Near(f, dx, want, ofRows)
		gotiletest.Near(f, dWeight, wantWeight, ofColumns)

		want, wantWeight, wantBias := normDerivatives(dOuts, xs, weights, true)
		f.finish(ops.LayerNormBackward(f.dev, dOut, dWeight, dBias, dOut, x, weight, eps))
		gotiletest.Near(f, dOut, want, ofRows)
		gotiletest.Near(f, dWeight, wantWeight, ofColumns)
		gotiletest.Near(f, dBias, wantBias, ofColumns)
	})
}

func TestRowGradients(t *testing.T) {
	onDevices(t, func(f fixture) {
		rowGradients[tile.BF16](f, dense, 41, 1000)
		rowGradients[tile.BF16](f, dense, 2, 20000)
		rowGradients[tile.BF16](f, dense, 19, 7200)
		rowGradients[tile.F16](f, unaligned, 11, 2501)
		rowGradients[float32](f, transposed, 2, 3, 5, 7)
		rowGradients[float32](f, dense, 3, 0)
		rowGradients[float32](f, dense, 0, 7)
		if !strings.HasPrefix(f.dev.Info().Name, "sim") {
			rowGradients[float64](f, scattered, 3, 100)
			rowGradients[float32](f, dense, 3, 300001)
			for range 6 {
				n := int(math.Exp2(2 + 16*f.random.Float64()))
				rowGradients[tile.BF16](f, form(f.random.IntN(int(forms))), 1+f.random.IntN(1<<19/n), n)
			}
		}
	})
}

func TestWeightGradientsAreTheSameEachTime(t *testing.T) {
	onDevices(t, func(f fixture) {
		x, _ := filled[float32](f, dense, f.normal, 4000, 7)
		dx, first := blank[float32](f, dense, 4000, 7), blank[float32](f, dense, 7)
		f.finish(ops.RMSNormBackward(f.dev, dx, first, x, x, x.Index(0, 0), eps))
		for range 3 {
			again := blank[float32](f, dense, 7)
			f.finish(ops.RMSNormBackward(f.dev, dx, again, x, x, x.Index(0, 0), eps))
			gotiletest.Equal(f, again, gotiletest.ToSlice(f, first))
		}
	})
}

// Each kind of row lies among ordinary ones, and dx is compared in the row's own unit.
func TestNormGradientsOfExtremeRows(t *testing.T) {
	onDevices(t, func(f fixture) {
		kinds := []struct{ mean, spread float64 }{{0, 1}, {1e5, 1}, {3, 1}, {0, 1e30}, {1e30, 1e27}, {0, 1e-30}, {2501 * 7 << 14, 0}, {0, 0}}
		for _, n := range []int{7, 2501} {
			x, xs := filled[float32](f, dense, func(i int) float64 { return kinds[i/n].mean + kinds[i/n].spread*f.normal(i) }, len(kinds), n)
			dOut, dOuts := filled[float32](f, dense, f.normal, len(kinds), n)
			weight, weights := filled[float32](f, dense, f.normal, n)
			dx, dWeight := blank[float32](f, dense, len(kinds), n), blank[float32](f, dense, n)
			compare := func(centre bool) {
				want, wantWeight, _ := normDerivatives(dOuts, xs, weights, centre)
				for i := range kinds {
					row := want[i*n:][:n]
					gotiletest.Near(f, dx.Index(0, i), row, tolerance[float32](max(slices.Max(row), -slices.Min(row))))
				}
				gotiletest.Near(f, dWeight, wantWeight, tolerance[float32](4))
			}
			f.finish(ops.RMSNormBackward(f.dev, dx, dWeight, dOut, x, weight, eps))
			compare(false)
			f.finish(ops.LayerNormBackward(f.dev, dx, dWeight, blank[float32](f, dense, n), dOut, x, weight, eps))
			compare(true)
		}
	})
}

const ignore = -100

// crossEntropy checks the losses alone, and then with their gradient in place. The second row is ignored, and holds NaN.
func crossEntropy[T tile.Float, I int32 | int64](f fixture, how form, m, n int) {
	f.run(fmt.Sprintf("%T %v %dx%d", *new(T), how, m, n), func(f fixture) {
		logits, xs := filled[T](f, how, func(i int) float64 {
			if i/n == 1 {
				return math.NaN()
			}
			return 50 + 4*f.normal(i)
		}, m, n)
		targets, ts := filled[I](f, how, func(i int) float64 { return float64([]int{n - 1, ignore, f.random.IntN(n)}[min(i, 2)]) }, m)
		dLoss, dLosses := filled[float32](f, how, f.normal, m)
		wantLoss, want := make([]float64, m), make([]float64, m*n)
		for i, t := range ts {
			if t != ignore {
				p := softmax(xs[i*n:][:n])
				wantLoss[i] = -math.Log(p[int(t)])
				p[int(t)]--
				for j := range p {
					want[i*n+j] = p[j] * dLosses[i]
				}
			}
		}
		loss := blank[float32](f, how, m)
		f.finish(ops.CrossEntropy(f.dev, loss, tile.Array[T]{}, tile.Array[float32]{}, logits, targets, ignore))
		gotiletest.Near(f, loss, wantLoss, tolerance[float32](1))
		loss = blank[float32](f, dense, m)
		f.finish(ops.CrossEntropy(f.dev, loss, logits, dLoss, logits, targets, ignore))
		gotiletest.Near(f, loss, wantLoss, tolerance[float32](1))
		gotiletest.Near(f, logits, want, tolerance[T](1))
	})
}

func TestCrossEntropy(t *testing.T) {
	onDevices(t, func(f fixture) {
		crossEntropy[tile.BF16, int64](f, dense, 3, 50257)
		crossEntropy[float32, int32](f, transposed, 70, 10)
		crossEntropy[float32, int32](f, dense, 0, 10)
		if !strings.HasPrefix(f.dev.Info().Name, "sim") {
			crossEntropy[float32, int32](f, unaligned, 3, 300001)
			crossEntropy[float64, int32](f, scattered, 9, 1)
			for range 6 {
				n := int(math.Exp2(2 + 16*f.random.Float64()))
				crossEntropy[tile.BF16, int64](f, form(f.random.IntN(int(forms))), 1+f.random.IntN(1<<19/n), n)
			}
		}
	})
}

func TestABadTargetIsAFault(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, bad := range []int64{-1, 10, 1 << 32} {
			loss, logits := gotiletest.New[float32](f, f.dev, 2), gotiletest.New[float32](f, f.dev, 2, 10)
			targets := gotiletest.FromSlice(f, f.dev, []int64{3, bad})
			err := errors.Join(ops.CrossEntropy(f.dev, loss, tile.Array[float32]{}, tile.Array[float32]{}, logits, targets, ignore), f.dev.Sync())
			if fault, ok := errors.AsType[*gotile.Fault](err); !ok || !strings.Contains(fault.Message, "neither a class") {
				f.Errorf("target %d: %v", bad, err)
			}
		}
	})
}

// Eight rows of an odd length start at every place in a vector. Each has its greatest element, and its target, in another piece.
func TestPeeledRows(t *testing.T) {
	onDevices(t, func(f fixture) {
		rowGradients[tile.BF16](f, dense, 8, 4609)
		crossEntropy[tile.BF16, int32](f, dense, 9, 4611)
		crossEntropy[float32, int64](f, dense, 4, 5119)
		crossEntropy[tile.BF16, int64](f, dense, 5, 70001) // on a cluster
		const m, n = 9, 5117
		places := []int{0, n - 1, 1, n - 2, 6, n - 7, 7, n - 8, n / 2}
		x, xs := filled[tile.F16](f, dense, func(i int) float64 {
			if i%n == places[i/n] {
				return 9
			}
			return f.normal(i)
		}, m, n)
		targets, _ := filled[int32](f, dense, func(i int) float64 { return float64(places[i]) }, m)
		ones, _ := filled[float32](f, dense, func(int) float64 { return 1 }, m)
		slopes, want := blank[tile.F16](f, dense, m, n), eachRow(xs, n, softmax)
		f.finish(errors.Join(ops.CrossEntropy(f.dev, blank[float32](f, dense, m), slopes, ones, x, targets, ignore), ops.Softmax(f.dev, x, x)))
		gotiletest.Near(f, x, want, tolerance[tile.F16](0))
		for i, place := range places {
			want[i*n+place]--
		}
		gotiletest.Near(f, slopes, want, tolerance[tile.F16](0))
	})
}
