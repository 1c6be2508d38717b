package main

import "github.com/gotile/gotile/tile"

// Diffuse is one step of the heat equation, on a plate whose surroundings stay at Outside.
type Diffuse struct {
	In, Out       tile.Array[float32]
	Rate, Outside float32
}

const height, width = 16, 64

func (k Diffuse) Grid() tile.Grid { return k.Out.Tiled(height, width).Grid() }

func (k Diffuse) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	plate := k.In.Tiled(height, width).Pad(k.Outside)
	shifted := func(down, right int) tile.Tile[float32] { return plate.LoadAt(i*height+down, j*width+right) }

	around := shifted(-1, 0).Add(shifted(1, 0)).Add(shifted(0, -1)).Add(shifted(0, 1))
	next := tile.Map2(shifted(0, 0), around, func(here, around float32) float32 {
		return here + k.Rate*(around-4*here)
	})
	k.Out.Tiled(height, width).Store(next, i, j)
}
