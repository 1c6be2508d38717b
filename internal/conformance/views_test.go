package conformance

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestViews(t *testing.T) { viewSuite().test(t) }

func viewSuite() (s suite) {
	for _, place := range []string{"tile", "threads"} {
		s.add("F5/"+place, func(r *rig) { testQuotients(r, place) })
		s.add("F6/"+place, func(r *rig) { testGathers(r, place) })
	}
	s.add("F12", func(r *rig) {
		buf := counting[float32](r, 0, 24)
		wantRowSums(r, buf.Reshape(6, 4).T().Slice(0, 0, 2).Slice(1, 0, 3), 12, 15)
		wantRowSums(r, buf.Reshape(3, 8).Step(1, 2).Slice(0, 0, 2).Slice(1, 0, 3), 6, 30)
		wantRowSums(r, buf.Slice(0, 0, 3).Broadcast(2, 3), 3, 3)
		wantRowSums(r, buf.Step(0, 5).Slice(0, 0, 2).Reshape(2, 1).Broadcast(2, 3), 0, 15)
		wantRowSums(r, buf.Reshape(3, 8).Step(0, -2).Step(1, -3), 60, 12)
	})
	s.add("F13", func(r *rig) {
		buf := counting[tile.F16](r, 0, 80)
		wantRowSums(r, buf.Slice(0, 0, 64).Reshape(1, 64), 2016)
		wantRowSums(r, buf.Slice(0, 1, 38).Reshape(1, 37), 703)
		wantRowSums(r, buf.Slice(0, 1, 58).Reshape(3, 19).Slice(1, 0, 16), 136, 440, 744)
		for lo := range 9 {
			wantRowSums(r, buf.Slice(0, lo, lo+40).Reshape(1, 40), float32(780+40*lo))
		}
	})
	s.add("F14", func(r *rig) {
		for _, m := range []int32{5, 1, 0} {
			k := scale{X: of[int64](r, 6), Out: of[int64](r, -1), M: m}
			r.run(k)
			want(r, k.Out, 6*int64(m))
		}
		out := of[int64](r, -1)
		r.run(scale{X: zeros[int64](r, 0), Out: out.Slice(0, 0, 0), M: 2})
		want(r, out, -1)
		wantRowSums(r, zeros[float32](r, 3, 0), 0, 0, 0)
	})
	for _, place := range []string{"block", "threads", "tile"} {
		s.add("F15/"+place, func(r *rig) {
			k := aliased{Place: place, A: of[int32](r, 1, 2, 3, 4), B: zeros[int32](r, 4), Out: zeros[int32](r, 4)}
			r.run(k)
			want(r, k.Out, 1, 2, 3, 4)
			k.B = k.A
			r.run(k)
			want(r, k.Out, 11, 12, 13, 14)
			if place != "threads" {
				a := random[int32](r, 300)
				r.run(aliased{Place: place, A: a.Slice(0, 0, 256), B: a.Slice(0, 33, 289).Step(0, -1), Out: random[int32](r, 256)})
			}
		})
	}
	s.add("F16", func(r *rig) {
		copied := filled[float32](r, 9, 8)
		k := padded{X: of[float32](r, -3, -9, -4, -8, -6), Copy: copied.Slice(0, 0, 5), Out: zeros[float32](r, 4)}
		r.run(k)
		want(r, k.Out, -3, -30, -5184, -25)
		want(r, copied, -3, -9, -4, -8, -6, 9, 9, 9)
		for n := range 9 {
			r.run(padded{X: counting[float32](r, -9, 8).Slice(0, 0, n), Copy: filled[float32](r, 9, 8).Slice(0, 0, n), Out: zeros[float32](r, 4)})
		}
	})
	for _, n := range []int{1, 4, 8} {
		s.add(fmt.Sprintf("F21/%d_warps", n), func(r *rig) {
			for _, way := range []string{"gather", "view", "threads", "atomic"} {
				k := ownStores{warps(n), way, filled(r, -1, 1024), zeros[int](r, 1024)}
				r.run(k)
				wantEach(r, k.Out, func(i int) int { return 1023 - i })
			}
		})
	}
	addWindows[uint8](&s, "uint8")
	addWindows[tile.BF16](&s, "bf16")
	addWindows[float32](&s, "float32")
	addWindows[record](&s, "struct")
	s.add("chain", func(r *rig) {
		for _, n := range []int{0, 1, 2} {
			r.run(chain{X: random[int16](r, 3, 20, 24), Out: random[int16](r, 6, 16, 16), N: n})
		}
	})
	s.add("reinterpret", func(r *rig) {
		r.run(reinterpreted{X: random[uint32](r, 5, 6), Bytes: random[uint8](r, 5, 24), Wide: random[uint64](r, 5, 3)})
	})
	s.add("scatter", func(r *rig) {
		order := r.rand.Perm(80)
		r.run(scatter{Rows: generate(r, func(i int) int { return order[i] - 8 }, 64), X: random[record](r, 60, 3), Out: random[record](r, 64, 4)})
	})
	s.add("grid", func(r *rig) {
		k := blockIDs{zeros[[2][3]int](r, 5, 3, 70)}
		r.run(k)
		wantEach(r, k.Out, func(i int) [2][3]int { return [2][3]int{{i / 210, i / 70 % 3, i % 70}, {5, 3, 70}} })
	})
	s.add("lists", func(r *rig) {
		for _, n := range []int{1, 0, 40} {
			k := lists{Pick: generate(r, func(int) int { return r.rand.IntN(n) }, n), Out: random[float32](r, n, 17), Op: doubler{2}}
			for i := range n {
				k.Items = append(k.Items, item{random[float32](r, 1+i%20), []float32{1, 2, 3, 4}[:i%5], int8(i)})
			}
			r.run(k)
		}
	})
	return s
}

