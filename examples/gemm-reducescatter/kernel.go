package main

import "github.com/gotile/gotile/tile"

// GemmScatter sums X·Wᵀ over all ranks, and leaves the r-th run of M rows in Outs[r].
//
// A block stores its tile straight into the memory of the rank that owns those rows, while others still multiply.
// The block that brings a tile's last part adds them all, in the order of the ranks. So no block waits, and the bits are the
// same on every run. A rank takes its own rows last, so that it is usually the one that adds them, from its own memory.
type GemmScatter struct {
	X, W       tile.Array[tile.BF16]   // [ranks, M, K] and [N, K]: this rank's run of K
	Parts      []tile.Array[tile.BF16] // by owner: [ranks, M, N]
	Arrived    []tile.Array[int]       // by owner: how many parts of each tile have ever come
	Outs       []tile.Array[tile.BF16] // by owner: [M, N]
	Rank       int
	TM, TN, TK int `tile:"const"`
}

func (k GemmScatter) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.X.Dim(1), k.TM), tile.CeilDiv(k.W.Dim(0), k.TN), len(k.Outs))
}

func (k GemmScatter) Run(b tile.Block) {
	i, j, ranks := b.ID(0), b.ID(1), len(k.Outs)
	owner := (k.Rank + 1 + b.ID(2)) % ranks
	x, w := k.X.Index(0, owner).Tiled(k.TM, k.TK), k.W.Tiled(k.TN, k.TK)
	acc := tile.Zeros[float32](k.TM, k.TN)
	for s := range w.Count(1) {
		acc = tile.MMA(x.Load(i, s), w.Load(j, s).T(), acc)
	}
	part := func(rank int) tile.Tiled[tile.BF16] { return k.Parts[owner].Index(0, rank).Tiled(k.TM, k.TN) }
	part(k.Rank).Store(tile.As[tile.BF16](acc), i, j)
	if earlier := tile.AtomicAdd(k.Arrived[owner].Ptr(i, j), 1, tile.System); (earlier+1)%ranks != 0 {
		return
	}
	total := tile.Zeros[float32](k.TM, k.TN)
	for rank := range ranks {
		total = total.Add(tile.As[float32](part(rank).Load(i, j)))
	}
	k.Outs[owner].Tiled(k.TM, k.TN).Store(tile.As[tile.BF16](total), i, j)
}
