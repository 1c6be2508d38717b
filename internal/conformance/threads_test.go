package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/layout"
	"github.com/gotile/gotile/tile"
)

func TestThreads(t *testing.T) { threadSuite().test(t) }

func threadSuite() (s suite) {
	s.add("any_count", func(r *rig) {
		for _, n := range []int{0, 1, 33, 1025, 5000} {
			k := identities{N: n, Out: zeros[row](r, n)}
			r.run(k)
			wantEach(r, k.Out, func(i int) row { return row{i, n, i % 32, i / 32} })
		}
	})
	for _, n := range []int{1, 20, 64, 100, 1024} {
		for _, way := range []string{"F22", "early_return", "tree", "branches", "shuffle", "ballot", "warp_loops"} {
			s.add(fmt.Sprintf("%s/%d", way, n), func(r *rig) {
				k := cooperate{Way: way, N: n, X: random[int32](r, n), Out: zeros[int32](r, n)}
				r.run(k)
				if way == "F22" && n == 64 {
					want(r, k.Out.Slice(0, 0, 2), 202, 404)
					want(r, k.Out.Slice(0, 63, 64), 400)
				}
			})
		}
	}
	for _, n := range []int{64, 70} {
		s.add(fmt.Sprint("plenary/", n), func(r *rig) { r.run(plenary{N: n, Leaves: true, Out: zeros[uint32](r, n)}) })
	}
	s.add("shuffle_struct", func(r *rig) { r.run(shuffled{X: random[record](r, 64)}) })
	for _, n := range []int{0, 1, 8} {
		s.add(fmt.Sprintf("shared/meeting/%d_warps", n), func(r *rig) {
			r.run(meeting{warps(n), random[int32](r, 20*16, 32), random[int32](r, 20*16, 32)})
		})
	}
	s.add("shared/fresh", func(r *rig) {
		k := fresh{Trips: 3, Out: filled[int32](r, -1, 300)}
		r.run(k)
		wantAll(r, k.Out, 3*40)
	})
	s.add("shared/product", func(r *rig) {
		r.run(dequantize{Packed: random[uint8](r, 64, 48), X: random[f16](r, 64, 96), Out: random[float32](r, 64)})
	})
	s.add("shared/swizzle", func(r *rig) {
		k := swizzled{X: counting[int32](r, 0, 1024), Out: zeros[int32](r, 1024)}
		r.run(k)
		wantEach(r, k.Out, func(i int) int32 { return int32(i%32*32 + i/32) })
	})
	return s
}

// plenary meets before any thread can have left, and perhaps again after some have.
type plenary struct {
	one
	N      int  `tile:"const"`
	Leaves bool `tile:"const"`
	Out    tile.Array[uint32]
}

func (k plenary) Run(b tile.Block) {
	sh := tile.Shared[uint32](b, k.N)
	b.Threads(k.N, func(t tile.Thread) {
		sh.Set(t.Ballot(t.ID()%3 == 0)+tile.Shuffle(t, uint32(t.ID()), t.Lane()^1), t.ID())
		t.Sync()
		v := sh.At(k.N - 1 - t.ID())
		if k.Leaves {
			if t.ID()%5 == 0 {
				return
			}
			t.Sync()
			v += t.Ballot(true)
		}
		k.Out.Set(v, t.ID())
	})
}

func TestPlenaryMeetingsCallNoRoll(t *testing.T) {
	p, err := gotile.Compile(plenary{N: 64, Out: gotiletest.New[uint32](t, gotiletest.Open(t, "cpu"), 64)}, "sm_90a")
	if err != nil {
		t.Fatal(err)
	} else if text := p.PTX(); strings.Count(text, "vote.") != 1 || strings.Contains(text, "redux.") {
		t.Errorf("want one vote and no redux in\n%s", text)
	}
}

type identities struct {
	one
	N   int
	Out tile.Array[row]
}

func (k identities) Run(b tile.Block) {
	b.Threads(k.N, func(t tile.Thread) { k.Out.Set(row{t.ID(), t.Count(), t.Lane(), t.Warp()}, t.ID()) })
}

type cooperate struct {
	one
	Way    string `tile:"const"`
	N      int    `tile:"const"`
	X, Out tile.Array[int32]
}