// rowSums adds each row up as a tile, and then in a thread, four elements a trip.
type rowSums[T tile.Number] struct {
	one
	X   tile.Array[T]
	Out tile.Array[float32]
}

func (k rowSums[T]) Run(b tile.Block) {
	put1(k.Out.Index(0, 0), tile.As[float32](k.X.Tiled(4, 64).Load(0, 0)).Sum(1).Reshape(4))
	b.Threads(k.X.Dim(0), func(t tile.Thread) {
		at := func(j int) float32 { return tile.Convert[float32](k.X.At(t.ID(), j)) }
		sum, j := float32(0), 0
		for ; j+4 <= k.X.Dim(1); j += 4 {
			sum += at(j) + at(j+1) + at(j+2) + at(j+3)
		}
		for ; j < k.X.Dim(1); j++ {
			sum += at(j)
		}
		k.Out.Set(sum, 1, t.ID())
	})
}

func wantRowSums[T tile.Number](r *rig, x tile.Array[T], sums ...float32) {
	r.Helper()
	k := rowSums[T]{X: x, Out: filled[float32](r, -1, 2, x.Dim(0))}
	r.run(k)
	want(r, k.Out, slices.Repeat(sums, 2)...)
}

type scale struct {
	one
	X, Out tile.Array[int64]
	M      int32
}

func (k scale) Run(tile.Block) { put1(k.Out, k.X.Tiled(32).Load(0).Scale(int64(k.M))) }

type aliased struct {
	one
	Place     string `tile:"const"`
	A, B, Out tile.Array[int32]
}

func (k aliased) Run(b tile.Block) {
	step := func(i int) {
		k.B.Set(k.A.At(i)+10, i)
		k.Out.Set(k.A.At(i), i)
	}
	switch k.Place {
	case "block":
		for i := range k.A.Len() {
			step(i)
		}
	case "threads":
		b.Threads(k.A.Len(), func(t tile.Thread) { step(t.ID()) })
	case "tile":
		put1(k.B, k.A.Tiled(256).Load(0).Add(tile.Full[int32](10, 1)))
		put1(k.Out, k.A.Tiled(256).Load(0))
	}
}

type padded struct {
	one
	X, Copy, Out tile.Array[float32]
}

func (k padded) Run(tile.Block) {
	x := k.X.Tiled(8)
	k.Out.Set(x.Pad(float32(math.Inf(-1))).Load(0).Max(0).Item(), 0)
	k.Out.Set(x.Load(0).Sum(0).Item(), 1)
	k.Out.Set(x.Pad(1).Load(0).Reduce(0, func(a, b float32) float32 { return a * b }).Item(), 2)
	k.Out.Set(x.Pad(-1).Load(0).Add(tile.Full[float32](1, 8)).Sum(0).Item(), 3)
	put1(k.Copy, x.Load(0))
}

// ownStores reads back what other threads of its block have written.
type ownStores struct {
	one
	Way          string `tile:"const"`
	Scratch, Out tile.Array[int]
}

func (k ownStores) Run(b tile.Block) {
	i := tile.Iota(0, 1024)
	if k.Way == "atomic" {
		k.Scratch.Tiled(1024).AtomicAdd(i.Add(tile.Full(1, 1)), 0)
	} else {
		put1(k.Scratch, i)
	}
	switch k.Way {
	case "gather":
		put1(k.Out, k.Scratch.Gather(-2, tile.Full(1023, 1).Sub(i)))
	case "threads":
		b.Threads(1024, func(t tile.Thread) { k.Out.Set(k.Scratch.At(1023-t.ID()), t.ID()) })
	default:
		put1(k.Out, k.Scratch.Step(0, -1).Tiled(1024).Load(0))
	}
}

// window copies a tile between two views, either of which it may overhang on any side.
type window[T any] struct {
	one
	X, Out   tile.Array[T]
	Pad      T
	From, To [2]int
}

