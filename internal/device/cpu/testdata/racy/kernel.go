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
