package gotile_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func TestWaitFor(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x, y := ints(t, dev, 0), ints(t, dev, 0)
		work, add := slow(t, dev, x), axpy{X: x, Y: y, A: 10, Size: 64}
		a, b := must(dev.NewStream()), must(dev.NewStream())
		check(t, dev.Run(add))
		check(t, a.Launch(work), b.WaitFor(a), b.Launch(add), dev.WaitFor(b), dev.Launch(work), a.WaitFor(dev), a.WaitFor(a), a.Launch(add))
		gotiletest.Equal(t, y, []int32{12}) // reading waits for every stream that uses y
	})
}

func TestStreamsKeepTheirFaults(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x, a, b := ints(t, dev, 0), must(dev.NewStream()), must(dev.NewStream())
		check(t, a.Launch(poke{x, 1, 0}), b.WaitFor(a), b.Launch(poke{x, 0, 3}), b.Sync(), dev.Sync())
		wantFault(t, a.Close(), "index 1")
		check(t, a.Close())
		for _, err := range []error{a.Launch(poke{A: x}), a.Sync(), a.WaitFor(b), b.WaitFor(a)} {
			wantError(t, err, "stream is closed")
		}
		wantError(t, b.WaitFor(nil), "not opened")
		gotiletest.Equal(t, x, []int32{3})
	})
}

func TestFreeWaitsForEveryStream(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x, y, s := ints(t, dev, 5), ints(t, dev, 0), must(dev.NewStream())
		add := axpy{X: x, Y: y, A: 1, Size: 64}
		check(t, dev.Run(add), s.Launch(slow(t, dev, y)), s.Launch(add), gotile.Free(x))
		for range 10 {
			ints(t, dev, -100) // would take x's place
		}
		check(t, s.Sync())
		gotiletest.Equal(t, y, []int32{11})
	})
}

func TestGraphs(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x, y, s := ints(t, dev, 0, 0), ints(t, dev, 0, 0), must(dev.NewStream())
		in, out := must(gotile.NewPinned[int32](dev, 2)), must(gotile.NewPinned[int32](dev, 2))
		cards := []int32{1, 2}
		var escaped gotile.Queue
		inner := must(dev.Capture(func(q gotile.Queue) error {
			escaped = q
			wantError(t, q.Sync(), "captured")
			wantError(t, s.WaitFor(q), "captured")
			return errors.Join(q.Launch(deal{[]hand{{x, cards}}}), q.Launch(axpy{x, y, 10, 64}), q.Launch(deal{[]hand{{y, cards[1:]}}}))
		}))
		clear(cards)
		wantError(t, escaped.Launch(poke{A: x}), "capture is over")
		g := must(dev.Capture(func(q gotile.Queue) error {
			return errors.Join(gotile.WriteAsync(q, x, in), inner.Launch(q), gotile.ReadAsync(q, out, y))
		}))
		check(t, inner.Close())
		gotiletest.Equal(t, y, []int32{0, 0})

		want := []int32{0, 0}
		for i, q := range []gotile.Queue{dev, s, dev, s} {
			copy(in.Data(), []int32{int32(i), 1})
			want[0], want[1] = 10*want[0]+int32(i), 10*want[1]+1+3+2
			if check(t, g.Launch(q), q.Sync()); !slices.Equal(out.Data(), want) {
				t.Fatalf("replay %d gave %v, want %v", i, out.Data(), want)
			}
		}
		if got := dev.Stats().Launches; got != 12 {
			t.Errorf("counted %d launches, want 12", got)
		}
		wantError(t, inner.Launch(dev), "graph is closed")
		wantError(t, g.Launch(gotiletest.Open(t, "cpu")), "another device")
		wantError(t, gotile.ReadAsync(dev, out, y.Step(0, -1)), "contiguous")
		wantError(t, gotile.ReadAsync(dev, out, y.Slice(0, 0, 1)), "2 elements")
		check(t, gotile.Free(x))
		wantError(t, g.Launch(dev), "freed")
		check(t, must(dev.Capture(func(gotile.Queue) error { return nil })).Launch(dev))
	})
}

func TestFaultsInGraphs(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		x, y := ints(t, dev, 0), ints(t, dev, 0)
		capture := func(index int) *gotile.Graph {
			return must(dev.Capture(func(q gotile.Queue) error {
				return errors.Join(q.Launch(axpy{x, y, 1, 64}), q.Launch(poke{x, index, 1}))
			}))
		}
		good, bad := capture(0), capture(5)
		check(t, good.Launch(dev), dev.Launch(poke{x, 4, 0}), bad.Launch(dev))
		wantFault(t, dev.Sync(), "index 4")
		check(t, good.Launch(dev), bad.Launch(dev), bad.Close(), dev.Launch(poke{x, 4, 0}))
		wantFault(t, dev.Sync(), "index 5")
		check(t, good.Launch(dev), dev.Sync())
	})
}

func TestWrapStream(t *testing.T) {
	wantError(t, errorOf(gotiletest.Open(t, "cpu").WrapStream(0)), "cuda")
	dev := gpu(t)
	owner, x := must(dev.NewStream()), ints(t, dev, 0)
	work, wrapped := slow(t, dev, x), must(dev.WrapStream(owner.Handle()))
	check(t, owner.Launch(work), wrapped.Launch(axpy{x, x, 9, 64}), wrapped.Launch(poke{x, 1, 0}))
	wantFault(t, wrapped.Close(), "index 1")
	check(t, owner.Launch(work), owner.Sync())
	gotiletest.Equal(t, x, []int32{11})
}
