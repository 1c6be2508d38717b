// Package racy holds a kernel for Go's tools to find fault with.
package racy

import (
	"embed"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// Count has each block add one to Total.
type Count struct {
	Total  tile.Array[int]
	Atomic bool
}

func (k Count) Grid() tile.Grid { return tile.Blocks(2) }

func (k Count) Run(b tile.Block) {
	switch {
	case b.ID(0) > 1:
		panic("not covered")
	case k.Atomic:
		tile.AtomicAdd(k.Total.Ptr(), 1)
	default:
		k.Total.Set(k.Total.At() + 1) // races
	}
}

// Square has block 0 multiply the transpose of X by X, while block 1 writes to X.
type Square struct{ X, Out tile.Array[float32] }

func (k Square) Grid() tile.Grid { return tile.Blocks(2) }

func (k Square) Run(b tile.Block) {
	if b.ID(0) == 1 {
		k.X.Tiled(16, 16).Store(tile.Zeros[float32](16, 16).Add(tile.Full[float32](1)).T(), 0, 0) // transposes
		return
	}
	x := k.X.Tiled(16, 16).Load(0, 0) // loads
	k.Out.Tiled(16, 16).Store(tile.MMA(x.T(), x, x), 0, 0)
}
