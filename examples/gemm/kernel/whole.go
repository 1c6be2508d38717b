package kernel

import "github.com/gotile/gotile/tile"

// Whole is Gemm written on whole arrays. Views cost nothing: the two have the same main loop.
type Whole Gemm

// Grid is Gemm's.
func (k Whole) Grid() tile.Grid { return Gemm(k).Grid() }

// Run computes one tile of Out.
func (k Whole) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	xs, ys := k.X.Tiled(k.TM, k.TK), k.Y.Tiled(k.TN, k.TK)
	acc := tile.Zeros[float32](k.TM, k.TN)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(i, s), ys.Load(j, s).T(), acc)
	}
	k.Out.Tiled(k.TM, k.TN).Store(tile.As[tile.BF16](acc), i, j)
}
