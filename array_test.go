package gotile_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

type pixel [3]byte // of a size that is no power of two

func drawView(t *rapid.T, a tile.Array[pixel]) tile.Array[pixel] {
	for range rapid.IntRange(0, 5).Draw(t, "steps") {
		if a.Rank() == 0 {
			return a.Broadcast(2)
		}
		axis := rapid.IntRange(0, a.Rank()-1).Draw(t, "axis")
		lo := rapid.IntRange(0, a.Dim(axis)/2).Draw(t, "lo")
		axes, shape := make([]int, a.Rank()), []int{2}
		for i := range axes {
			axes[i], shape = i, append(shape, a.Dim(i))
		}
		switch rapid.IntRange(0, 4).Draw(t, "view") {
		case 0:
			a = a.Slice(axis, lo, a.Dim(axis)-rapid.IntRange(0, a.Dim(axis)-lo).Draw(t, "cut"))
		case 1:
			a = a.Step(axis, rapid.SampledFrom([]int{-1, 2, -2, 3}).Draw(t, "step"))
		case 2:
			a = a.Permute(rapid.Permutation(axes).Draw(t, "axes")...)
		case 3:
			if lo < a.Dim(axis) {
				a = a.Index(axis, lo)
			}
		case 4:
			if a.Rank() < tile.MaxRank {
				a = a.Broadcast(shape...)
			}
		}
	}
	return a
}

// places returns where each element of a lies in its buffer, in row-major order.
func places(a tile.Array[pixel]) []int {
	all := []int{engine.ViewOf(a).Offset / len(pixel{})}
	for axis := range a.Rank() {
		var next []int
		for _, at := range all {
			for i := range a.Dim(axis) {
				next = append(next, at+i*a.Stride(axis))
			}
		}
		all = next
	}
	return all
}

func TestReadAndWriteAnyView(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		rapid.Check(t, func(t *rapid.T) {
			model := make([]pixel, 3*4*2*5)
			for i := range model {
				model[i] = pixel{byte(i), 1, 2}
			}
			whole := must(gotile.FromSlice(dev, model, 3, 4, 2, 5))
			part := drawView(t, whole)
			var want, fresh []pixel
			for i, at := range places(part) {
				want, fresh = append(want, model[at]), append(fresh, pixel{3, byte(i >> 8), byte(i)})
			}
			if got := must(gotile.ToSlice(part)); !slices.Equal(got, want) {
				t.Fatalf("read %v, want %v", got, want)
			}
			for i, at := range places(part) {
				model[at] = fresh[i]
			}
			if err := gotile.Write(part, fresh); err != nil {
				t.Fatal(err)
			} else if got := must(gotile.ToSlice(whole)); !slices.Equal(got, model) {
				t.Fatalf("writing left %v, want %v", got, model)
			}
		})
	})
}

func TestLargeCopies(t *testing.T) {
	data := make([]int32, 5<<20+3)
	for i := range data {
		data[i] = int32(i)
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		if got := must(gotile.ToSlice(ints(t, dev, data...).Slice(0, 1, len(data)))); !slices.Equal(got, data[1:]) {
			t.Error("the data came back changed")
		}
	})
}

func TestNewZeroesReusedMemory(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		s := must(dev.NewStream())
		for range 20 {
			a := gotiletest.New[int32](t, dev, 3)
			check(t, s.Launch(poke{a, 1, 7}))
			gotiletest.Equal(t, a, []int32{0, 7, 0})
			check(t, gotile.Write(a, []int32{1, 2, 3}), gotile.Free(a))
		}
	})
}

func TestBadArrays(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		a := ints(t, dev, 1, 2, 3)
		wantError(t, errorOf(gotile.New[int](dev, 2, -1)), "[2 -1]", "negative")
		wantError(t, errorOf(gotile.New[int](dev, 1<<32, 1<<32)), "too large")
		wantError(t, errorOf(gotile.New[int](dev, 0, math.MaxInt)), "too large")
		wantError(t, errorOf(gotile.New[int](dev, make([]int, 9)...)), "9 axes")
		wantError(t, errorOf(gotile.New[struct{ P *int }](dev, 1)), "cannot hold")
		wantError(t, errorOf(gotile.New[byte](dev, 1<<50)), "out of memory", "1125899906842624")
		wantError(t, errorOf(gotile.NewPinned[byte](dev, 1<<50)), "out of memory")
		wantError(t, errorOf(gotile.FromSlice(dev, []int{1, 2, 3}, 2, 2)), "3 elements", "[2 2]")
		wantError(t, errorOf(gotile.ToSlice(tile.Array[int]{})), "zero value")
		wantError(t, errorOf(gotile.ToSlice(a.Broadcast(1<<45, 3))), "does not fit")
		wantError(t, gotile.Read(make([]int32, 4), a), "4 elements", "[3]")
		wantError(t, gotile.Write(a, nil), "0 elements")
		wantError(t, gotile.Free(tile.Array[int]{}), "zero value")
		check(t, gotile.Free(a.Slice(0, 1, 2)))
		wantError(t, gotile.Free(a), "freed")
		wantError(t, errorOf(gotile.ToSlice(a)), "freed")
		wantError(t, errorOf(gotile.Pointer(a)), "freed")
	})
}

