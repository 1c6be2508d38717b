package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

type K820191 struct {
	kit.Launch
	Sums               tile.Array[int]
	InBF16D            tile.Array[tile.BF16]
	InBF16C            tile.Array[tile.BF16]
	InF16C             tile.Array[tile.F16]
	ExactFloat320A     tile.Array[float32]
	N0                 int `tile:"const"`
	N2                 int
	N1                 int
	InE4M3C            tile.Array[tile.E4M3]
	InE8M0C            tile.Array[tile.E8M0]
	InE5M2C            tile.Array[tile.E5M2]
	InE2M1x2D          tile.Array[tile.E2M1x2]
	InE8M0D            tile.Array[tile.E8M0]
	InE2M1x2C          tile.Array[tile.E2M1x2]
	OutBool0A          tile.Array[bool]
	IntB               int
	OwnFloat32CFD2BA28 tile.Array[float32]
	InE4M3D            tile.Array[tile.E4M3]
	InE5M2D            tile.Array[tile.E5M2]
	InFloat32C         tile.Array[float32]
	OutF163B           tile.Array[tile.F16]
	DeepF16            tile.Array[tile.F16]
	InIntB             tile.Array[int]
	OutInt1B           tile.Array[int]
	OutInt321A         tile.Array[int32]
	InInt32A           tile.Array[int32]
	ThreadSums         tile.Array[int]
}

func (k *K820191) Make(m kit.Memory) {
	k.Blocks = [3]int{9, 2, 1}
	k.Hint.Cluster = [3]int{2, 1, 1}
	k.Hint.Unchecked = true
	k.Hint.PingPong = tile.On
	k.Sums = kit.Random[int](m, 0, 18)
	k.InBF16D = kit.Random[tile.BF16](m, 16, 144, 96)
	k.InBF16C = kit.Random[tile.BF16](m, 36, 144, 96)
	k.InF16C = kit.Random[tile.F16](m, 7, 144, 128)
	wholeExactFloat320 := kit.Random[float32](m, 76, 18, 40, 7)
	k.ExactFloat320A = wholeExactFloat320.Reshape(720, 7)
	k.N0 = 2
	k.N2 = 4
	k.N1 = 5
	k.InE4M3C = kit.Random[tile.E4M3](m, 48, 80, 96)
	k.InE8M0C = kit.Random[tile.E8M0](m, 19, 144, 160)
	k.InE5M2C = kit.Random[tile.E5M2](m, 98, 128, 128).Slice(1, 3, 128)
	k.InE2M1x2D = kit.Random[tile.E2M1x2](m, 40, 80, 96)
	k.InE8M0D = kit.Random[tile.E8M0](m, 55, 80, 208)
	k.InE2M1x2C = kit.Random[tile.E2M1x2](m, 88, 80, 128)
	wholeOutBool0 := kit.Random[bool](m, 39, 18, 40, 37)
	k.OutBool0A = wholeOutBool0
	k.IntB = -129
	k.OwnFloat32CFD2BA28 = kit.Random[float32](m, 9, 18, 80, 128)
	k.InE4M3D = kit.Random[tile.E4M3](m, 82, 128, 128)
	k.InE5M2D = kit.Random[tile.E5M2](m, 66, 144, 208).Slice(1, 1, 207)
	k.InFloat32C = kit.Random[float32](m, 39, 128, 208).Step(0, -1)
	wholeOutF163 := kit.Random[tile.F16](m, 20, 18, 192, 96)
	k.OutF163B = wholeOutF163.Reshape(3456, 96)
	k.DeepF16 = kit.Random[tile.F16](m, 24, 2, 18, 144, 128)
	k.InIntB = kit.Random[int](m, 15, 5, 48)
	wholeOutInt1 := kit.Random[int](m, 56, 18, 32, 48)
	k.OutInt1B = wholeOutInt1
	wholeOutInt321 := kit.Random[int32](m, 44, 18, 16, 48)
	k.OutInt321A = wholeOutInt321
	k.InInt32A = kit.Random[int32](m, 76, 16, 7)
	k.ThreadSums = kit.Random[int](m, 0, 18, 256)
}

