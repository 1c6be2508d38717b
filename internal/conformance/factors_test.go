package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile/tile"
)

// TestFactors covers the ways in which a factor reaches its product, other than as a plain box.
func TestFactors(t *testing.T) { factorSuite().test(t) }

func factorSuite() (s suite) {
	for _, c := range []struct{ depth, shift, pad int }{{128, 0, 0}, {72, 8, 0}, {69, 0, 0}, {72, -3, 0}, {72, 0, 1}} {
		s.add(fmt.Sprintf("gathered/%+v", c), func(r *rig) {
			r.takes(gathered{Rows: generate(r, func(i int) int32 { return int32(i*7%53 - 2) }, 150), Shift: c.shift, Pad: tile.Convert[f16](c.pad),
				X: random[f16](r, 50, 128).Slice(1, 0, c.depth), Y: random[f16](r, 128, 16), Out: random[float32](r, 150, 16)},
				"f16[128 64] is loaded ahead by cp.async")
		})
	}
	s.add("gathered/unaligned", func(r *rig) {
		r.takes(gathered{Rows: counting[int32](r, 0, 20), X: random[f16](r, 20, 69), Y: random[f16](r, 69, 16), Out: random[float32](r, 20, 16)},
			"not known to pick aligned runs")
	})
	s.add("gathered/pages", func(r *rig) {
		k := smallPages{Q: random[int8](r, 64, 32), Keys: random[int8](r, 40, 32), Pages: generate(r, func(i int) int { return i * 3 % 11 }, 12),
			Steps: 3, Out: random[int32](r, 64, 16)}
		r.takes(k, "i8[32 16] is loaded ahead by cp.async")
		k.Pages, k.Out = k.Pages.Slice(0, 0, 11), scratch[int32](r, 64, 16)
		r.fault(k, "out of range", [3]int{}, -1)
	})
	for _, shift := range []int{0, 1} { // TMA rounds only what starts on 16 bytes
		s.add(fmt.Sprint("rounded/", shift), func(r *rig) {
			hard := []uint32{0x3f801000, 0x3f803000, 0xbf801001, 0x3f800fff, 0x3ffff000, 0x7f7fffff, 0xff800000, 0x7fc00000, 0x7f800001, 0x00801000, 0x007ff000}
			x := generate(r, func(i int) float32 {
				if i%12 != shift {
					return 0
				}
				return math.Float32frombits(hard[i/12%len(hard)])
			}, 64, 12)
			k := rounded{X: x, Shift: shift, Y: filled[float32](r, 1, 8, 8), Out: zeros[float32](r, 64, 8)}
			r.takes(k, "factors read from its pipeline's stage and its pipeline's stage")
			wantEach(r, k.Out, func(i int) float32 {
				return tile.Convert[tile.TF32](math.Float32frombits(hard[i/8%len(hard)])).Float32()
			})
		})
	}
	s.add("converted", func(r *rig) {
		r.takes(recast[f16]{X: random[float32](r, 64, 70), Y: random[float32](r, 70, 64), Out: zeros[float32](r, 64, 64)}, "registers and a copy in shared memory")
		r.takes(recast[tile.TF32]{X: random[float32](r, 64, 72), Y: random[float32](r, 72, 64), Out: zeros[float32](r, 64, 64)}, "computed transposed")
		r.takes(recast[tile.E4M3]{X: random[float32](r, 64, 72), Y: random[float32](r, 72, 64), Out: zeros[float32](r, 64, 64)}, "registers and a copy in shared memory")
	})
	s.add("requantised", func(r *rig) {
		r.takes(requantising[tile.E4M3, float32](r, 128, 64, tile.Hints{}), "by shuffles")
		r.takes(requantising[int8, int32](r, 128, 96, tile.Hints{}), "by shuffles")
		r.takes(requantising[tile.TF32, float32](r, 64, 24, tile.Hints{}), "by shuffles")
	})
	s.add("looked_up", func(r *rig) {
		k := lookedUp{Ends: generate(r, func(i int) int { return i * 7 % 30 }, 40), Table: random[int32](r, 30), Out: zeros[int32](r, 40, 72)}
		r.run(k)
		k.Table, k.Out = k.Table.Slice(0, 0, 28), scratch[int32](r, 40, 72)
		r.fault(k, "index 28 is out of range", [3]int{}, -1)
	})
	s.add("steered", func(r *rig) {
		r.takes(requantising[f16, float32](r, 128, 64, tile.Hints{Defer: tile.On, PingPong: tile.On, Occupancy: 1, Registers: 192, Overlap: true}), "a trip late", "only after the arithmetic")
		r.takes(requantising[f16, float32](r, 128, 64, tile.Hints{Defer: tile.Off, PingPong: tile.Off}), "runs on into")
	})
	for _, top := range []int{0, 1} { // above a view that starts lower lie elements that must read as zero
		s.add(fmt.Sprint("halo/", top), func(r *rig) {
			r.takes(halo{Image: random[f16](r, 9, 7, 16).Slice(0, top, 9), Weights: random[f16](r, 9, 16, 16), Out: zeros[float32](r, 64, 16)}, "by TMA")
		})
	}
	for _, inBranch := range []bool{false, true} {
		s.add(fmt.Sprint("waiting/", inBranch), func(r *rig) {
			k := waiting{InBranch: inBranch, X: random[f16](r, 2, 64, 64), Flag: scratch[int32](r, 1), Out: zeros[float32](r, 64, 64), Which: 1}
			r.takes(k, map[bool]string{false: "waits for others", true: "is loaded ahead"}[inBranch])
			k.Flag, k.Out, k.Which = scratch[int32](r, 1), scratch[float32](r, 64, 64), 2
			r.fault(k, "out of range", [3]int{}, -1)
		})
	}
	return s
}

