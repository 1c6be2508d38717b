package main

import "github.com/gotile/gotile/tile"

// AllToAll gives each peer its element of Src, at the place of this rank.
// Peers may have any length: the kernel is compiled once.
type AllToAll struct {
	Src   tile.Array[float32]
	Peers []tile.Array[float32]
	Rank  int
}

func (k AllToAll) Grid() tile.Grid { return tile.Blocks(1) }

func (k AllToAll) Run(b tile.Block) {
	b.Threads(len(k.Peers), func(t tile.Thread) {
		k.Peers[t.ID()].Set(k.Src.At(t.ID()), k.Rank)
	})
}
