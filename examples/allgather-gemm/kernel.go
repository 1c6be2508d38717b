package main

import "github.com/gotile/gotile/tile"

// GatherGemm computes Out[r] = Shards[r]·Wᵀ for every rank r. Each shard stays in its
// own rank's memory: the product's loads are the gather, and overlap with its arithmetic.
type GatherGemm struct {
	Shards     []tile.Array[tile.BF16] // [M, K] each
	W          tile.Array[tile.BF16]   // [N, K]
	Out        tile.Array[float32]     // [len(Shards), M, N]
	Rank       int
	TM, TN, TK int `tile:"const"`
}

func (k GatherGemm) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.Out.Dim(1), k.TM), tile.CeilDiv(k.Out.Dim(2), k.TN), len(k.Shards))
}

func (k GatherGemm) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	r := (k.Rank + b.ID(2)) % len(k.Shards) // ranks start on different shards, to spread the traffic
	x, w := k.Shards[r].Tiled(k.TM, k.TK), k.W.Tiled(k.TN, k.TK)
	acc := tile.Zeros[float32](k.TM, k.TN)
	for s := range w.Count(1) {
		acc = tile.MMA(x.Load(i, s), w.Load(j, s).T(), acc)
	}
	k.Out.Index(0, r).Tiled(k.TM, k.TN).Store(acc, i, j)
}