func TestUnreachableArraysAreFreed(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		kept := gotiletest.New[int32](t, dev, 10).Slice(0, 9, 10)
		check(t, dev.Launch(axpy{X: ints(t, dev, 4), Y: ints(t, dev, 5), Size: 64}))
		g := must(dev.Capture(func(q gotile.Queue) error { return q.Launch(poke{A: ints(t, dev, 1, 2)}) }))
		check(t, dev.Sync())
		awaitBytesInUse(t, dev, 40+8)
		check(t, g.Launch(dev), g.Close(), dev.Sync())
		awaitBytesInUse(t, dev, 40)
		gotiletest.Equal(t, kept, []int32{0})
	})
}

func TestFullMemoryIsCollected(t *testing.T) {
	dev := gpu(t)
	if !*alone {
		t.Skip("fills the GPU, so it needs -alone")
	}
	size := int(dev.Info().Memory / 5 * 2)
	for range 5 {
		check(t, errorOf(gotile.Empty[byte](dev, size)))
	}
	a, b := must(gotile.Empty[byte](dev, size)), must(gotile.Empty[byte](dev, size))
	wantError(t, errorOf(gotile.Empty[byte](dev, size)), "out of memory")
	check(t, gotile.Free(a), gotile.Free(b), dev.Run(poke{A: ints(t, dev, 1)}))
}

func TestWrapSharesMemory(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		owner := ints(t, dev, 0, 1, 2, 3, 4, 5)
		last := must(gotile.Pointer(owner.Slice(0, 5, 6)))
		odd := must(gotile.Wrap[int32](dev, last, []int{3}, []int{-2}))
		check(t, dev.Launch(poke{odd, 1, 30}))
		gotiletest.Equal(t, odd, []int32{5, 30, 1})
		check(t, gotile.Free(odd))
		gotiletest.Equal(t, owner, []int32{0, 1, 2, 30, 4, 5})

		wantError(t, errorOf(gotile.Wrap[int32](dev, nil, []int{1}, nil)), "nil")
		wantError(t, errorOf(gotile.Wrap[int32](dev, unsafe.Add(last, 1), []int{1}, nil)), "multiple of 4")
		wantError(t, errorOf(gotile.Wrap[int32](dev, last, []int{1, 1}, []int{1})), "2 strides")
		wantError(t, errorOf(gotile.Wrap[int32](dev, last, []int{9}, []int{math.MinInt})), "too far")

		onHost := make([]int32, 2)
		wrapped, err := gotile.Wrap[int32](dev, unsafe.Pointer(&onHost[0]), []int{2}, nil)
		if dev.Handle() != 0 {
			wantError(t, err, "cannot reach")
		} else if check(t, err, dev.Run(poke{wrapped, 1, 9})); onHost[1] != 9 {
			t.Errorf("got %v", onHost)
		}
	})
}

func BenchmarkHostCopy(b *testing.B) {
	const size = 256 << 20
	dev := must(gotile.Default())
	a, data, pinned := must(gotile.New[byte](dev, size)), make([]byte, size), must(gotile.NewPinned[byte](dev, size))
	for _, c := range []struct {
		name string
		copy func() error
	}{
		{"Read", func() error { return gotile.Read(data, a) }},
		{"Write", func() error { return gotile.Write(a, data) }},
		{"ReadAsync", func() error { return errors.Join(gotile.ReadAsync(dev, pinned, a), dev.Sync()) }},
		{"WriteAsync", func() error { return errors.Join(gotile.WriteAsync(dev, a, pinned), dev.Sync()) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(size)
			check(b, c.copy())
			for b.Loop() {
				check(b, c.copy())
			}
		})
	}
}
