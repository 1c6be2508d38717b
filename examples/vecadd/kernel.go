package main

import "github.com/gotile/gotile/tile"

// Add computes Out = X + Y.
type Add struct{ X, Y, Out tile.Array[float32] }

const tileSize = 1024

func (k Add) Grid() tile.Grid { return k.Out.Tiled(tileSize).Grid() }

// Run needs no mask for the last tile: past an array's end, loads give zeros and stores do nothing.
func (k Add) Run(b tile.Block) {
	i := b.ID(0)
	x, y := k.X.Tiled(tileSize).Load(i), k.Y.Tiled(tileSize).Load(i)
	k.Out.Tiled(tileSize).Store(x.Add(y), i)
}
