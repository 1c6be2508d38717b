package main

import "github.com/gotile/gotile/tile"

// PrefixSum replaces each element of X with the sum up to it, in one pass.
// Each block scans a tile, and hands the running total on to the next.
type PrefixSum struct {
	X       tile.Array[int]
	Tickets tile.Array[int]  // one zero, of rank 0
	Links   tile.Array[Link] // zeros, one for each tile
}

// Link is a block's message to the next.
type Link struct{ Total, Ready int }

const tileSize = 1024

func (k PrefixSum) Grid() tile.Grid { return k.X.Tiled(tileSize).Grid() }

func (k PrefixSum) Run(b tile.Block) {
	// A block may wait only for one that has started, so tiles go by ticket, not by ID.
	i := tile.AtomicAdd(k.Tickets.Ptr(), 1)
	sums := k.X.Tiled(tileSize).Load(i).Scan(0, func(a, b int) int { return a + b })

	before := 0
	if i > 0 {
		previous := k.Links.Ptr(i - 1)
		for tile.AtomicLoad(&previous.Ready) == 0 {
		}
		before = previous.Total
	}
	link := k.Links.Ptr(i)
	link.Total = before + sums.Extract(0, tileSize-1, 1).Item()
	tile.AtomicStore(&link.Ready, 1)

	k.X.Tiled(tileSize).Store(sums.Add(tile.Full(before)), i)
}
