package gotile_test

import (
	"embed"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// axpy computes Y = A*Y + X, so that the order of launches shows in Y.
type axpy struct {
	X, Y tile.Array[int32]
	A    int32
	Size int `tile:"const"`
}

func (k axpy) Grid() tile.Grid { return k.Y.Tiled(k.Size).Grid() }

func (k axpy) Run(b tile.Block) {
	x, y := k.X.Tiled(k.Size), k.Y.Tiled(k.Size)
	y.Store(y.Load(b.ID(0)).Scale(k.A).Add(x.Load(b.ID(0))), b.ID(0))
}

// poke sets one element, and faults if there is none.
type poke struct {
	A     tile.Array[int32]
	Index int
	Value int32
}

func (poke) Grid() tile.Grid { return tile.Blocks(1) }

func (k poke) Run(tile.Block) { k.A.Set(k.Value, k.Index) }

// count adds 1 to a cell in each block, and faults in block Bad.
type count struct {
	Cell   tile.Array[int32]
	Blocks [3]int
	Bad    [3]int
	Faulty bool
}

func (k count) Grid() tile.Grid { return tile.Blocks(k.Blocks[:]...) }

func (k count) Run(b tile.Block) {
	if k.Faulty && k.Bad == [3]int{b.ID(0), b.ID(1), b.ID(2)} {
		panic("100% bad")
	}
	tile.AtomicAdd(k.Cell.Ptr(), 1)
}

// deal adds each card to the last element of its array.
type deal struct{ Hands []hand }

type hand struct {
	To    tile.Array[int32]
	Cards []int32
}

func (deal) Grid() tile.Grid { return tile.Blocks(1) }

func (k deal) Run(b tile.Block) {
	b.Threads(len(k.Hands), func(t tile.Thread) {
		h := k.Hands[t.ID()]
		for _, card := range h.Cards {
			*h.To.Ptr(h.To.Dim(0) - 1) += card
		}
	})
}

// spin takes time in proportion to Steps, and then adds 1 to Done.
type spin struct {
	State tile.Array[uint32]
	Done  tile.Array[int32]
	Steps int
}

func (spin) Grid() tile.Grid { return tile.Blocks(1) }

func (k spin) Run(b tile.Block) {
	b.Threads(1, func(tile.Thread) {
		x := k.State.At()
		for range k.Steps {
			x = (x ^ x>>13) * 1664525
		}
		k.State.Set(x)
		*k.Done.Ptr(0)++
	})
}

type say struct {
	N    int8
	Half tile.F16
}

func (say) Grid() tile.Grid { return tile.Blocks(1) }

func (k say) Run(tile.Block) {
	fmt.Printf("%s %d %v %5.2f %x %02d\n", "n", k.N, k.N < 0, k.Half, uint32(k.N), tile.Iota(1, 2, 2))
}

// product multiplies each pair of matrices, whose tensor maps are in a table.
type product struct {
	X, Y []tile.Array[tile.BF16]
	Out  []tile.Array[float32]
}

func (k product) Grid() tile.Grid { return tile.Blocks(len(k.Out)) }

func (k product) Run(b tile.Block) {
	x, y := k.X[b.ID(0)].Tiled(64, 64), k.Y[b.ID(0)].Tiled(64, 64)
	acc := tile.Zeros[float32](64, 64)
	for s := range x.Count(1) {
		acc = tile.MMA(x.Load(0, s), y.Load(0, s).T(), acc)
	}
	k.Out[b.ID(0)].Tiled(64, 64).Store(acc, 0, 0)
}
