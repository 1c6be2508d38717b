package regress

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

type K101262 struct {
	kit.Launch
	Sums           tile.Array[int]
	N1             int `tile:"const"`
	Int32A         int32
	Uint64B        uint64
	OutF161B       tile.Array[tile.F16]
	Int16A         int16
	Float32B       float32
	N2             int
	OutFloat320A   tile.Array[float32]
	IntB           int
	OutF160A       tile.Array[tile.F16]
	OutF160B       tile.Array[tile.F16]
	ExactFloat321A tile.Array[float32]
	FlatFloat32    tile.Array[float32]
	IntA           int `tile:"const"`
	N0             int `tile:"const"`
	Float64A       float64
	InF16A         tile.Array[tile.F16]
	Int32B         int32
	UintB          uint
	ExactFloat320A tile.Array[float32]
	Float32A       float32
}

func (k *K101262) Make(m kit.Memory) {
	k.Blocks = [3]int{1, 3, 1}
	k.Hint.Warps = 8
	k.Sums = kit.Random[int](m, 0, 3)
	k.N1 = 2
	k.Int32A = 3
	k.Uint64B = 8818213699158724462
	wholeOutF161 := kit.Random[tile.F16](m, 39, 3, 5, 37)
	k.OutF161B = wholeOutF161.T()
	k.Int16A = -6
	k.Float32B = -0.114
	k.N2 = 2
	wholeOutFloat320 := kit.Random[float32](m, 13, 3, 8, 64)
	k.OutFloat320A = wholeOutFloat320.Reshape(24, 64)
	k.IntB = 16777216
	wholeOutF160 := kit.Random[tile.F16](m, 31, 3, 32, 7)
	k.OutF160A = wholeOutF160
	k.OutF160B = wholeOutF160.Slice(1, 0, 32).T()
	wholeExactFloat321 := kit.Random[float32](m, 36, 3, 32, 64)
	k.ExactFloat321A = wholeExactFloat321
	k.FlatFloat32 = kit.Random[float32](m, 10, 192)
	k.IntA = 7895613283564690952
	k.N0 = 2
	k.Float64A = -16.828
	k.InF16A = kit.Random[tile.F16](m, 70, 19, 7).T()
	k.Int32B = -1988901992
	k.UintB = 17949301684355396191
	wholeExactFloat320 := kit.Random[float32](m, 98, 3, 19, 16)
	k.ExactFloat320A = wholeExactFloat320.Reshape(57, 16)
	k.Float32A = float32(math.Float64frombits(0xfff0000000000000))
}