func (k *K820191) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	own10 := k.OwnFloat32CFD2BA28.Index(0, block)
	a1 := k.InBF16D
	a2 := k.InBF16C
	a3 := k.InF16C
	a4 := k.InF16C
	x5 := k.ExactFloat320A.Chunk(0, block, 40).Tiled(128, 96).Load(k.N0&1, k.N2%2)
	for i7 := range tile.CeilDiv(a1.Dim(1), 32) {
		if i7 == k.N1 {
			continue
		}
		x5 = tile.ScaledMMA(k.InE4M3C.Tiled(128, 96).Load(b.ID(0)&1, i7%3), k.InE8M0C.Tiled(128, 3).Pad(kit.Scale[tile.E8M0](1)).Load(b.ID(0)&1, i7&1), k.InE5M2C.Tiled(96, 96).Load(b.ID(1)&1, i7&1).T(), k.InE8M0C.Tiled(96, 3).Pad(kit.Scale[tile.E8M0](1)).Load(b.ID(1)&1, i7%3).T(), x5)
		_ = i7
	}
	x5 = tile.ScaledMMA(k.InE2M1x2D.Tiled(128, 64).Load(b.ID(0)&1, 0&1), k.InE8M0D.Tiled(128, 4).Pad(kit.Scale[tile.E8M0](1)).Load(b.ID(0)&1, 0&1), k.InE2M1x2C.Tiled(96, 64).Load(b.ID(1)&1, 0%3).T(), k.InE8M0C.Tiled(4, 96).Pad(kit.Scale[tile.E8M0](1)).Load(0&1, b.ID(1)&1), x5)
	for i9 := k.N0; i9 < (kit.Pick(kit.Get(k.OutBool0A.Index(0, block).T(), (kit.Pick((block%4 == 0), k.IntB, b.ID(1))&1), block), 1, 2)&1)+4; i9 += 4 {
		if i9 == k.N0 {
			own10.Tiled(128, 96).Store(x5, 0, i9%4)
			own10.Tiled(8, 8).Store(tile.Zeros[float32](8, 8), 0, 0)
			continue
		}
		x5 = tile.ScaledMMA(k.InE4M3D.Tiled(128, 128).Load(i9&1, b.ID(0)&1).T(), k.InE8M0D.Tiled(128, 4).Pad(kit.Scale[tile.E8M0](1)).Load(b.ID(0)&1, i9&1), k.InE5M2D.Tiled(96, 128).Load(b.ID(1)&1, i9%3).T(), k.InE8M0D.Tiled(4, 96).Pad(kit.Scale[tile.E8M0](1)).Load(i9%3, b.ID(1)&1), x5.Mul(kit.Signs(k.InFloat32C.Tiled(1, 96).Load(i9*1, i9*0))).Add(k.InFloat32C.Tiled(128, 1).Load(i9*0, i9*1)))
	}
	k.OutF163B.Chunk(0, block, 192).Tiled(128, 96).Store(tile.As[tile.F16](x5.Add(x5.Max(0))), 0, 0)
	k.DeepF16.Index(1, block).Index(0, 1).Tiled(128, 96).Store(tile.As[tile.F16](x5.Add(x5.Max(0))), 0, 0)
	_ = a2
	_ = a3
	_ = a4
	k.OutInt1B.Index(0, block).T().Tiled(2, 2).Store(tile.Map(k.InIntB.Tiled(2, 2).Load(0, 0).Reshape(2, 1, 2).Permute(2, 1, 0).Reshape(2, 2), func(n int) int {
		return int(mathf.RoundToEven(mathf.Tanh(float32(n&3)+0.625)*11)) - 64*int(mathf.RoundToEven(mathf.Log1p(float32((n>>1)&3)+0.625)*11))
	}), 0, 0)
	b.Threads(8, func(t tile.Thread) {
		h := 0
		if t.ID() >= k.OutInt321A.Index(0, block).Dim(0) || k.InInt32A.Len() == 0 {
			return
		}
		to := k.OutInt321A.Index(0, block).Index(0, t.ID())
		from := kit.Cut(to, 0, k.N0, 99)
		n := min(to.Dim(0), from.Dim(0))
		for i := n - 1; i >= 0; i -= 1 {
			to.Set(from.At(i+0), i+0)
			to.Set(from.At(i+0), i+0)
			to.Set(from.At(i+0), i+0)
		}
		*k.ThreadSums.Ptr(block, t.ID()) += h
	})
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K820191)) }
