package conformance

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

func TestTunedPaths(t *testing.T) { tunedSuite().test(t) }

// takes runs a kernel, and requires that on Hopper it takes the paths that Explain has these words for.
func (r *rig) takes(k tile.Kernel, paths ...string) {
	r.Helper()
	r.run(k)
	if r.dev.Info().Target != "sm_90a" {
		return
	}
	p, err := gotile.Compile(k, "sm_90a")
	if err != nil {
		r.Fatal(err)
	}
	for _, path := range paths {
		if !strings.Contains(p.Explain(), path) {
			r.Errorf("Explain does not say %q:\n%s", path, p.Explain())
		}
	}
}

func tunedSuite() (s suite) {
	for _, rows := range []int{64, 128} {
		s.add(fmt.Sprint("paged/", rows), func(r *rig) {
			k := paged{Rows: rows, Q: random[f16](r, 5*rows, 32), K: random[f16](r, 4, 32, 32), V: random[f16](r, 3, 32, 32),
				Pages: of(r, 2, 0, 1, 1, 2, 0, 2, 1, 0), Out: zeros[float32](r, 5*rows, 32)}
			r.takes(k, "overlaps the arithmetic", "a loop of their own", "draw tickets")
			k.Out = zeros[float32](r, 5*rows, 32)
			r.run(k) // with the counter of tickets as the first launch left it
			k.Q, k.Out = k.Q.Slice(0, 0, rows), scratch[float32](r, rows, 32)
			for _, pages := range [][]int{{7}, {0, 7}, {0, 1, 3}} { // 3 has keys, but no values
				k.Pages = of(r, pages...)
				r.fault(k, "out of range", [3]int{}, -1)
			}
		})
	}
	for _, m := range []int{64, 192, 500} {
		s.add(fmt.Sprint("pairs/", m), func(r *rig) {
			r.takes(paired{random[f16](r, m, 104), random[f16](r, 200, 104).Slice(0, 0, 150), random[float32](r, m, 152)}, "multicast TMA")
		})
	}
	s.add("dequantised", func(r *rig) {
		w := generate(r, func(i int) int8 { return int8(i * 37) }, 100, 80)
		r.takes(dequantised{X: random[f16](r, 50, 80), W: w, Out: random[float32](r, 50, 100)}, "computed transposed")
	})
	for _, n := range []int{64, 40, 37} {
		s.add(fmt.Sprint("whole_rows/", n), func(r *rig) {
			k := wholeRows{From: generate(r, func(i int) int { return i*7%23 - 1 }, 32), X: random[f16](r, 20, n),
				Out: random[f16](r, 33, n), Sums: random[float32](r, 30, n), Halves: random[f16](r, 30, n)}
			r.takes(k, "f16[32 64] moves 16 bytes", "f32[32 64] moves 16 bytes")
		})
	}
	for _, n := range []int{256, 203} {
		s.add(fmt.Sprint("stages_without_products/", n), func(r *rig) {
			r.takes(runningSums{stages(3), random[int32](r, 9, n), random[int16](r, 9, n), zeros[int32](r, 9, n)}, "i32[1 256] is loaded ahead", "pipeline of 3 stages")
		})
	}
	s.add("masks_of_any_width", func(r *rig) {
		for _, width := range []int{0, 5, -5, 1 << 31, 1<<32 + 5, -1<<32 + 5, 1 << 62, math.MaxInt, math.MaxInt - 20, math.MinInt, math.MinInt + 20} {
			r.run(windowMasks{Width: width, Out: zeros[uint8](r, 128, 64)})
		}
	})
	s.add("stores_in_a_loop", func(r *rig) {
		x, once, again := random[f16](r, 4, 64, 64), "is stored by TMA", "no TMA: the block may store here more than once"
		for _, c := range []struct {
			form string
			move int
			says string
		}{
			{"rows", 16, again}, {"rows", 63, again}, {"rows", 64, once}, {"rows", -64, once}, {"rows", 0, again}, {"rows", math.MinInt, again},
			{"matrices", 1, once}, {"halved", 1, again}, {"nested", 1, once}, {"nested", 0, again}, {"diagonal", 1, again},
			{"tiles", 0, once}, {"clamped", 0, again},
		} {
			r.takes(storesEachTrip{Form: c.form, Move: c.move, X: x, Out: zeros[float32](r, 4, 500, 128)}, c.says)
		}
		r.takes(storesEachTrip{Form: "matrices", Move: 1, X: x, Out: zeros[float32](r, 64, 64).Broadcast(4, 64, 64)}, again)
	})
	s.add("long_body", func(r *rig) { r.run(longBody{warps(1), random[uint32](r, 4000), zeros[int64](r, 4000)}) })
	for _, n := range []int{1 << 15, 1 << 17} {
		s.add(fmt.Sprint("long_rows/", n), func(r *rig) {
			for _, length := range []int{n, n - 8, n/2 + 3} {
				r.takes(longRows{n, random[int16](r, 2, n).Slice(1, 0, length), random[int16](r, n)}, fmt.Sprintf("i16[1 %d]", n/8))
			}
		})
	}
	return s
}

