package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

func TestMMA(t *testing.T) { mmaSuite().test(t) }

type mnk = [3]int

var gemmForms = []string{"tile_transposes", "computed_a", "computed_b", "padded", "reused", "rescaled", "twice",
	"accumulate", "transposed_result", "reduced", "atomic"}

// gemm computes C = A·B for A [M,K] and B [K,N].
type gemm[A, B, C tile.Number] struct {
	one
	Tile mnk    `tile:"const"`
	Form string `tile:"const"`
	A    tile.Array[A]
	B    tile.Array[B]
	C    tile.Array[C]
}

func (k gemm[A, B, C]) Grid() tile.Grid { return k.C.Tiled(k.Tile[0], k.Tile[1]).Grid() }

func (k gemm[A, B, C]) Run(b tile.Block) {
	tm, tn, tk := k.Tile[0], k.Tile[1], k.Tile[2]
	i, j := b.ID(0), b.ID(1)
	acc := tile.Zeros[C](tm, tn)
	if k.Form == "accumulate" {
		acc = k.C.Tiled(tm, tn).Load(i, j)
	}
	for s := range tile.CeilDiv(k.A.Dim(1), tk) {
		x, y := k.A.Tiled(tm, tk).Load(i, s), k.B.Tiled(tk, tn).Load(s, j)
		switch k.Form {
		case "tile_transposes":
			x, y = k.A.T().Tiled(tk, tm).Load(s, i).T(), k.B.T().Tiled(tn, tk).Load(j, s).T()
		case "computed_a":
			x = x.Add(x)
		case "computed_b":
			y = y.Maximum(tile.Zeros[B](1, 1))
		case "padded":
			x, y = k.A.Tiled(tm, tk).Pad(tile.Convert[A](1)).Load(i, s), k.B.Tiled(tk, tn).Pad(tile.Convert[B](2)).Load(s, j)
		case "reused":
			acc = acc.Add(tile.As[C](x).Sum(1))
		case "rescaled":
			acc = acc.Scale(tile.Convert[C](-1))
		case "twice":
			acc = tile.MMA(x, y, acc)
		}
		acc = tile.MMA(x, y, acc)
	}
	switch k.Form {
	case "transposed_result":
		k.C.T().Tiled(tn, tm).Store(acc.T(), j, i)
	case "reduced":
		k.C.Tiled(tm, tn).Store(acc.Sub(acc.Max(1)).Add(acc.Min(0)), i, j)
	case "atomic":
		k.C.Tiled(tm, tn).AtomicAdd(acc, i, j)
	default:
		k.C.Tiled(tm, tn).Store(acc, i, j)
	}
}

// matrix makes a random matrix, stored by rows (order 'r') or by columns.
func matrix[T any](r *rig, order byte, rows, columns int) tile.Array[T] {
	if order == 'r' {
		return random[T](r, rows, columns)
	}
	return random[T](r, columns, rows).T()
}

func addGemm[A, B, C tile.Number](s *suite, name, orders, form string, size, tiles mnk, hints one) {
	s.add(name, func(r *rig) {
		r.run(gemm[A, B, C]{hints, tiles, form,
			matrix[A](r, orders[0], size[0], size[2]), matrix[B](r, orders[1], size[2], size[1]), random[C](r, size[0], size[1])})
	})
}

func addType[A, B, C tile.Number](s *suite, name string, orders ...string) {
	for _, o := range orders {
		addGemm[A, B, C](s, "types/"+name+"/"+o, o, "", mnk{80, 48, 160}, mnk{64, 32, 64}, one{})
	}
	addGemm[A, B, C](s, "types/"+name+"/small", "rc", "", mnk{17, 9, 33}, mnk{16, 8, 32}, one{})
}

