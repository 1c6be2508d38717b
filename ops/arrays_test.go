package ops_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// form is how a test lays an array out in its allocation.
type form int

const (
	dense      form = iota
	transposed      // the last two axes are swapped
	unaligned       // a window in a larger array
	scattered       // every other element, backward
	forms
)

// fixture makes the arrays of one case.
type fixture struct {
	*testing.T
	dev    *gotile.Device
	random *rand.Rand
}

// onDevices runs test on every device, with its own random numbers.
func onDevices(t *testing.T, test func(f fixture)) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) { test(fixture{t, dev, rand.New(rand.NewPCG(1, 2))}) })
}

func (f fixture) run(name string, test func(f fixture)) {
	f.Run(name, func(t *testing.T) { test(fixture{t, f.dev, f.random}) })
}

func (f fixture) finish(err error) {
	f.Helper()
	if err := errors.Join(err, f.dev.Sync()); err != nil {
		f.Fatal(err)
	}
}

// poison fills what lies around a view: NaN if T has one.
func poison[T tile.Number]() T {
	if nan := tile.Convert[T](math.NaN()); math.IsNaN(tile.Convert[float64](nan)) {
		return nan
	}
	return tile.Convert[T](77)
}

// blank returns a view full of poison. At the end of the test, what lies around it must be unchanged.
func blank[T tile.Number](f fixture, how form, shape ...int) tile.Array[T] {
	room, last := slices.Clone(shape), len(shape)-1
	cut := func(a tile.Array[T]) tile.Array[T] { return a }
	switch {
	case how == transposed && last > 0:
		slices.Reverse(room[last-1:])
		cut = tile.Array[T].T
	case how == unaligned && last >= 0:
		room[0]++
		room[last] += 3
		cut = func(a tile.Array[T]) tile.Array[T] { return a.Slice(last, 1, 1+shape[last]).Slice(0, 0, shape[0]) }
	case how == scattered && last >= 0:
		room[last] *= 2
		cut = func(a tile.Array[T]) tile.Array[T] { return a.Step(last, -2) }
	}
	whole := gotiletest.New[T](f, f.dev, room...)
	fill := func(a tile.Array[T]) { f.finish(gotile.Write(a, slices.Repeat([]T{poison[T]()}, a.Len()))) }
	fill(whole)
	f.Cleanup(func() {
		fill(cut(whole))
		gotiletest.Equal(f, whole, slices.Repeat([]T{poison[T]()}, whole.Len()))
	})
	return cut(whole)
}

// filled returns a view that holds value(i), rounded to T, and those rounded values.
func filled[T tile.Number](f fixture, how form, value func(i int) float64, shape ...int) (tile.Array[T], []float64) {
	a := blank[T](f, how, shape...)
	data, exact := make([]T, a.Len()), make([]float64, a.Len())
	for i := range data {
		data[i] = tile.Convert[T](value(i))
		exact[i] = tile.Convert[float64](data[i])
	}
	f.finish(gotile.Write(a, data))
	return a, exact
}

func (f fixture) normal(int) float64 { return f.random.NormFloat64() }

// roundoff is the greatest relative error of one rounding to T.
func roundoff[T tile.Number]() float64 {
	u := 1.0
	for tile.Convert[float64](tile.Convert[T](1+u)) != 1 {
		u /= 2
	}
	return u
}

// tolerance allows one rounding to T, after a few in the type that ops computes in, of values up to magnitude.
func tolerance[T tile.Number](magnitude float64) gotiletest.Tolerance {
	inner := 32 * min(roundoff[T](), roundoff[float32]())
	tiniest := 1.0
	for tile.Convert[float64](tile.Convert[T](tiniest/2)) != 0 {
		tiniest /= 2
	}
	return gotiletest.Tolerance{Abs: inner*magnitude + tiniest/2, Rel: roundoff[T]() + inner}
}