// storesEachTrip may store over what an earlier trip has stored, from other warps.
type storesEachTrip struct {
	one
	Form  string `tile:"const"`
	Move  int    `tile:"const"`
	First int
	X     tile.Array[f16]
	Out   tile.Array[float32]
}

func (k storesEachTrip) Run(tile.Block) {
	store := func(i, matrix, row, column int) {
		x := square(k.X, i, 64)
		k.Out.Index(0, matrix).Tiled(64, 64).StoreAt(tile.MMA(x, x, tile.Zeros[float32](64, 64)), row, column)
	}
	for i := range k.X.Dim(0) {
		switch k.Form {
		case "rows":
			store(i, 0, 200+k.Move*i, 0)
		case "matrices":
			store(i, k.Move*i, 0, 0)
		case "tiles", "clamped":
			x, row := square(k.X, i, 64), i+k.First
			if k.Form == "clamped" {
				row = min(row, 1)
			}
			k.Out.Index(0, 0).Tiled(64, 64).Store(tile.MMA(x, x, tile.Zeros[float32](64, 64)), row, 0)
		case "halved":
			store(i, i/2, 16*(i%2), 0)
		case "nested":
			for j := range k.X.Dim(0) / 2 {
				store((i+j)%4, k.Move*i, 0, 64*j)
			}
		case "diagonal":
			for j := range k.X.Dim(0) / 2 {
				store(i, 0, 64*(i+j), 0)
			}
		}
	}
}

// paged chains two products in a loop that looks its tiles up, and masks some.
type paged struct {
	Rows    int `tile:"const"`
	Q, K, V tile.Array[f16]
	Pages   tile.Array[int]
	Out     tile.Array[float32]
}

func (k paged) Grid() tile.Grid { return k.Q.Tiled(k.Rows, 32).Grid() }

func (k paged) Run(b tile.Block) {
	q, acc := k.Q.Tiled(k.Rows, 32).Load(b.ID(0), 0), tile.Zeros[float32](k.Rows, 32)
	for j := range k.Pages.Len() - b.ID(0) {
		page := k.Pages.At(j)
		scores := tile.MMA(q, square(k.K, page, 32).T(), tile.Zeros[float32](k.Rows, 32))
		weights := tile.MapIndex(scores, func(score float32, at tile.Coord) f16 {
			if 32*j+at[1] > 100+at[0] || 32*j+at[1] < 40 {
				score = 0
			}
			return tile.Convert[f16](min(max(score, -3), 3))
		})
		acc = tile.MMA(weights, square(k.V, page, 32), acc.Scale(-1))
	}
	k.Out.Tiled(k.Rows, 32).Store(acc, b.ID(0), 0)
}

type paired struct {
	X, Y tile.Array[f16]
	Out  tile.Array[float32]
}

func (k paired) Grid() tile.Grid { return k.Out.Tiled(64, 64).Grid() }
func (paired) Hints() tile.Hints { return tile.Hints{Cluster: [3]int{2}, Stages: 3} }

func (k paired) Run(b tile.Block) {
	xs, ys, acc := k.X.Tiled(64, 32), k.Y.Tiled(64, 32).Pad(tile.Convert[f16](1)), tile.Zeros[float32](64, 64)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(b.ID(0), s), ys.Load(b.ID(1), s).T(), acc)
	}
	k.Out.Tiled(64, 64).Store(acc, b.ID(0), b.ID(1))
}