func mmaSuite() (s suite) {
	addType[bf16, bf16, float32](&s, "bf16", "rc", "rr", "cc", "cr")
	addType[f16, f16, float32](&s, "f16", "rc", "cr")
	addType[f16, f16, f16](&s, "f16_f16", "rc")
	addType[tile.TF32, tile.TF32, float32](&s, "tf32", "rc", "cr")
	addType[tile.E4M3, tile.E4M3, float32](&s, "e4m3", "rc", "cr")
	addType[tile.E5M2, tile.E4M3, float32](&s, "e5m2_e4m3", "rc")
	addType[int8, int8, int32](&s, "int8", "rc", "cr")
	addType[uint8, int8, int32](&s, "uint8_int8", "rc")
	addType[float32, float32, float32](&s, "float32", "rr")
	addType[float64, float64, float64](&s, "float64", "rc")
	addType[int32, int32, int32](&s, "int32", "rr")
	for _, t := range []mnk{{1, 1, 1}, {2, 4, 8}, {8, 64, 16}, {16, 16, 16}, {32, 128, 8}, {64, 8, 16}, {64, 64, 32},
		{64, 256, 16}, {128, 128, 64}, {128, 256, 64}, {256, 64, 128}, {256, 256, 32}} {
		size := mnk{t[0] + t[0]/2, t[1] + min(8, t[1]), 2*t[2] + min(8, t[2])}
		addGemm[bf16, bf16, float32](&s, fmt.Sprintf("tiles/%dx%dx%d", t[0], t[1], t[2]), "rc", "", size, t, one{})
	}
	// The rows of these end within a slab, along K or along N.
	for _, t := range []mnk{{64, 8, 48}, {64, 24, 80}, {128, 88, 96}, {64, 176, 112}, {64, 200, 144}} {
		size := mnk{2*t[0] + 8, 2*t[1] + 8, 2*t[2] + 8}
		addGemm[bf16, bf16, float32](&s, fmt.Sprint("ragged_slab/", t), "rr", "", size, t, one{})
		addGemm[bf16, bf16, float32](&s, fmt.Sprint("ragged_slab/pairs/", t), "rr", "", size, t, one{tile.Hints{Cluster: [3]int{2}}})
	}
	addGemm[tile.E4M3, tile.E4M3, float32](&s, "ragged_slab/e4m3", "rc", "", mnk{72, 40, 352}, mnk{64, 24, 160}, one{})
	for _, form := range []string{"padded", "atomic", "computed_b"} {
		addGemm[f16, f16, float32](&s, "ragged_slab/"+form, "rc", form, mnk{72, 88, 168}, mnk{64, 48, 80}, one{})
	}
	for _, form := range gemmForms {
		addGemm[f16, f16, float32](&s, "forms/"+form, "rc", form, mnk{72, 88, 168}, mnk{64, 64, 32}, one{})
	}
	for _, size := range []mnk{{0, 8, 8}, {70, 72, 0}, {1, 1, 1}, {65, 67, 69}, {130, 37, 64}, {700, 200, 40}} {
		addGemm[bf16, bf16, float32](&s, fmt.Sprintf("sizes/%dx%dx%d", size[0], size[1], size[2]), "rc", "", size, mnk{64, 64, 32}, one{})
	}
	for _, h := range []tile.Hints{{Warps: 1}, {Warps: 2, Stages: 2}, {Warps: 4, Stages: 1}, {Warps: 8, Stages: 3}, {Warps: 16},
		{Stages: 7}, {Occupancy: 2}, {Cluster: [3]int{2, 1, 1}}, {Cluster: [3]int{1, 2, 1}}, {Unchecked: true}} {
		addGemm[bf16, bf16, float32](&s, fmt.Sprint("hints/", h), "rc", "", mnk{264, 72, 136}, mnk{128, 64, 32}, one{h})
	}
	addF23[int8, int32](&s, "int8")
	addF23[f16, float32](&s, "f16")
	addF23[bf16, float32](&s, "bf16")
	s.add("exact_float32", func(r *rig) {
		k := gemm[float32, float32, float32]{Tile: mnk{64, 64, 32},
			A: filled[float32](r, 1+0x1p-20, 64, 1), B: filled[float32](r, 2, 1, 64), C: zeros[float32](r, 64, 64)}
		r.run(k)
		wantAll(r, k.C, 2+0x1p-19)
	})
	s.add("views/host", func(r *rig) {
		a, b := random[bf16](r, 96, 128), random[bf16](r, 96, 128)
		for _, lo := range []int{8, 3} {
			c := random[float32](r, 96, 96)
			r.run(gemm[bf16, bf16, float32]{Tile: mnk{64, 64, 32},
				A: a.Slice(0, lo, 80).Slice(1, lo, lo+77), B: b.Slice(0, 0, 37).Slice(1, lo, lo+77).T(), C: c.Slice(0, lo, 80).Slice(1, lo, lo+37)})
		}
	})
	s.add("views/loaded_bounds", func(r *rig) {
		bounds := of(r, [6]int32{0, 64, 0, 64, 0, 128}, [6]int32{64, 101, 8, 45, 8, 85}, [6]int32{101, 101, 0, 9, 0, 9},
			[6]int32{101, 130, 3, 60, 3, 70}, [6]int32{130, 160, 16, 80, 40, 40}, [6]int32{160, 200, 40, 80, 64, 136})
		r.run(ragged{bounds, random[bf16](r, 200, 136), random[bf16](r, 80, 136), random[bf16](r, 200, 80)})
	})
	s.add("views/batched", func(r *rig) {
		r.run(batched{random[f16](r, 3, 70, 2, 40).Permute(0, 2, 1, 3), random[f16](r, 40, 64).Broadcast(3, 2, 40, 64), random[f16](r, 3, 2, 70, 64)})
	})
	s.add("views/lists", func(r *rig) {
		for _, sizes := range [][]mnk{{{64, 64, 64}, {100, 24, 136}, {0, 8, 8}, {7, 56, 0}, {130, 64, 8}}, {{64, 64, 64}, {33, 21, 45}}} {
			for _, step := range []int{32, 80} {
				k := grouped{Step: step}
				for _, n := range sizes {
					k.Groups = append(k.Groups, group{random[bf16](r, n[0], n[2]), random[bf16](r, n[1], n[2]), random[bf16](r, n[0], n[1])})
				}
				r.run(k)
			}
		}
	})
	for _, c := range []struct {
		queries, keys, d int
		causal           bool
	}{{64, 64, 64, false}, {128, 128, 64, true}, {128, 64, 128, true}, {16, 32, 32, false}, {128, 96, 80, true}} {
		s.add(fmt.Sprint("attention/", c), func(r *rig) {
			input := func() tile.Array[bf16] {
				return generate(r, func(int) bf16 { return tile.Convert[bf16](r.rand.NormFloat64()) }, 200, c.d)
			}
			r.run(attention{c.queries, c.keys, c.d, c.causal, input(), input(), input(), approximate[float32](r, 0.01, 200, c.d)})
		})
	}
	for _, asB := range []bool{false, true} {
		s.add(fmt.Sprint("chained/as_b=", asB), func(r *rig) {
			r.run(chained{AsB: asB, X: random[f16](r, 64, 32), Y: random[f16](r, 150, 32), Z: random[f16](r, 150, 64), Out: random[float32](r, 64, 64)})
		})
	}
	return s
}

