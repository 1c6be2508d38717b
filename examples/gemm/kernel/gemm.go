package kernel

import "github.com/gotile/gotile/tile"

// Gemm computes Out = X·Yᵀ for X [M,K] and Y [N,K], in tiles of TM×TN×TK.
type Gemm struct {
	X, Y, Out  tile.Array[tile.BF16]
	TM, TN, TK int `tile:"const"`
}

// Grid has a block for each tile of Out.
func (k Gemm) Grid() tile.Grid { return k.Out.Tiled(k.TM, k.TN).Grid() }

// Run cuts out the rows that belong to its block. Chunk is short for a Slice like x's.
func (k Gemm) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	x := k.X.Slice(0, i*k.TM, min((i+1)*k.TM, k.X.Dim(0)))
	y := k.Y.Chunk(0, j, k.TN)
	k.Out.Tiled(k.TM, k.TN).Store(tile.As[tile.BF16](k.blockGemm(x, y)), i, j)
}

// blockGemm sees only its views. Past their edges, loads give zeros.
func (k Gemm) blockGemm(x, y tile.Array[tile.BF16]) tile.Tile[float32] {
	xs, ys := x.Tiled(k.TM, k.TK), y.Tiled(k.TN, k.TK)
	acc := tile.Zeros[float32](k.TM, k.TN)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(0, s), ys.Load(0, s).T(), acc)
	}
	return acc
}
