package arrays_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// saw counts up to its period, again and again.
type saw struct{ period int }

func (s saw) Apply(i int) uint16 { return uint16(i % s.period) }

type nonZero struct{}

func (nonZero) Apply(v uint16) bool { return v != 0 }

// sample checks an array at its ends, around 2³¹, and at some drawn places.
func sample[T any](f fixture, a tile.Array[T], want func(i int) T) {
	f.Helper()
	const width = 20000
	for _, start := range append(tabulate(20, func(int) int { return f.IntN(a.Len() - width) }), 0, 1<<31-width/2, a.Len()-width) {
		equal(f, a.Slice(0, start, start+width), tabulate(width, func(i int) T { return want(start + i) }))
	}
}

func TestPast31Bits(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		if dev.Handle() == 0 || dev.Info().Memory < 60<<30 {
			t.Skip("it needs a GPU with 60 GiB")
		}
		const period, teeth = 1009, 1<<31/1009 + 9000
		const n = period * teeth
		f := fixture{t, rand.New(rand.NewPCG(*seed, 0)), dev}
		x, y, wide := gotiletest.New[uint16](f, dev, n), gotiletest.New[uint16](f, dev, n), gotiletest.New[uint32](f, dev, n)
		one := gotiletest.New[int](f, dev)

		f.finish(arrays.Generate(dev, x, saw{period}))
		sample(f, x, saw{period}.Apply)
		f.finish(arrays.Map2(dev, y, x, x.Step(0, -1), arrays.Add[uint16]{}))
		sample(f, y, func(int) uint16 { return period - 1 })
		f.finish(arrays.Uniform(dev, tile.Reinterpret[float32](wide), 7))
		sample(f, tile.Reinterpret[float32](wide), func(i int) float32 { return arrays.UniformAt[float32](7, i) })

		sumBefore := func(i int) int { return i/period*(period*(period-1)/2) + i%period*(i%period-1)/2 }
		f.finish(arrays.Sum(dev, one, x))
		equal(f, one, []int{sumBefore(n)})
		f.finish(arrays.CumSum(dev, wide, x, 0))
		sample(f, wide, func(i int) uint32 { return uint32(sumBefore(i + 1)) })
		counts := gotiletest.New[int](f, dev, 1)
		f.finish(arrays.Histogram(dev, counts, x, 0, period))
		equal(f, counts, []int{n})

		f.finish(arrays.Select(dev, y, one, x, nonZero{}))
		equal(f, one, []int{n - teeth})
		sample(f, y.Slice(0, 0, n-teeth), func(i int) uint16 { return uint16(1 + i%(period-1)) })
		f.finish(arrays.Unique(dev, y, one, x))
		equal(f, one, []int{n})
		sample(f, y, saw{period}.Apply)
		f.finish(arrays.ReduceByKey(dev, y, tile.Reinterpret[uint16](wide).Slice(0, 0, n), one, x, x.Step(0, -1), arrays.Add[uint16]{}))
		equal(f, one, []int{n})
		sample(f, tile.Reinterpret[uint16](wide).Slice(0, 0, n), func(i int) uint16 { return uint16(period - 1 - i%period) })

		f.finish(arrays.ArgSort(dev, wide, x, arrays.Ascending))
		sample(f, wide, func(i int) uint32 { return uint32(i%teeth*period + i/teeth) })
		f.finish(arrays.Gather(dev, y, x, wide, 0))
		sample(f, y, func(i int) uint16 { return uint16(i / teeth) })

		f.finish(arrays.ArgMax(dev, one, y))
		equal(f, one, []int{n - teeth})
		top, index := gotiletest.New[uint16](f, dev, 3), gotiletest.New[int](f, dev, 3)
		f.finish(arrays.TopK(dev, top, index, y))
		equal(f, index, []int{n - teeth, n - teeth + 1, n - teeth + 2})
		equal(f, top, []uint16{period - 1, period - 1, period - 1})
	})
}
