package cpu_test

import (
	"embed"
	"errors"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// Tiles on the cpu device may be views of arrays, and share an arena. These tests hold them to being values all the same.

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// overwrite loads from, clears the arrays in to, and then stores what it has loaded.
type overwrite struct {
	from, out tile.Array[int]
	to        []tile.Array[int]
}

func (k overwrite) Grid() tile.Grid { return tile.Blocks(1) }

func (k overwrite) Run(b tile.Block) {
	x := k.from.Tiled(4).Load(0)
	for _, to := range k.to {
		b.Threads(to.Len(), func(t tile.Thread) { to.Set(0, t.ID()) })
	}
	k.out.Tiled(4).Store(x, 0)
}

func TestTileOutlastsStoresThroughAnotherArgument(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	a := gotiletest.New[int](t, dev, 6)
	pointer, err := gotile.Pointer(a)
	check(t, err)
	wrapped, err := gotile.Wrap[int](dev, pointer, []int{6}, []int{1})
	check(t, err)
	for _, to := range []tile.Array[int]{a, a.Slice(0, 4, 6), a.Step(0, -1), wrapped} {
		k := overwrite{a.Slice(0, 1, 5), gotiletest.New[int](t, dev, 4), []tile.Array[int]{gotiletest.New[int](t, dev, 1), to}}
		check(t, gotile.Write(a, []int{1, 2, 3, 4, 5, 6}), dev.Run(k))
		gotiletest.Equal(t, k.out, []int{2, 3, 4, 5})
	}
}

// lend loads x, and lets a borrow change that before it stores the tile.
type lend struct{ x, out, turn tile.Array[int] }

func (k lend) Grid() tile.Grid { return tile.Blocks(1) }

func (k lend) Run(tile.Block) {
	x := k.x.Tiled(2).Load(0)
	tile.AtomicStore(k.turn.Ptr(), 1)
	for tile.AtomicLoad(k.turn.Ptr()) != 2 {
	}
	k.out.Tiled(2).Store(x, 0)
}

type borrow struct{ lend }

func (k borrow) Run(tile.Block) {
	for tile.AtomicLoad(k.turn.Ptr()) != 1 {
	}
	k.x.Set(0, 0)
	tile.AtomicStore(k.turn.Ptr(), 2)
}

func TestTileOutlastsStoresOfAnotherLaunch(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	k := lend{gotiletest.FromSlice(t, dev, []int{1, 2}), gotiletest.New[int](t, dev, 2), gotiletest.New[int](t, dev)}
	other, err := dev.NewStream()
	check(t, err, dev.Sync(), other.Launch(borrow{k}), dev.Run(k), other.Sync())
	gotiletest.Equal(t, k.out, []int{1, 2})
}

// churn keeps a tile while it makes more than an arena holds, and then joins it with those of the other blocks.
type churn struct {
	out   tile.Array[int]
	trips int
}

func (k churn) Grid() tile.Grid { return tile.Blocks(300) }

func (k churn) Run(b tile.Block) {
	kept, count := tile.Iota(0, 64).Scale(b.ID(0)), tile.Zeros[int](512, 64)
	if b.ID(0)%100 == 0 {
		for range k.trips {
			count = count.Add(tile.Full(1))
		}
		kept = kept.Add(count.Max(0).Reshape(64))
	}
	if sum, last := tile.Join(b, 0, kept, tile.Tile[int].Add); last {
		k.out.Tiled(64).Store(sum, 0)
	}
}

func TestTileOutlastsItsArenaAndItsBlock(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	k, want := churn{gotiletest.New[int](t, dev, 64), 150}, make([]int, 64)
	for i := range want {
		want[i] = i*299*300/2 + 3*k.trips
	}
	check(t, dev.Run(k))
	gotiletest.Equal(t, k.out, want)
}

// product multiplies x by a tile of the transpose of weights.
type product struct {
	x, weights, out tile.Array[float32]
	rows            int `tile:"const"`
}

func (k product) Grid() tile.Grid { return tile.Blocks(1) }

func (k product) Run(tile.Block) {
	x, w := k.x.Tiled(k.rows, 100).Load(0, 0), k.weights.T().Tiled(100, 24).Load(0, 0)
	k.out.Tiled(k.rows, 24).Store(tile.MMA(x, w, tile.Zeros[float32](k.rows, 24)), 0, 0)
}

func TestCopiedAndViewedTilesGiveTheSameBits(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	data := make([]float32, 24*100)
	for i := range data {
		data[i] = 1 / float32(i%97+1)
	}
	a := gotiletest.FromSlice(t, dev, data, 24, 100)
	for _, rows := range []int{1, 8, 20} {
		viewed := product{a, a, gotiletest.New[float32](t, dev, rows, 23), rows}
		copied := product{a, a.Slice(0, 0, 23), gotiletest.New[float32](t, dev, rows, 23), rows} // the tile overhangs
		check(t, dev.Run(viewed), dev.Run(copied))
		if got, want := gotiletest.ToSlice(t, copied.out), gotiletest.ToSlice(t, viewed.out); !slices.Equal(got, want) || got[0] == 0 {
			t.Errorf("with %d rows: got %v, want %v", rows, got, want)
		}
	}
}
