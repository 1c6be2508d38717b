// Package probes has a kernel for each way in which Python gives arguments, or gets an error.
package probes

import (
	"embed"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

type single struct{}

func (single) Grid() tile.Grid { return tile.Blocks(1) }

// Axpy computes Out = A*X + Y. Its comment holds """ and \x, which stay text.
//
// It has a second paragraph.
//
//torch:writes Out
type Axpy struct {
	Out, X, Y tile.Array[float32]
	A         float32
	Width     int `tile:"const"`
}

func (k Axpy) Grid() tile.Grid { return k.Out.Tiled(k.Width).Grid() }

func (k Axpy) Run(b tile.Block) {
	x := k.X.Tiled(k.Width).Load(b.ID(0)) // line of Axpy
	y := k.Y.Tiled(k.Width).Load(b.ID(0))
	k.Out.Tiled(k.Width).Store(x.Scale(k.A).Add(y), b.ID(0))
}

// Copy copies a view of any rank, in one thread.
type Copy[T any] struct {
	single
	Dst, Src tile.Array[T]
}

func (k Copy[T]) Run(tile.Block) {
	for flat := range k.Src.Len() {
		var at tile.Coord
		for axis := range k.Src.Rank() {
			at[axis], flat = flat%k.Src.Dim(axis), flat/k.Src.Dim(axis)
		}
		k.Dst.Set(k.Src.At(at[:k.Src.Rank()]...), at[:k.Src.Rank()]...)
	}
}

// CopyWords is an instance that no dtype selects by itself.
type CopyWords = Copy[uint32]

// Put has a number of its tensor's type.
type Put[T int8 | float32] struct {
	single
	Value T
	Out   tile.Array[T]
}

func (k Put[T]) Run(tile.Block) { k.Out.Set(k.Value) }

type Peek struct {
	single
	X tile.Array[float32]
	I int
}

func (k Peek) Run(tile.Block) {
	k.X.Set(k.X.At(k.I), 0) // line of Peek
}

type Say struct {
	single
	Count int
}

func (k Say) Run(tile.Block) { fmt.Printf("count %d\n", k.Count) }

type term struct {
	X      tile.Array[float32]
	Weight float32
}

type embedded struct{ Byte uint8 }

// Fields writes out what it was given.
type Fields struct {
	single
	embedded
	Out    tile.Array[float64]
	Flag   bool
	Big    uint64
	Half   tile.BF16
	lambda float64
	Pair   [2]int16
	Terms  []term
	Mode   string        `tile:"const"`
	Layout layout.Layout `tile:"const"`
}

func (k *Fields) Run(tile.Block) {
	var flag, mode, sum float64
	if k.Flag {
		flag = 1
	}
	if k.Mode == "é" {
		mode = 1
	}
	for _, t := range k.Terms {
		sum += float64(t.Weight * t.X.At(0))
	}
	for i, v := range [...]float64{
		float64(k.Byte), flag, float64(k.Big >> 60), float64(k.Half.Float32()), k.lambda,
		float64(k.Pair[1]), sum, mode, float64(k.Layout.Size()),
	} {
		k.Out.Set(v, i)
	}
}

// Total adds up X in blocks that join.
type Total struct{ Out, X tile.Array[float32] }

func (k Total) Grid() tile.Grid { return k.X.Tiled(256).Grid() }

func (k Total) Run(b tile.Block) {
	if sum, last := tile.Join(b, 0, k.X.Tiled(256).Load(b.ID(0)).Sum(0), tile.Tile[float32].Add); last {
		k.Out.Tiled(1).Store(sum, 0)
	}
}

type Idle struct{ Blocks int }

func (k Idle) Grid() tile.Grid { return tile.Blocks(k.Blocks) }

func (Idle) Run(tile.Block) {}

// Await sets Done once Flag is set, or after some ten seconds on a GPU.
type Await struct {
	single
	Flag, Done tile.Array[int32]
}

func (k Await) Run(tile.Block) {
	for left := 1 << 24; left != 0 && tile.AtomicLoad(k.Flag.Ptr(0)) == 0; left-- {
	}
	k.Done.Set(1, 0)
}

// Spin never ends.
type Spin struct {
	single
	X tile.Array[int32]
}

func (k Spin) Run(tile.Block) {
	for k.X.At(1) == 0 {
		k.X.Set(k.X.At(0)+1, 0)
	}
}

// Gather sums each term, times its weight, into the last element of every output.
type Gather struct {
	single
	Terms []term
	Outs  []tile.Array[float32]
}

func (k Gather) Run(tile.Block) {
	for _, t := range k.Terms {
		for _, out := range k.Outs {
			*out.Ptr(out.Len() - 1) += t.Weight * t.X.At(0)
		}
	}
}
