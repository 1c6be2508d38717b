package arrays_test

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

//go:embed *_test.go
var source embed.FS

func init() { gotile.Register(source) }

var (
	seed  = flag.Uint64("seed", 1, "the seed of the drawn cases")
	cases = flag.Int("cases", 0, "how many cases of each property to draw on each device (default 24, or fewer on sim)")
)

// fixture makes the arrays of one case.
type fixture struct {
	*testing.T
	*rand.Rand
	dev *gotile.Device
}

func onDevices(t *testing.T, test func(f fixture)) {
	t.Parallel()
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) { test(fixture{t, rand.New(rand.NewPCG(*seed, 0)), dev}) })
}

// property draws cases, and gives them to the checks in turn. Each device draws others.
func property(t *testing.T, checks ...func(f fixture)) {
	onDevices(t, func(f fixture) {
		n, first := 24, 0
		if info := f.dev.Info(); f.simulated() && info.Target == "sm_80" {
			n, first = 1, 100
		} else if f.simulated() {
			n, first = 4, 200
		}
		if *cases > 0 {
			n = *cases
		}
		for i := first; i < first+n; i++ {
			f.Run(fmt.Sprint(i), func(t *testing.T) { checks[i%len(checks)](fixture{t, rand.New(rand.NewPCG(*seed, uint64(i))), f.dev}) })
		}
	})
}

func (f fixture) simulated() bool { return strings.HasPrefix(f.dev.Info().Name, "sim") }

func (f fixture) finish(err error) {
	f.Helper()
	if err := errors.Join(err, f.dev.Sync()); err != nil {
		f.Fatal(err)
	}
}

func oneOf[T any](f fixture, choices ...T) T { return choices[f.IntN(len(choices))] }

// shape draws one whose extents are mostly small, or near a power of two, and has one long axis.
func (f fixture) shape() []int {
	room := 1 << 17
	if f.simulated() {
		room = 50000
	} else if f.dev.Handle() != 0 {
		room = oneOf(f, room, 1<<22)
	}
	shape := make([]int, oneOf(f, 1, 1, 1, 2, 2, 2, 3, 4))
	for i, axis := range f.Perm(len(shape)) {
		if shape[axis] = oneOf(f, 1, 2, 3, 7, 32, 45, 300); i == len(shape)-1 {
			shape[axis] = oneOf(f, room, room-f.IntN(room/2+1), 1<<f.IntN(15)+f.IntN(3)-1)
		}
		if f.IntN(60) == 0 {
			shape[axis] = 0
		}
		shape[axis] = min(shape[axis], room)
		room /= max(shape[axis], 1)
	}
	f.Log("shape", shape)
	return shape
}

func volume(shape []int) int {
	n := 1
	for _, extent := range shape {
		n *= extent
	}
	return n
}

func with(shape []int, axis, extent int) []int {
	return slices.Concat(shape[:axis], []int{extent}, shape[axis+1:])
}

// blank returns zeros, in a view that may be permuted, a window or backward. At the end, what lies around it must still be zero.
func blank[T any](f fixture, shape ...int) tile.Array[T] {
	order, how := f.Perm(len(shape)), f.IntN(6)
	if how != 0 {
		slices.Sort(order)
	}
	room, last := make([]int, len(shape)), len(shape)-1
	for axis, from := range order {
		room[from] = shape[axis]
	}
	cut := func(a tile.Array[T]) tile.Array[T] { return a.Permute(order...) }
	switch {
	case last < 0:
	case how == 1:
		room[last] += 3
		cut = func(a tile.Array[T]) tile.Array[T] { return a.Slice(last, 1, 1+shape[last]) }
	case how == 2:
		room[last] *= 2
		cut = func(a tile.Array[T]) tile.Array[T] { return a.Step(last, -2) }
	}
	whole := gotiletest.New[T](f, f.dev, room...)
	f.Cleanup(func() {
		f.finish(gotile.Write(cut(whole), make([]T, volume(shape))))
		equal(f, whole, make([]T, whole.Len()))
		f.finish(gotile.Free(whole))
	})
	return cut(whole)
}

// equal is quick where all is well.
func equal[T any](f fixture, got tile.Array[T], want []T) {
	f.Helper()
	if !slices.Equal(bytesOf(gotiletest.ToSlice(f, got)), bytesOf(want)) {
		gotiletest.Equal(f, got, want)
	}
}

func filled[T any](f fixture, value func() T, shape ...int) (tile.Array[T], []T) {
	a, data := blank[T](f, shape...), make([]T, volume(shape))
	for i := range data {
		data[i] = value()
	}
	f.finish(gotile.Write(a, data))
	return a, data
}

// outputFor returns a or another array of its shape.
func outputFor[T any](f fixture, a tile.Array[T], shape []int) tile.Array[T] {
	return oneOf(f, a, blank[T](f, shape...))
}

// numbers returns a source of all kinds of T, or of a few that so repeat, or of one.
func numbers[T tile.Number](f fixture) func() T {
	odd := []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1)}
	kind, rarity := f.IntN(8), oneOf(f, 5, 3000, 1<<30)
	return func() T {
		switch {
		case f.IntN(rarity) == 0:
			return tile.Convert[T](oneOf(f, odd...))
		case kind == 0:
			return tile.Convert[T](1)
		case kind < 3:
			return tile.Convert[T](f.IntN(7) - 3)
		case kind < 5:
			return tile.Convert[T](f.NormFloat64() * 40)
		}
		return tile.Convert[T](int64(f.Uint64()) >> f.IntN(64))
	}
}

func small[T tile.Number](f fixture) func() T {
	return func() T { return tile.Convert[T](f.IntN(7) - 3) }
}

// groups returns the row-major indices of the elements that differ only on some axes, for each index on the others.
func groups(shape []int, axes ...int) [][]int {
	kept := slices.Clone(shape)
	for _, axis := range axes {
		kept[axis] = 1
	}
	all := make([][]int, volume(kept))
	for i := range volume(shape) {
		at := broadcastIndex(kept, shape, i)
		all[at] = append(all[at], i)
	}
	return all
}

// broadcastIndex returns where element i of an array of shape to comes from, in one of shape from.
func broadcastIndex(from, to []int, i int) (at int) {
	for back, stride := 1, 1; back <= len(from); back++ {
		extent := from[len(from)-back]
		at += i % to[len(to)-back] % extent * stride
		i, stride = i/to[len(to)-back], stride*extent
	}
	return at
}

func picked[T any](data []T, indices []int) (values []T) {
	for _, i := range indices {
		values = append(values, data[i])
	}
	return values
}

// affine is the function x → A·x + B. To compose them is an Op that does not commute.
type affine struct{ A, B uint32 }

type compose struct{}

func (compose) Apply(f, g affine) affine { return affine{f.A * g.A, f.B*g.A + g.B} }
func (compose) Identity() affine         { return affine{1, 0} }

func (f fixture) affine() affine { return affine{f.Uint32() | 1, f.Uint32()} }

func bytesOf[T any](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(*new(T))))
}