func (k cooperate) Run(b tile.Block) {
	sh := tile.Shared[int32](b, k.N)
	b.Threads(k.N, func(t tile.Thread) {
		id, x := t.ID(), k.X.At(t.ID())
		lanes := min(32, k.N-32*t.Warp())
		var acc int32
		switch k.Way {
		case "F22":
			for i := range 4 {
				sh.Set(int32(id+100*i), id)
				t.Sync()
				v := sh.At((id + 1) % k.N)
				t.Sync()
				if (id+i)%2 != 0 {
					continue
				}
				acc += v
			}
		case "early_return":
			for i := range 4 {
				if id >= k.N>>i || x&15 == int32(i) {
					return
				}
				sh.Set(x+acc, id)
				t.Sync()
				acc += sh.At(id / 2)
				k.Out.Set(acc+int32(t.Ballot(true)), id)
				t.Sync()
			}
		case "tree":
			sh.Set(x, id)
			for step := 1; step < k.N; step *= 2 {
				t.Sync()
				if id%(2*step) == 0 && id+step < k.N {
					*sh.Ptr(id) += sh.At(id + step)
				}
			}
			t.Sync()
			acc = sh.At(0)
		case "branches":
			for range x & 7 {
				acc = acc*3 + x
			}
			sh.Set(acc, id)
			if k.X.At(0)&1 == 0 {
				t.Sync()
			} else {
				acc++
				t.Sync()
			}
			acc += sh.At(k.N - 1 - id)
		case "shuffle":
			acc = x
			for d := 1; d < 32; d *= 2 {
				if below := tile.Shuffle(t, acc, max(0, t.Lane()-d)); t.Lane() >= d {
					acc += below
				}
			}
			acc += tile.Shuffle(t, x, int(x&31)%lanes)
		case "ballot":
			if x&3 == 0 {
				return
			}
			acc = int32(t.Ballot(x > 0))
		case "warp_loops":
			for i := range t.Warp() % 3 {
				sh.Set(x+acc, id)
				t.SyncWarp()
				acc += sh.At(32*t.Warp() + (t.Lane()+i+1)%lanes)
				t.SyncWarp()
			}
		}
		k.Out.Set(acc, id)
	})
}

type shuffled struct {
	one
	X tile.Array[record]
}

func (k shuffled) Run(b tile.Block) {
	b.Threads(64, func(t tile.Thread) { k.X.Set(tile.Shuffle(t, k.X.At(t.ID()), t.Lane()^5), t.ID()) })
}

// meeting passes data back and forth between tile, thread and block code, with no barrier of its own.
type meeting struct {
	one
	X, Out tile.Array[int32]
}

func (k meeting) Grid() tile.Grid { return k.X.Tiled(16, 32).Grid() }

func (k meeting) Run(b tile.Block) {
	sh := tile.Shared[int32](b, 16, 32)
	x := k.X.Tiled(16, 32).Load(b.ID(0), 0)
	for i := range b.ID(0) % 4 {
		put2(sh, x)
		b.Threads(16, func(t tile.Thread) {
			for j := 1; j < 32; j++ {
				*sh.Ptr(t.ID(), j) += sh.At(t.ID(), j-1)
			}
		})
		sh.Set(sh.At(15, 31), i, 0)
		b.Threads(512, func(t tile.Thread) { *sh.Ptr(t.ID()%16, t.ID()/16) ^= int32(t.ID()) })
		x = x.Add(sh.T().Tiled(32, 16).LoadAt(i, -i).Reshape(16, 32))
	}
	k.Out.Tiled(16, 32).Store(x, b.ID(0), 0)
}

type fresh struct {
	Trips int
	Out   tile.Array[int32]
}

func (k fresh) Grid() tile.Grid { return tile.Blocks(k.Out.Len()) }

func (k fresh) Run(b tile.Block) {
	var total int32
	for range k.Trips {
		sh := tile.Shared[int32](b, 7)
		b.Threads(40, func(t tile.Thread) { tile.AtomicAdd(sh.Ptr(t.ID()%7), 1) })
		total += sh.Tiled(8).Load(0).Sum(0).Item()
	}
	k.Out.Set(total, b.ID(0))
}

// dequantize has thread code make an operand of a product, and read its result.
type dequantize struct {
	one
	Packed tile.Array[uint8]
	X      tile.Array[f16]
	Out    tile.Array[float32]
}

func (k dequantize) Run(b tile.Block) {
	weights, result := tile.Shared[f16](b, 64, 32), tile.Shared[float32](b, 64, 64)
	acc := tile.Zeros[float32](64, 64)
	for s := range k.X.Dim(1) / 32 {
		b.Threads(64*32, func(t tile.Thread) {
			i, j := t.ID()/32, t.ID()%32
			weights.Set(tile.Convert[f16](k.Packed.At(i, 16*s+j/2)>>(j%2*4)&15), i, j)
		})
		acc = tile.MMA(k.X.Tiled(64, 32).Load(0, s), weights.Tiled(64, 32).Load(0, 0).T(), acc)
	}
	put2(result, acc)
	b.Threads(64, func(t tile.Thread) { k.Out.Set(result.At(t.ID(), 63-t.ID()), t.ID()) })
}

type swizzled struct {
	one
	X, Out tile.Array[int32]
}

func (k swizzled) Run(b tile.Block) {
	sh := tile.Shared[int32](b, 1024)
	transposed, swizzle := layout.MustParse("(32,32):(32,1)"), layout.Swizzle{Bits: 5, Base: 0, Shift: 5}
	b.Threads(1024, func(t tile.Thread) { sh.Set(k.X.At(t.ID()), swizzle.At(t.ID())) })
	b.Threads(1024, func(t tile.Thread) { k.Out.Set(sh.At(swizzle.At(transposed.At(t.ID()))), t.ID()) })
}
