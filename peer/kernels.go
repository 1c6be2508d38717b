package peer

import (
	"embed"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed kernels.go signals.go channel.go exchange.go crew.go watch.go
var source embed.FS

func init() { gotile.Register(source) }

const perTile = 2048

// move copies From to To. They have the same number of elements, which are paired in row-major order.
type move[T any] struct{ To, From tile.Array[T] }

func (k move[T]) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.To.Len(), perTile)) }

func (k move[T]) Run(b tile.Block) {
	if k.To.Rank() == 1 && k.From.Rank() == 1 {
		k.To.Tiled(perTile).Store(k.From.Tiled(perTile).Load(b.ID(0)), b.ID(0))
		return
	}
	first := b.ID(0) * perTile
	b.Threads(min(perTile, k.To.Len()-first), func(t tile.Thread) {
		*element(k.To, first+t.ID()) = *element(k.From, first+t.ID())
	})
}

// element is the i-th of a, in row-major order.
func element[T any](a tile.Array[T], i int) *T {
	var index [tile.MaxRank]int
	for axis := a.Rank() - 1; axis > 0; axis-- {
		index[axis], i = i%a.Dim(axis), i/a.Dim(axis)
	}
	index[0] = i
	return a.Ptr(index[:a.Rank()]...)
}

// sum adds the rows of Terms and writes the result over each.
type sum[T, Acc tile.Number] struct{ Terms tile.Array[T] }

func (k sum[T, Acc]) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.Terms.Dim(1), perTile)) }

func (k sum[T, Acc]) Run(b tile.Block) {
	term := func(row int) tile.Array[T] { return k.Terms.Index(0, row) }
	total := sumOfTiles[T, Acc](b.ID(0), 0, k.Terms.Dim(0), term)
	for row := range k.Terms.Dim(0) {
		term(row).Tiled(perTile).Store(total, b.ID(0))
	}
}

// sumOfTiles adds tile i of the terms from first up to end, in that order and as Acc.
func sumOfTiles[T, Acc tile.Number](i, first, end int, term func(n int) tile.Array[T]) tile.Tile[T] {
	total := tile.As[Acc](term(first).Tiled(perTile).Load(i))
	for n := first + 1; n < end; n++ {
		total = total.Add(tile.As[Acc](term(n).Tiled(perTile).Load(i)))
	}
	return tile.As[T](total)
}
