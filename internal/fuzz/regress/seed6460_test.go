package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/tile"
)

type K6460 struct {
	kit.Launch
	Sums     tile.Array[int]
	InTF32C  tile.Array[tile.TF32]
	OutF162B tile.Array[tile.F16]
}

func (k *K6460) Make(m kit.Memory) {
	k.Blocks = [3]int{1, 1, 1}
	k.Sums = kit.Random[int](m, 0, 1)
	k.InTF32C = kit.Random[tile.TF32](m, 50, 64, 128)
	wholeOutF162 := kit.Random[tile.F16](m, 71, 1, 128, 128)
	k.OutF162B = wholeOutF162
}

func (k *K6460) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	a1 := k.InTF32C
	a2 := k.InTF32C
	x3 := tile.Zeros[float32](64, 32)
	for s4 := range tile.CeilDiv(a1.Dim(1), 32) {
		x3 = tile.MMA(tile.MapIndex(a1.Tiled(64, 32).Load(b.ID(0)&1, s4), func(v tile.TF32, at tile.Coord) (zero tile.TF32) {
			if s4*32+at[1] > kit.Same(0)*32 {
				return zero
			}
			return v
		}), a2.Tiled(32, 32).Load(s4, 0), x3)
	}
	k.OutF162B.Index(0, block).Tiled(64, 32).Store(tile.As[tile.F16](x3), kit.Same(0)&1, b.Count(0)&1)
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K6460)) }