// lookedUp reads arrays for each element: by its row, and by its column only in a branch that guards that.
type lookedUp struct {
	one
	Ends  tile.Array[int]
	Table tile.Array[int32]
	Out   tile.Array[int32]
}

func (k lookedUp) Run(tile.Block) {
	put2(k.Out, tile.MapIndex(tile.Full[int32](1, 40, 72), func(x int32, at tile.Coord) int32 {
		if at[1] < k.Ends.At(at[0]) {
			x += k.Table.At(at[1]) // faults
		}
		return x
	}))
}

// requantised makes the signs of one product's sums the first factor of another.
type requantised[T, Acc tile.Number] struct {
	one
	X, Y, Z tile.Array[T]
	Out     tile.Array[Acc]
	M, N    int        `tile:"const"`
	Given   tile.Hints `tile:"const"`
}

func requantising[T, Acc tile.Number](r *rig, m, n int, hints tile.Hints) requantised[T, Acc] {
	return requantised[T, Acc]{X: random[T](r, m, 32), Y: random[T](r, 3*n, 32), Z: random[T](r, 32, 3*n), Out: zeros[Acc](r, m, 32), M: m, N: n, Given: hints}
}

func (k requantised[T, Acc]) Hints() tile.Hints { return k.Given }

func (k requantised[T, Acc]) Run(tile.Block) {
	x, ys, acc := k.X.Tiled(k.M, 32).Load(0, 0), k.Y.Tiled(k.N, 32), tile.Zeros[Acc](k.M, 32)
	for s := range ys.Count(0) {
		signs := tile.Map(tile.MMA(x, ys.Load(s, 0).T(), tile.Zeros[Acc](k.M, k.N)), func(sum Acc) T {
			return tile.Convert[T](max(-1, min(tile.Convert[float32](sum), 1)))
		})
		acc = tile.MMA(signs, k.Z.Tiled(32, k.N).Load(0, s).T(), acc)
	}
	put2(k.Out, acc)
}

// gathered multiplies the rows of X that a table names, from column Shift on.
type gathered struct {
	Rows  tile.Array[int32]
	X, Y  tile.Array[f16]
	Out   tile.Array[float32]
	Shift int
	Pad   f16
}