// addF23 tries each way to store the operands with two counts of warps.
func addF23[T, Acc tile.Number](s *suite, name string) {
	for _, c := range []struct {
		orders string
		warps  int
	}{{"rr", 1}, {"cr", 4}, {"rc", 8}, {"cc", 1}, {"rr", 4}, {"cr", 8}, {"rc", 1}, {"cc", 4}} {
		s.add(fmt.Sprintf("F23/%s/%s/%d_warps", name, c.orders, c.warps), func(r *rig) {
			for _, known := range [][2]mnk{{{1, 1, 1}, {6, 6, 36}}, {{16, 8, 16}, {10, 10, 30238}}, {{17, 9, 33}, {-3, -4, 2754}}, {{64, 24, 40}, {15, 0, 89795}}} {
				m, n, depth := known[0][0], known[0][1], known[0][2]
				k := gemm[T, T, Acc]{one: warps(c.warps), Tile: mnk{64, 16, 32},
					A: matrixOf[T](r, c.orders[0], m, depth, func(i, k int) int { return (i+2*k)%5 - 2 }),
					B: matrixOf[T](r, c.orders[1], depth, n, func(k, j int) int { return (3*k+j)%7 - 3 }),
					C: zeros[Acc](r, m, n)}
				r.run(k)
				if got := summary(gotiletest.ToSlice(r, k.C)); got != known[1] {
					r.Errorf("size %v: first, last and sum of squares are %v, want %v", known[0], got, known[1])
				}
			}
		})
	}
}

// matrixOf is like matrix, with f(i, j) for its elements.
func matrixOf[T tile.Number](r *rig, order byte, rows, columns int, f func(i, j int) int) tile.Array[T] {
	if order == 'r' {
		return generate(r, func(i int) T { return tile.Convert[T](f(i/columns, i%columns)) }, rows, columns)
	}
	return matrixOf[T](r, 'r', columns, rows, func(j, i int) int { return f(i, j) }).T()
}

// summary returns the first element, the last, and the sum of squares.
func summary[T tile.Number](x []T) [3]int {
	squares := 0
	for _, v := range x {
		squares += tile.Convert[int](v) * tile.Convert[int](v)
	}
	return [3]int{tile.Convert[int](x[0]), tile.Convert[int](x[len(x)-1]), squares}
}

// product stores x·yᵀ, which has at most 64 columns.
func product(x, y, out tile.Array[bf16], step int) {
	xs, ys := x.Tiled(64, step), y.Tiled(64, step)
	for i := range xs.Count(0) {
		acc := tile.Zeros[float32](64, 64)
		for s := range xs.Count(1) {
			acc = tile.MMA(xs.Load(i, s), ys.Load(0, s).T(), acc)
		}
		out.Tiled(64, 64).Store(tile.As[bf16](acc), i, 0)
	}
}