type dequantised struct {
	one
	X   tile.Array[f16]
	W   tile.Array[int8]
	Out tile.Array[float32]
}

func (k dequantised) Run(tile.Block) {
	xs, ws, acc := k.X.Tiled(64, 32), k.W.Tiled(128, 32), tile.Zeros[float32](64, 128)
	for s := range xs.Count(1) {
		acc = tile.MMA(xs.Load(0, s), tile.As[f16](tile.As[float32](ws.Load(0, s)).Scale(2)).T(), acc)
	}
	put2(k.Out, acc)
}

type wholeRows struct {
	one
	From           tile.Array[int]
	X, Out, Halves tile.Array[f16]
	Sums           tile.Array[float32]
}

func (k wholeRows) Run(tile.Block) {
	columns := tile.Iota(1, 1, 64)
	x := k.X.Gather(tile.Convert[f16](5), k.From.Tiled(32).Load(0).Reshape(32, 1), columns)
	k.Out.Scatter(x, tile.Full(33).Sub(tile.Iota(0, 32, 1)), columns)
	k.Sums.Tiled(32, 64).AtomicAdd(tile.As[float32](x), 0, 0)
	k.Halves.Tiled(32, 64).AtomicAdd(x, 0, 0)
}

// runningSums has a loop whose trips would each wait for memory.
type runningSums struct {
	one
	A   tile.Array[int32]
	X   tile.Array[int16]
	Out tile.Array[int32]
}

func (k runningSums) Run(tile.Block) {
	h := tile.Zeros[int32](1, 256)
	for t := range k.Out.Dim(0) {
		h = h.Mul(k.A.Tiled(1, 256).Load(t, 0)).Add(tile.As[int32](k.X.Tiled(1, 256).Load(t, 0).Max(1)))
		k.Out.Tiled(1, 256).Store(h, t, 0)
	}
}

// longBody maps so many elements a thread, by so long a function, that it becomes a loop.
type longBody struct {
	one
	X   tile.Array[uint32]
	Out tile.Array[int64]
}

func (k longBody) Run(tile.Block) {
	put1(k.Out, tile.MapIndex(k.X.Tiled(4096).Load(0), func(x uint32, at tile.Coord) int64 {
		twice := func(x uint32) uint32 { return (x^x>>7)*0x9e3779b1 + (x^x>>13)*0x85ebca6b }
		often := func(x uint32) uint32 { return twice(twice(twice(twice(twice(x))))) }
		return int64(often(often(often(often(often(x)))))) - int64(at[0])
	}))
}

// longRows works in place, on a row that it needs three times.
type longRows struct {
	N         int `tile:"const"`
	X, Weight tile.Array[int16]
}

func (k longRows) Grid() tile.Grid { return k.X.Tiled(1, k.N).Grid() }

func (k longRows) Run(b tile.Block) {
	rows := k.X.Tiled(1, k.N).Pad(-9)
	x := tile.As[int](rows.Load(b.ID(0), 0))
	spread := x.Sub(x.Min(1)).Mul(tile.Iota(1, 1, k.N)).Sum(1)
	y := x.Add(spread).Add(x.ArgMax(1)).Mul(tile.As[int](k.Weight.Tiled(k.N).Load(0)))
	rows.Store(tile.As[int16](y), b.ID(0), 0)
}

// windowMasks compares coordinates with a width that may be anything, in forms of which some wrap around.
type windowMasks struct {
	Width int
	Out   tile.Array[uint8]
}

func (k windowMasks) Grid() tile.Grid { return tile.Blocks(2) }

func (k windowMasks) Run(b tile.Block) {
	k.Out.Tiled(64, 64).Store(tile.MapIndex(tile.Zeros[uint8](64, 64), func(bits uint8, at tile.Coord) uint8 {
		query, key := 64*b.ID(0)+at[0], at[1]
		for _, holds := range [...]bool{query-key < k.Width, key > query-k.Width, key+k.Width >= query, key-query == k.Width} {
			if bits *= 2; holds {
				bits++
			}
		}
		return bits
	}), b.ID(0), 0)
}