func (k gathered) Grid() tile.Grid { return k.Rows.Tiled(128).Grid() }

func (k gathered) Run(b tile.Block) {
	rows := tile.As[int](k.Rows.Tiled(128).Pad(-1).Load(b.ID(0))).Reshape(128, 1)
	ys, acc := k.Y.Tiled(64, 16), tile.Zeros[float32](128, 16)
	for s := range ys.Count(0) {
		acc = tile.MMA(k.X.Gather(k.Pad, rows, tile.Iota(1, 1, 64).Add(tile.Full(64*s+k.Shift))), ys.Load(s, 0), acc)
	}
	k.Out.Tiled(128, 16).Store(acc, b.ID(0), 0)
}

// smallPages gathers keys, as columns, from pages of four.
type smallPages struct {
	one
	Q, Keys tile.Array[int8]
	Pages   tile.Array[int]
	Steps   int
	Out     tile.Array[int32]
}

func (k smallPages) Run(tile.Block) {
	q, acc := k.Q.Tiled(64, 32).Load(0, 0), tile.Zeros[int32](64, 16)
	for s := range k.Steps {
		slots := tile.Map(tile.Iota(1, 1, 16), func(i int) int { return k.Pages.At(4*s+i/4)*4 + i%4 }) // faults
		acc = tile.MMA(q, k.Keys.Gather(0, slots, tile.Iota(0, 32, 1)), acc)
	}
	put2(k.Out, acc)
}

type rounded struct {
	one
	X, Y, Out tile.Array[float32]
	Shift     int
}

func (k rounded) Run(tile.Block) {
	x, y := k.X.Tiled(64, 8).LoadAt(0, k.Shift), k.Y.Tiled(8, 8).Load(0, 0).T()
	put2(k.Out, tile.MMA(tile.As[tile.TF32](x), tile.As[tile.TF32](y), tile.Zeros[float32](64, 8)))
}

type recast[T tile.Number] struct {
	one
	X, Y, Out tile.Array[float32]
}

func (k recast[T]) Run(tile.Block) {
	xs, ys, acc := k.X.Tiled(64, 32), k.Y.Tiled(32, 64), tile.Zeros[float32](64, 64)
	for s := range xs.Count(1) {
		acc = tile.MMA(tile.As[T](xs.Load(0, s)), tile.As[T](ys.Load(s, 0)), acc)
	}
	put2(k.Out, acc)
}

// halo is a 3×3 convolution of one tile of pixels.
type halo struct {
	one
	Image, Weights tile.Array[f16]
	Out            tile.Array[float32]
}

func (k halo) Run(tile.Block) {
	acc := tile.Zeros[float32](64, 16)
	for tap := range k.Weights.Dim(0) {
		pixels := k.Image.Tiled(8, 8, 16).LoadAt(tap/3-1, tap%3-1, 0)
		acc = tile.MMA(pixels.Reshape(64, 16), square(k.Weights, tap, 16), acc)
	}
	put2(k.Out, acc)
}

// waiting has block 1 wait, before a product or just after one in a branch, for a flag that block 0 raises unless it faults.
type waiting struct {
	InBranch bool `tile:"const"`
	X        tile.Array[f16]
	Flag     tile.Array[int32]
	Out      tile.Array[float32]
	Which    int
}

func (waiting) Grid() tile.Grid { return tile.Blocks(2) }

func (k waiting) Run(b tile.Block) {
	if b.ID(0) == 0 {
		tile.AtomicStore(k.Flag.Ptr(k.Which-1), 1, tile.Relaxed) // faults
		return
	}
	wait := func() {
		for tile.AtomicLoad(k.Flag.Ptr(0), tile.Relaxed) == 0 {
		}
	}
	if !k.InBranch {
		wait()
	}
	x := k.X.Index(0, 1).Tiled(64, 64).Load(0, 0)
	if k.Which > 0 {
		put2(k.Out, tile.MMA(x, x, tile.Zeros[float32](64, 64)))
		if k.InBranch {
			wait()
		}
	}
}