// ragged multiplies views whose edges lie inside the arguments, and are loaded from memory.
type ragged struct {
	Bounds    tile.Array[[6]int32]
	X, Y, Out tile.Array[bf16]
}

func (k ragged) Grid() tile.Grid { return tile.Blocks(k.Bounds.Len()) }

func (k ragged) Run(b tile.Block) {
	at := k.Bounds.At(b.ID(0))
	cut := func(a tile.Array[bf16], rows, columns int) tile.Array[bf16] {
		return a.Slice(0, int(at[rows]), int(at[rows+1])).Slice(1, int(at[columns]), int(at[columns+1]))
	}
	product(cut(k.X, 0, 4), cut(k.Y, 2, 4), cut(k.Out, 0, 2), 32)
}

type group struct{ X, Y, Out tile.Array[bf16] }

type grouped struct {
	Groups []group
	Step   int `tile:"const"`
}

func (k grouped) Grid() tile.Grid { return tile.Blocks(len(k.Groups)) }

func (k grouped) Run(b tile.Block) {
	g := k.Groups[b.ID(0)]
	product(g.X, g.Y, g.Out, k.Step)
}

type batched struct{ X, Y, Out tile.Array[f16] }

func (k batched) Grid() tile.Grid { return tile.Blocks(2, k.X.Dim(1), k.X.Dim(0)) }

func (k batched) Run(b tile.Block) {
	mine := func(a tile.Array[f16]) tile.Array[f16] { return a.Index(0, b.ID(2)).Index(0, b.ID(1)) }
	acc := tile.Zeros[float32](64, 64)
	for s := range tile.CeilDiv(k.X.Dim(3), 16) {
		y := k.Y.Tiled(1, 1, 16, 64).Load(b.ID(2), b.ID(1), s, 0).Reshape(16, 64)
		acc = tile.MMA(mine(k.X).Tiled(64, 16).Load(b.ID(0), s), y, acc)
	}
	mine(k.Out).Tiled(64, 64).Store(tile.As[f16](acc), b.ID(0), 0)
}

type attention struct {
	Queries, Keys, D int  `tile:"const"`
	Causal           bool `tile:"const"`
	Q, K, V          tile.Array[bf16]
	Out              tile.Array[float32]
}

func (k attention) Grid() tile.Grid { return k.Q.Tiled(k.Queries, k.D).Grid() }

func (k attention) Run(b tile.Block) {
	first, end := b.ID(0)*k.Queries, k.K.Dim(0)
	if k.Causal {
		end = min(end, first+k.Queries)
	}
	lowest := float32(math.Inf(-1))
	weight := func(x, top float32) float32 { return mathf.FastExp2((x - top) * 0.125) }
	q := k.Q.Tiled(k.Queries, k.D).Load(b.ID(0), 0)
	top, total, acc := tile.Full(lowest, k.Queries, 1), tile.Zeros[float32](k.Queries, 1), tile.Zeros[float32](k.Queries, k.D)
	for j := range tile.CeilDiv(end, k.Keys) {
		scores := tile.MMA(q, k.K.Tiled(k.Keys, k.D).Load(j, 0).T(), tile.Zeros[float32](k.Queries, k.Keys))
		scores = tile.MapIndex(scores, func(v float32, at tile.Coord) float32 {
			if key := j*k.Keys + at[1]; key >= end || k.Causal && key > first+at[0] {
				return lowest
			}
			return v
		})
		next := top.Maximum(scores.Max(1))
		p, fade := tile.Map2(scores, next, weight), tile.Map2(top, next, weight)
		top, total = next, total.Mul(fade).Add(p.Sum(1))
		acc = tile.MMA(tile.As[bf16](p), k.V.Tiled(k.Keys, k.D).Load(j, 0), acc.Mul(fade))
	}
	k.Out.Tiled(k.Queries, k.D).Store(acc.Div(total), b.ID(0), 0)
}

// chained feeds one product to the next, exactly.
type chained struct {
	one
	AsB     bool `tile:"const"`
	X, Y, Z tile.Array[f16]
	Out     tile.Array[float32]
}

func (k chained) Run(tile.Block) {
	x, acc := k.X.Tiled(64, 32).Load(0, 0), tile.Zeros[float32](64, 64)
	for j := range k.Y.Tiled(64, 32).Count(0) {
		p := tile.As[f16](tile.MMA(x, k.Y.Tiled(64, 32).Load(j, 0).T(), tile.Zeros[float32](64, 64)))
		if z := k.Z.Tiled(64, 64).Load(j, 0); k.AsB {
			acc = tile.MMA(z.T(), p.T(), acc)
		} else {
			acc = tile.MMA(p, z, acc)
		}
	}
	put2(k.Out, acc)
}
