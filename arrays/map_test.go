package arrays_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// stretchable draws a shape that broadcasts to the given one.
func (f fixture) stretchable(shape []int) []int {
	shape = slices.Clone(shape[oneOf(f, 0, 0, 0, f.IntN(len(shape)+1)):])
	for axis := range shape {
		shape[axis] = oneOf(f, shape[axis], shape[axis], shape[axis], 1)
	}
	return shape
}

// These divide, and so would fault on padding.
type (
	inverse  struct{ of int32 }
	quotient struct{}
	mixed    struct{ table tile.Array[int32] }
)

func (f inverse) Apply(x int32) int32           { return f.of / x }
func (quotient) Apply(x int32, y uint8) float64 { return float64(x / int32(y)) }

func (m mixed) Apply(x int32, y affine, z bool) affine {
	if z {
		y.B = uint32(m.table.At(int(x)-1) / x)
	}
	return y
}

func TestMap(t *testing.T) {
	positive := func(f fixture) func() int32 { return func() int32 { return 1 + f.Int32N(3) } }
	expect := func(shape []int, want func(at func(from []int) int)) {
		for i := range volume(shape) {
			want(func(from []int) int { return broadcastIndex(from, shape, i) })
		}
	}
	property(t, func(f fixture) {
		shape := f.shape()
		x, want := filled(f, positive(f), shape...)
		dst := outputFor(f, x, shape)
		f.finish(arrays.Map(f.dev, dst, x, inverse{60}))
		for i, v := range want {
			want[i] = 60 / v
		}
		equal(f, dst, want)
	}, func(f fixture) {
		shape := f.shape()
		xs, ys := f.stretchable(shape), f.stretchable(shape)
		x, xData := filled(f, f.Int32, xs...)
		y, yData := filled(f, func() uint8 { return uint8(1 + f.IntN(255)) }, ys...)
		dst, want := blank[float64](f, shape...), []float64{}
		f.finish(arrays.Map2(f.dev, dst, x, y, quotient{}))
		expect(shape, func(at func([]int) int) { want = append(want, float64(xData[at(xs)]/int32(yData[at(ys)]))) })
		equal(f, dst, want)
	}, func(f fixture) {
		shape := f.shape()
		xs, zs := f.stretchable(shape), f.stretchable(shape)
		x, xData := filled(f, positive(f), xs...)
		y, yData := filled(f, f.affine, shape...)
		z, zData := filled(f, func() bool { return f.IntN(2) == 0 }, zs...)
		table, tableData := filled(f, f.Int32, 3)
		dst, want := outputFor(f, y, shape), []affine{}
		f.finish(arrays.Map3(f.dev, dst, x, y, z, mixed{table}))
		expect(shape, func(at func([]int) int) {
			v := yData[at(shape)]
			if n := xData[at(xs)]; zData[at(zs)] {
				v.B = uint32(tableData[n-1] / n)
			}
			want = append(want, v)
		})
		equal(f, dst, want)
	}, func(f fixture) {
		shape := f.shape()
		counted, even, v := blank[int16](f, shape...), blank[affine](f, shape...), f.affine()
		f.finish(arrays.Iota(f.dev, counted))
		f.finish(arrays.Fill(f.dev, even, v))
		equal(f, counted, tabulate(volume(shape), func(i int) int16 { return int16(i) }))
		equal(f, even, slices.Repeat([]affine{v}, volume(shape)))
	})
}

func tabulate[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

func TestGather(t *testing.T) {
	property(t, func(f fixture) {
		shape := f.shape()
		axis, n := f.IntN(len(shape)), 1+f.IntN(5)
		if len(shape) == 1 {
			n = 10000
		}
		from, indices := with(shape, axis, n), f.stretchable(shape)
		if volume(from) > 1<<20 {
			from = with(slices.Repeat([]int{1}, len(shape)), axis, n)
		}
		src, data := filled(f, f.affine, from...)
		index, places := filled(f, func() uint16 { return uint16(f.IntN(n)) }, indices...)
		dst, inner := blank[affine](f, shape...), volume(from[axis+1:])
		f.finish(arrays.Gather(f.dev, dst, src, index, axis))
		rest := with(from, axis, 1)
		equal(f, dst, tabulate(volume(shape), func(i int) affine {
			at := broadcastIndex(rest, shape, i)
			return data[(at/inner*n+int(places[broadcastIndex(indices, shape, i)]))*inner+at%inner]
		}))
	})
}

func checkRandom[T tile.Float](tolerance float64) func(fixture) {
	return func(f fixture) {
		shape, seed := []int{1 + f.IntN(30), 1 + f.IntN(100)}, f.Uint64()
		dst := blank[T](f, shape...)
		f.finish(arrays.Uniform(f.dev, dst, seed))
		equal(f, dst, tabulate(dst.Len(), func(i int) T { return arrays.UniformAt[T](seed, i) }))
		f.finish(arrays.Normal(f.dev, dst, seed))
		gotiletest.Near(f, dst, tabulate(dst.Len(), func(i int) T { return arrays.NormalAt[T](seed, i) }), gotiletest.Tolerance{Rel: tolerance})
	}
}

func TestRandomArrays(t *testing.T) {
	property(t, checkRandom[float32](1e-6), checkRandom[float64](1e-13), checkRandom[tile.BF16](0x1p-7))
}

// checkDistribution is Kolmogorov and Smirnov's test, at the level 0.001. It allows for steps of the given size.
func checkDistribution[T tile.Float](t *testing.T, at func(uint64, int) T, cdf func(float64) float64, step float64) []float64 {
	const n = 50000
	drawn := tabulate(n, func(i int) float64 { return tile.Convert[float64](at(*seed, i<<20)) })
	slices.Sort(drawn)
	for i, v := range drawn {
		if !(math.Abs(cdf(v)-float64(i)/n) < 1.95/math.Sqrt(n)+step) {
			t.Fatalf("%T: %v is number %d of %d", *new(T), v, i, n)
		}
	}
	return drawn
}

func checkUniform[T tile.Float](t *testing.T, step float64) {
	drawn := checkDistribution(t, arrays.UniformAt[T], func(v float64) float64 { return v }, step)
	isMultiple := func(step float64) bool {
		return !slices.ContainsFunc(drawn, func(v float64) bool { return math.Mod(v, step) != 0 })
	}
	if drawn[0] < 0 || drawn[len(drawn)-1] >= 1 || !isMultiple(step) || isMultiple(2*step) {
		t.Errorf("%T: from %v to %v, or not by steps of %v", *new(T), drawn[0], drawn[len(drawn)-1], step)
	}
}

func TestDistributions(t *testing.T) {
	checkUniform[float64](t, 0x1p-53)
	checkUniform[float32](t, 0x1p-24)
	checkUniform[tile.TF32](t, 0x1p-11)
	checkUniform[tile.F16](t, 0x1p-11)
	checkUniform[tile.BF16](t, 0x1p-8)
	checkUniform[tile.E4M3](t, 0x1p-4)
	checkUniform[tile.E5M2](t, 0x1p-3)
	normal := func(v float64) float64 { return math.Erfc(-v/math.Sqrt2) / 2 }
	checkDistribution(t, arrays.NormalAt[float32], normal, 0)
	checkDistribution(t, arrays.NormalAt[float64], normal, 0)
}