func (k window[T]) Run(tile.Block) {
	k.Out.Tiled(16, 32).StoreAt(k.X.Tiled(16, 32).Pad(k.Pad).LoadAt(k.From[0], k.From[1]), k.To[0], k.To[1])
}

func addWindows[T any](s *suite, name string) {
	for _, v := range []struct {
		name string
		of   func(tile.Array[T]) tile.Array[T]
	}{
		{"whole", func(a tile.Array[T]) tile.Array[T] { return a }},
		{"ragged", func(a tile.Array[T]) tile.Array[T] { return a.Slice(0, 0, 21).Slice(1, 0, 37) }},
		{"unaligned", func(a tile.Array[T]) tile.Array[T] { return a.Slice(0, 3, 22).Slice(1, 1, 42) }},
		{"transposed", func(a tile.Array[T]) tile.Array[T] { return a.T() }},
		{"backwards", func(a tile.Array[T]) tile.Array[T] { return a.Step(0, -1).Step(1, -2) }},
	} {
		s.add("window/"+name+"/"+v.name, func(r *rig) {
			k := window[T]{X: v.of(random[T](r, 32, 48)), Pad: randomValues[T](r)()}
			at := [][2]int{{0, 0}, {-3, -5}, {16, 32}, {9, 17}, {-16, 16}, {1 << 32, 0}, {0, math.MinInt}, {math.MaxInt, 1}}
			for i := range at {
				k.From, k.To, k.Out = at[i], at[i*3%4], v.of(random[T](r, 32, 48))
				r.run(k)
				k.From, k.To = k.To, k.From
				r.run(k)
			}
		})
	}
}

type chain struct {
	one
	X, Out tile.Array[int16]
	N      int
}

func (k chain) Run(tile.Block) {
	x, n := k.X.Index(0, k.N), k.N
	for i, v := range [...]tile.Array[int16]{
		x.Slice(0, n, 9+n).Slice(1, 8*n, 19),
		x.Chunk(0, n, 16).Chunk(1, n, 9).T(),
		x.Step(0, -1-n).Step(1, n+1),
		k.X.Permute(2, 0, 1).Index(2, 7*n),
		k.X.Reshape(12, 120).Slice(1, 100+n, 111),
		x.Index(0, n).Slice(0, 2, 9).Broadcast(5+n, 7),
	} {
		put2(k.Out.Index(0, i), v.Tiled(16, 16).Pad(int16(v.Len()+v.Stride(0))).Load(0, 0))
	}
}

type reinterpreted struct {
	one
	X     tile.Array[uint32]
	Bytes tile.Array[uint8]
	Wide  tile.Array[uint64]
}

func (k reinterpreted) Run(tile.Block) {
	put2(k.Bytes, tile.Reinterpret[uint8](k.X).Tiled(8, 32).Load(0, 0))
	tile.Reinterpret[uint16](k.X).Set(7, 2, 3)
	put2(k.Wide, tile.Reinterpret[uint64](k.X).Tiled(8, 4).Load(0, 0))
}

type scatter struct {
	one
	Rows   tile.Array[int]
	X, Out tile.Array[record]
}

func (k scatter) Run(tile.Block) {
	rows, columns := k.Rows.Tiled(64).Load(0).Reshape(64, 1), tile.Iota(1, 1, 4)
	x := k.X.Gather(record{Key: 5}, tile.Iota(0, 64, 1), columns)
	k.Out.Scatter(x, rows, columns)
}

type blockIDs struct{ Out tile.Array[[2][3]int] }

func (k blockIDs) Grid() tile.Grid { return k.Out.Tiled(1, 1, 1).Grid() }

func (k blockIDs) Run(b tile.Block) {
	k.Out.Set([2][3]int{{b.ID(0), b.ID(1), b.ID(2)}, {b.Count(0), b.Count(1), b.Count(2)}}, b.ID(0), b.ID(1), b.ID(2))
}

type item struct {
	X       tile.Array[float32]
	Weights []float32
	Bias    int8
}

type doubler struct{ by float32 }

func (d doubler) apply(x float32) float32 { return d.by * x }

// lists indexes a list by a loaded value, by block and by thread.
type lists struct {
	Items []item
	Pick  tile.Array[int]
	Out   tile.Array[float32]
	Op    interface{ apply(float32) float32 }
}

func (k lists) Grid() tile.Grid { return tile.Blocks(len(k.Items)) }

func (k lists) Run(b tile.Block) {
	out := k.Out.Index(0, b.ID(0))
	x := k.Items[k.Pick.At(b.ID(0))].X.Tiled(8).Load(0)
	for _, w := range k.Items[b.ID(0)].Weights {
		x = x.Scale(w)
	}
	put1(out, x)
	rest := k.Items[b.ID(0):]
	b.Threads(min(len(rest), 9), func(t tile.Thread) {
		it := rest[t.ID()]
		out.Set(k.Op.apply(it.X.At(it.X.Len()-1))+float32(int(it.Bias)+len(it.Weights)), 8+t.ID())
	})
}
