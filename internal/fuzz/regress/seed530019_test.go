package regress

import (
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

type K530019 struct {
	kit.Launch
	Sums               tile.Array[int]
	InFloat64C         tile.Array[float64]
	InFloat64D         tile.Array[float64]
	InInt32C           tile.Array[int32]
	OwnIntD3F9D923     tile.Array[int]
	N1                 int
	OwnF16A804BF18     tile.Array[tile.F16]
	VectorFloat64      tile.Array[float64]
	InInt32D           tile.Array[int32]
	OutFloat640A       tile.Array[float64]
	N0                 int `tile:"const"`
	ExactFloat641B     tile.Array[float64]
	FlatFloat64        tile.Array[float64]
	N2                 int
	OwnFloat64DDFA5DCA tile.Array[float64]
	OutFloat643A       tile.Array[float64]
	IntA               int
	OutFloat640B       tile.Array[float64]
	InFloat64A         tile.Array[float64]
	ThreadSums         tile.Array[int]
}

func (k *K530019) Make(m kit.Memory) {
	k.Blocks = [3]int{1, 3, 1}
	k.Hint.Warps = 12
	k.Hint.Stages = 2
	k.Hint.Prefetch = true
	k.Sums = kit.Random[int](m, 0, 3)
	k.InFloat64C = kit.Random[float64](m, 84, 64, 160)
	k.InFloat64D = kit.Random[float64](m, 87, 64, 160).T()
	k.InInt32C = kit.Random[int32](m, 31, 80, 64)
	k.OwnIntD3F9D923 = kit.Random[int](m, 16, 3, 80, 96)
	k.N1 = 6
	k.OwnF16A804BF18 = kit.Random[tile.F16](m, 96, 3, 128, 208)
	k.VectorFloat64 = kit.Random[float64](m, 11, 600)
	k.InInt32D = kit.Random[int32](m, 81, 128, 64)
	wholeOutFloat640 := kit.Random[float64](m, 26, 3, 40, 32)
	k.OutFloat640A = wholeOutFloat640
	k.N0 = 1
	wholeExactFloat641 := kit.Random[float64](m, 86, 3, 32, 64)
	k.ExactFloat641B = wholeExactFloat641.Slice(2, 8, 63)
	k.FlatFloat64 = kit.Random[float64](m, 36, 192)
	k.N2 = 1
	k.OwnFloat64DDFA5DCA = kit.Random[float64](m, 82, 3, 144, 128).T()
	wholeOutFloat643 := kit.Random[float64](m, 73, 3, 128, 96)
	k.OutFloat643A = wholeOutFloat643.Reshape(384, 96)
	k.IntA = -257
	k.OutFloat640B = wholeOutFloat640.Reshape(120, 32)
	k.InFloat64A = kit.Random[float64](m, 50, 5, 7)
	k.ThreadSums = kit.Random[int](m, 0, 3, 256)
}

func (k *K530019) Run(b tile.Block) {
	block, h := b.ID(0)+b.Count(0)*(b.ID(1)+b.Count(1)*b.ID(2)), 0
	own13 := k.OwnIntD3F9D923.Index(0, 0)
	a1 := k.InFloat64C.Step(1, b.ID(0)|1)
	a2 := k.InFloat64D
	x3 := a1.T().Tiled(81, 32).LoadAt(b.ID(0), kit.Same(2))
	v4 := int(k.InInt32C.Tiled(1, 1).Load(block, 1).Item()) & 1
	for i6 := 0; ; i6++ {
		x7 := tile.As[float64](a2.Tiled(64, 24).LoadAt((b.ID(0)&1)*64+b.ID(0), (i6%3)*24+(i6%3*8)))
		x8 := tile.As[float64](a2.Tiled(24, 75).Load(i6&1, v4))
		x9 := tile.MMA(x7, x8, tile.Zeros[float64](64, 75))
		x10 := tile.As[float64](a2.Tiled(81, 24).Load(b.ID(0)&1, i6%3))
		x11 := tile.As[float64](a2.Tiled(24, 48).LoadAt((i6&1)*24+i6, (v4)*48+(v4%3*2)))
		x12 := tile.MMA(x10, x11, tile.Zeros[float64](81, 48))
		own13.Tiled(81, 48).AtomicAdd(tile.As[int](x12), 0, i6)
		x14 := tile.As[float64](a1.Tiled(32, 64).Load(i6&1, 0).T())
		x15 := tile.As[float64](a2.Tiled(64, 45).Pad(float64(((^(kit.Same[int](8140222926260054071) % 7)) % 3))).LoadAt((i6%3)*64+block, (v4)*45+(v4*4-k.N1)))
		x16 := tile.MMA(x14.T(), x15, tile.Zeros[float64](32, 45))
		x17 := tile.MMA(x14, x16, tile.Zeros[float64](64, 45))
		k.OwnF16A804BF18.Index(0, 0).Step(0, -2).Tiled(64, 45).AtomicAdd(tile.As[tile.F16](kit.Small(x17, 85)), 0, i6)
		_ = x8
		_ = x9
		_ = x11
		_ = x15
		_ = x16
		if i6+1 >= v4+1 {
			break
		}
	}
	x19 := tile.MapIndex(kit.Small(x3, 4), func(v float64, at tile.Coord) (zero float64) {
		if ((kit.Same[int](-2)>>(uint(block)&63))&3)*32+at[1] > v4*23 {
			return zero
		}
		return v
	})
	x20 := tile.As[float64](x19.Add(tile.Full(k.VectorFloat64.At(0 + 20 + b.ID(1)))))
	x21 := tile.As[float64](a2.Tiled(32, 32).Load(0&1, v4))
	h = h*31 + kit.Bits(x21.Max(0).Min(1).Item())
	x3 = tile.MMA(x20, x21, x3.Mul(kit.Signs(k.VectorFloat64.Step(0, 2).Tiled(81).LoadAt(0*32).Reshape(81, 1))).Add(tile.Full(kit.Get(a1, 0, block))))
	for i23 := range 3 {
		if (i23+block)%3 == 1 {
			continue
		}
		x24 := tile.As[float64](a1.Gather(tile.Convert[float64](0), tile.Map(k.InInt32D.Tiled(81, 1).Load(b.ID(0)&1, 0), func(i int32) int { return int(i%50) + 20 }), tile.Iota(1, 1, 32).Add(tile.Full((v4)*32))))
		x25 := tile.As[float64](a2.Tiled(32, 32).Load(i23%3, v4))
		if k.OutFloat640A.Index(0, block).Len() > 0 {
			p26 := k.OutFloat640A.Index(0, block).Ptr(int(uint(b.ID(0))%uint(k.OutFloat640A.Index(0, block).Dim(0))), kit.Wrap(kit.Same[int](-3), k.OutFloat640A.Index(0, block).Dim(1)))
			h = h*31 + kit.Bits((*p26))
			(*p26) += ((*p26) - kit.Get(kit.Cut(a1, 0, k.N1, k.N0+139), v4, (k.N0%3*16)))
			*p26 = (*p26)
			h = h*31 + kit.Bits((*p26))
		}
		x3 = tile.MMA(x24, x25, x3)
		x27 := tile.As[float64](a2.Gather(tile.Convert[float64](0), tile.Map(k.InInt32D.Tiled(64, 1).Load(0, 0), func(i int32) int { return int(i%50) + 0 }), tile.Iota(1, 1, 81).Add(tile.Full((v4)*81))))
		x28 := tile.MMA(x27, x20, k.FlatFloat64.Reshape(8, 24).Index(0, int(uint((block/-16))%uint(8))).Broadcast(k.N2+9, 24).Tiled(64, 32).LoadAt(v4, ((max(block, kit.Same[int](0))&7)*3+i23)))
		k.OwnFloat64DDFA5DCA.Index(0, block).Tiled(64, 32).Store(x28, 0, i23%4)
		x30 := tile.As[float64](a1.Gather(tile.Convert[float64](0), tile.Map(tile.Iota(0, 32, 1), func(i int) int { return i/4 - kit.Same(1) }), tile.Iota(1, 1, 32).Add(tile.Full((0)*32))))
		x3 = tile.MMA(x24, x30, x3)
		_ = x25
		_ = x30
	}
	k.OutFloat643A.Chunk(0, block, 128).Chunk(1, v4&1, 43).Tiled(81, 32).StoreAt(tile.As[float64](x3), block, (block % 5))
	for i32 := b.ID(0) + -2147483652; i32 < -2147483644; i32 += 1 {
		k.OutFloat640A.Index(0, block).Tiled(32, 4).StoreAt(k.OutFloat640A.Index(0, block).Tiled(4, 32).Load(0, 0).T(), k.N0, b.ID(0))
		v33 := (^((i32 << (kit.Same[uint64](9223372036854775807) & 7)) % -7))
		tally34 := tile.Shared[uint64](b, 8, 24)
		b.Threads(70, func(t tile.Thread) {
			tile.AtomicAnd(tally34.Ptr(kit.Wrap(min(kit.Same[int](-9223372036854775807), (32768)), 8), int(uint((-k.IntA))%uint(24))), (min(uint64(block), uint64(i32)) / 7))
		})
		if tally34.Len() > 0 {
			h = h*31 + int(tile.AtomicCAS(tally34.Ptr(0, 0), tally34.At(0, 0) & ^uint64(0), (9-(-uint64(b.ID(0)))), tile.System))
		}
		h = h*31 + int(tally34.Tiled(8, 32).Load(0, 0).Sum(0).Sum(1).Item())
		h = h*31 + i32
		h = h*31 + v33
		_ = v33
	}
	h = h*31 + int(mathf.RoundToEven(mathf.Tanh(float32(h&3)+0.625)*11)) - 64*int(mathf.RoundToEven(mathf.FastExp2(float32((block+block)&3)+0.625)*11))
	b.Threads(8, func(t tile.Thread) {
		h := 0
		if t.ID() >= k.OutFloat640B.Chunk(0, block, 40).Dim(0) || k.InFloat64A.Len() == 0 {
			return
		}
		to := k.OutFloat640B.Chunk(0, block, 40).Index(0, t.ID())
		from := kit.Cut(to, 0, k.N0, 99)
		n := min(to.Dim(0), from.Dim(0))
		for i := 0; i <= n-1; i += 1 {
			to.Set(from.At(i+0), i+0)
			h = h*31 + kit.Bits(from.At(i+0))
			to.Set(from.At(i+0), i+0)
		}
		*k.ThreadSums.Ptr(block, t.ID()) += h
	})
	k.Sums.Set(h, block)
}

func init() { Cases = append(Cases, new(K530019)) }
