package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/tile"
)

type K279 struct {
	kit.Launch
	Sums         tile.Array[int]
	InBF16D      tile.Array[tile.BF16]
	FlatBF16     tile.Array[tile.BF16]
	N2           int `tile:"const"`
	InBF16C      tile.Array[tile.BF16]
	OutInt321A   tile.Array[int32]
	OutFloat323A tile.Array[float32]
	OutFloat323B tile.Array[float32]
}

func (k *K279) Make(m kit.Memory) {
	k.Blocks = [3]int{9, 2, 1}
	k.Sums = kit.Random[int](m, 0, 18)
	k.InBF16D = kit.Random[tile.BF16](m, 69, 64, 64).T()
	k.FlatBF16 = kit.Random[tile.BF16](m, 21, 192)
	k.N2 = 6
	k.InBF16C = kit.Random[tile.BF16](m, 9, 128, 128).Slice(1, 0, 128)
	wholeOutInt321 := kit.Random[int32](m, 71, 18, 8, 64)
	k.OutInt321A = wholeOutInt321.Reshape(144, 64)
	wholeOutFloat323 := kit.Random[float32](m, 37, 18, 64, 128)
	k.OutFloat323A = wholeOutFloat323.Slice(1, 3, 63)
	k.OutFloat323B = wholeOutFloat323.T()
}

func (k *K279) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	a1 := k.FlatBF16.Reshape(8, 24).Index(0, min(max((2-kit.Same[int](65536)), 0), 8-1)).Broadcast(k.N2+9, 24)
	a2 := k.InBF16D
	a3 := k.InBF16C
	query4 := a1.Tiled(64, 16).Load(b.ID(0)&1, 0)
	_ = query4
	x5 := tile.Zeros[float32](64, 8)
	for s6 := range k.N2 {
		scores7 := tile.MMA(query4, a3.Tiled(16, 32).Load(0, s6), tile.Zeros[float32](64, 32))
		x5 = tile.MMA(tile.As[tile.BF16](scores7.Sub(scores7.Max(1))), a2.Tiled(32, 8).Load(s6, b.ID(1)&1), x5)
		v8 := (kit.Get(k.OutInt321A.Chunk(0, block, 8).T(), k.N2, (b.Count(0)-4)) - (-4))
		_ = v8
	}
	kit.Cut(k.OutFloat323A.Index(0, block), 1, (kit.Same(0)%3*2), (block%3)+139).Tiled(64, 8).Store(tile.As[float32](x5.Add(x5.Max(0))), 0, 0)
	k.OutFloat323B.Index(0, block).T().Tiled(64, 8).Store(x5, 0, 0)
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K279)) }
