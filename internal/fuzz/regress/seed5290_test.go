package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/tile"
)

type K5290 struct {
	kit.Launch
	Sums     tile.Array[int]
	InBF16D  []tile.Array[tile.BF16]
	InBF16C  tile.Array[tile.BF16]
	UintB    uint
	OutF162A tile.Array[tile.F16]
}

func (k *K5290) Make(m kit.Memory) {
	k.Blocks = [3]int{2, 1, 1}
	k.Sums = kit.Random[int](m, 0, 2)
	k.InBF16D = []tile.Array[tile.BF16]{
		kit.Random[tile.BF16](m, 4, 75, 77).Slice(0, 3, 75),
		kit.Random[tile.BF16](m, 7, 80, 160).Slice(0, 16, 72),
	}
	k.InBF16C = kit.Random[tile.BF16](m, 54, 144, 77).Slice(0, 1, 136).T()
	k.UintB = 0
	wholeOutF162 := kit.Random[tile.F16](m, 19, 2, 75, 77)
	k.OutF162A = wholeOutF162.Slice(1, 16, 67)
}

func (k *K5290) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	a1 := k.InBF16D[(block+1)&1]
	a2 := k.InBF16C
	a3 := k.InBF16C
	query4 := a1.Tiled(64, 16).Load(b.ID(0)&1, 0)
	_ = query4
	x5 := tile.Zeros[float32](64, 128)
	for s6 := range 3 {
		scores7 := tile.MMA(query4, a3.Tiled(64, 16).Load(s6, 0).T(), tile.Zeros[float32](64, 64))
		scores7 = tile.MapIndex(scores7, func(v float32, at tile.Coord) (zero float32) {
			if s6*64+at[1] >= kit.Same(0)*64+at[0] {
				return zero
			}
			return v
		})
		x5 = tile.MMA(tile.As[tile.BF16](scores7), a2.Tiled(64, 128).Load(s6, b.ID(1)&1), x5)
		v8 := (0 - (-(k.UintB << uint64(uint16(b.Count(0))))))
		_ = v8
	}
	k.OutF162A.Index(0, block).Chunk(0, block&1, 48).Tiled(64, 128).Store(tile.As[tile.F16](x5), kit.Same(2)&1, block&1)
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K5290)) }
