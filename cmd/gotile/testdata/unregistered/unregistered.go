package unregistered

import "github.com/gotile/gotile/tile"

type Kernel struct{} // want never calls gotile.Register

func (Kernel) Grid() tile.Grid { return tile.Blocks(1) }

func (Kernel) Run(tile.Block) {}

func Half(n int) int { return n / 2 }