func (k *K101262) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	a1 := tile.Shared[float32](b, 8, 16)
	for i3 := block; i3 >= b.ID(1)-2; i3 -= 2 {
		switch k.N1 {
		default:
			if max(k.Int32A, (-2)) > (129) {
				v4 := min(uint64(i3), k.Uint64B)
				h = h*31 + i3
				h = h*31 + int(v4)
			}
			h = h*31 + i3
		case 0, 3:
			if (block < (-9223372036854775808)) && (block >= (-2)) {
				k.Sums.Set(h, block)
				return
			}
			h = h*31 + i3
		case k.N1:
			k.OutF161B.Index(0, block).Tiled(8, 64).StoreAt(k.OutF161B.Index(0, block).Tiled(64, 8).Pad(kit.Pick((k.Int16A != int16(block)), tile.Convert[tile.F16](float32(b.ID(1))), tile.Convert[tile.F16](k.Float32B))).Load(kit.Same(2)&1, b.ID(1)%2).T(), ((k.N1*2 + b.ID(1)) & 3), k.N2)
			h = h*31 + i3
		}
		a5 := k.OutFloat320A.Chunk(0, block, 8).Step(0, (int(([4]int32{kit.Same[int32](-257), 2: kit.Same[int32](0), 7})[int(uint(int(bits.LeadingZeros8(uint8(block))))%uint(4))])%5)|1)
		_ = a5
	}
	k.OutFloat320A.Chunk(0, block, 8).Tiled(4, 16).Store(a1.Tiled(4, 16).Pad(float32(b.ID(1))).Load(b.ID(1)&1, (k.IntB%5)%2), 0, 0)
	if k.OutF160A.Index(0, block).Len() > 0 {
		p6 := k.OutF160A.Index(0, block).Ptr(min(max(kit.Bits(tile.Convert[float64](kit.Get(k.OutF160B.Index(0, block).T(), block, (k.OutF161B.Index(0, block).Dim(1)/2)))), 0), k.OutF160A.Index(0, block).Dim(0)-1), min(max((block*(4)), 0), k.OutF160A.Index(0, block).Dim(1)-1))
		h = h*31 + kit.Bits(tile.Convert[float64]((*p6)))
		for i8 := (k.IntB & 3); i8 <= (int(uint64(b.ID(1)))&1)+8; i8 += 8 {
			x11 := tile.MapIndex(kit.Cut(k.FlatFloat32.Reshape(8, 24).Index(0, kit.Wrap((k.IntB<<(k.IntA&63)), 8)).Broadcast(k.N0+9, 24), 1, ((b.ID(1)/1)&7), (kit.Same(3)%3*16)+40).Tiled(32, 16).Load(0, 0), func(e9 float32, e10 tile.Coord) float32 {
				return float32((k.IntA % 3))
			}).Extract(0, 1, 8).Sum(0)
			if (float32(i8) - tile.Convert[float32]((*p6))) <= (-7.25) {
				a12 := a1
				k.OutF160A.Index(0, block).Tiled(8, 16).StoreAt(tile.Map(k.OutF160A.Index(0, block).Tiled(8, 16).Load(0, 0), func(e15 tile.F16) tile.F16 {
					return tile.Convert[tile.F16]((int((int8(b.ID(1)) & 99)) % 3))
				}).Sum(0).Broadcast(8, 16).Maximum(tile.Full(tile.Convert[tile.F16](float32(i8)), 1, 16)), k.N2, (k.N0*3 - b.ID(1)))
				_ = a12
			} else {
				p17 := &(*p6)
				*p17 = kit.Pick((i8 < kit.Same(3)), tile.Convert[tile.F16](k.Float64A), tile.Convert[tile.F16](tile.Convert[float32]((*p17))))
				x11 = x11.Add(kit.Cut(k.ExactFloat321A.Index(0, block), 1, (k.N1%3*8), block+16).Tiled(1, 16).Pad(float32(((kit.Bits(tile.Convert[float64](kit.Get(k.InF16A, (int(([4]int32{tile.Convert[int32]((*p17)), 2: k.Int32B, 7})[min(max((b.ID(1)*100+b.ID(1)), 0), 4-1)])&1), (kit.Same(2)*4+block)))) ^ int(k.UintB)) % 3))).Load(kit.Same(0)&1, k.N0%2).Mul(k.FlatFloat32.Reshape(8, 24).Index(0, kit.Wrap(kit.Pick((block < (5)), i8, b.ID(1)), 8)).Broadcast(k.N0+9, 24).Tiled(1, 16).LoadAt(kit.Same(2), (b.ID(1) - 4))).Add(tile.As[float32](tile.As[int](x11).Reshape(1, 16))))
				k.OutFloat320A.Chunk(0, block, 8).T().Tiled(1, 16).StoreAt(x11, b.ID(1), ((b.ID(1) % 3) - 4))
				h = h*31 + kit.Bits(tile.Convert[float64]((*p17)))
			}
		loop22:
			for i23 := range b.ID(1) {
				kit.Cut(k.OutFloat320A.Chunk(0, block, 8), 0, ((i23|(5))&1), (b.ID(1)*3+b.ID(1))+99).Tiled(1, 16).StoreAt(tile.As[float32](tile.Iota(1, 1, 1)).Broadcast(1, 16), i8, (i23*3 - k.N1))
				if (k.IntA != (-1)) && ((int(bits.OnesCount8(kit.Same[uint8](239))) & 1) > (a1.Dim(1) / 2)) {
					continue loop22
				}
				h = h*31 + i23
			}
			k.OutFloat320A.Chunk(0, block, 8).Tiled(1, 16).Store(x11, 0, 0)
		}
		tally24 := tile.Shared[int32](b, 8, 24)
		b.Threads(32, func(t tile.Thread) {
			tile.AtomicMax(tally24.Ptr(int(uint(b.ID(1))%uint(8)), min(max((k.IntA+(127)), 0), 24-1)), tile.Convert[int32]((*p6)), tile.Relaxed|tile.System)
		})
		if tally24.Len() > 0 {
			h = h*31 + int(tile.AtomicLoad(tally24.Ptr(0, 0), tile.System))
		}
		h = h*31 + int(tally24.Tiled(8, 32).Load(0, 0).Sum(0).Sum(1).Item())
		*p6 = tile.Convert[tile.F16](mathf.FMA(k.Float32A, float32(block), k.Float32B))
	}
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K101262)) }
