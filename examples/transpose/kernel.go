package main

import "github.com/gotile/gotile/tile"

// Transpose computes Out = Xᵀ, for any type of element.
type Transpose[T any] struct{ X, Out tile.Array[T] }

const side = 64

func (k Transpose[T]) Grid() tile.Grid { return k.X.Tiled(side, side).Grid() }

// Run reads rows and writes rows. The compiler turns the tile round in between.
func (k Transpose[T]) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	x := k.X.Tiled(side, side).Load(i, j)
	k.Out.Tiled(side, side).Store(x.T(), j, i)
}
