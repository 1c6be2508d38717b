package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/tile"
)

type K11435 struct {
	kit.Launch
	Sums         tile.Array[int]
	InF16D       tile.Array[tile.F16]
	InF16C       tile.Array[tile.F16]
	N2           int
	OutInt320A   tile.Array[int32]
	Int32B       int32
	OutBF160A    tile.Array[tile.BF16]
	N1           int
	OutFloat321A tile.Array[float32]
}

func (k *K11435) Make(m kit.Memory) {
	k.Blocks = [3]int{1, 1, 1}
	k.Hint.Occupancy = 1
	k.Sums = kit.Random[int](m, 0, 1)
	k.InF16D = kit.Random[tile.F16](m, 3, 144, 208).Slice(1, 0, 205)
	k.InF16C = kit.Random[tile.F16](m, 27, 144, 96).T()
	k.N2 = 6
	wholeOutInt320 := kit.Random[int32](m, 3, 1, 16, 32)
	k.OutInt320A = wholeOutInt320
	k.Int32B = -1
	wholeOutBF160 := kit.Random[tile.BF16](m, 36, 1, 19, 16)
	k.OutBF160A = wholeOutBF160.Slice(1, 3, 11).T()
	k.N1 = 4
	wholeOutFloat321 := kit.Random[float32](m, 84, 1, 16, 32)
	k.OutFloat321A = wholeOutFloat321.Slice(2, 16, 32).T()
}

func (k *K11435) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	a1 := tile.Shared[uint8](b, 16, 32)
	a2 := k.InF16D
	a3 := kit.Cut(k.InF16C, 0, (b.Count(0) % 3 * 4), (kit.Same(1)%3*16)+45)
	a4 := k.InF16D
	query5 := a2.Tiled(32, 16).Load(b.ID(0)&1, 0)
	_ = query5
	x6 := tile.Zeros[float32](32, 16)
	for i8 := range k.N2 {
		scores9 := tile.MMA(query5, a4.Tiled(32, 16).Load(i8, 0).T(), tile.Zeros[float32](32, 32))
		scores9 = tile.MapIndex(scores9, func(v float32, at tile.Coord) (zero float32) {
			if i8*32+at[1] < i8*32 {
				return zero
			}
			return v
		})
		x6 = tile.MMA(tile.As[tile.F16](scores9.Sub(scores9.Max(1))), a3.Tiled(32, 16).Load(i8, b.ID(1)&1), x6)
		if k.OutInt320A.Index(0, block).Len() > 0 {
			p10 := k.OutInt320A.Index(0, block).Ptr(int(uint(tile.Convert[int](float64(block)))%uint(k.OutInt320A.Index(0, block).Dim(0))), int(uint((i8+(2)))%uint(k.OutInt320A.Index(0, block).Dim(1))))
			h = h*31 + int((*p10))
			(*p10) |= (-1310072052)
			(*p10) -= (-2002923031)
			*p10 = k.Int32B
			h = h*31 + int((*p10))
		}
	}
	k.OutBF160A.Index(0, block).Tiled(32, 16).StoreAt(tile.As[tile.BF16](x6), b.Count(0), (k.N1 % 3 * 2))
	k.OutFloat321A.Index(0, block).T().Tiled(32, 16).StoreAt(x6, block, kit.Same(2))
	k.Sums.Set(h, block)
	_ = a1
}

func init() { Cases = append(Cases, new(K11435)) }
