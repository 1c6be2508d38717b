package conformance

import (
	"fmt"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestAtomics(t *testing.T) { atomicSuite().test(t) }

func atomicSuite() (s suite) {
	for _, n := range []int{1, 4, 8} {
		s.add(fmt.Sprintf("F24/%d_warps", n), func(r *rig) {
			k := once{warps(n), of[int32](r, 5, 5), zeros[int32](r, 256), zeros[int32](r, 3), of(r, 0, 2, 2, 0, 2)}
			r.run(k)
			want(r, k.Counters, 8, 8)
			wantAll(r, k.Old, 5)
			want(r, k.Bins, 2, 0, 3)
		})
	}
	addF25[float32](&s, "float32")
	addF25[float64](&s, "float64")
	addIntegers[int32](&s, "int32", 0)
	addIntegers[uint32](&s, "uint32", tile.Relaxed)
	addIntegers[int64](&s, "int64", tile.System)
	addIntegers[uint64](&s, "uint64", tile.Relaxed|tile.System)
	addSums[int32](&s, "int32")
	addSums[uint64](&s, "uint64")
	addSums[float32](&s, "float32")
	addSums[float64](&s, "float64")
	addSums[f16](&s, "f16")
	addSums[bf16](&s, "bf16")
	s.add("relay", func(r *rig) {
		k := relay{zeros[int32](r, 1), zeros[int32](r, 41), zeros[int32](r, 41, 256)}
		r.run(k)
		wantEach(r, k.Rows, func(i int) int32 { return int32(i / 256 * (i % 256)) })
	})
	for _, n := range []int{1, 8} {
		s.add(fmt.Sprintf("clock/%d_warps", n), func(r *rig) {
			k := pause{warps(n), zeros[int64](r, 256), zeros[bool](r, 40)}
			r.run(k)
			wantAll(r, k.Spread, 0)
			wantAll(r, k.Waited, true)
		})
	}
	return s
}

type pause struct {
	one
	Spread tile.Array[int64]
	Waited tile.Array[bool]
}

// Run has the block, and then each thread, wait for the clock. A tile of one reading has one value.
func (k pause) Run(b tile.Block) {
	const long = 20_000
	start := tile.Now()
	for tile.Now()-start < long {
	}
	readings := tile.Full(tile.Now(), 256).Add(k.Spread.Tiled(256).Load(0))
	put1(k.Spread, readings.Sub(readings.Min(0)))
	b.Threads(k.Waited.Len(), func(t tile.Thread) {
		for own := tile.Now(); tile.Now()-own < long; {
		}
		k.Waited.Set(tile.Now()-start >= 2*long, t.ID())
	})
}

type once struct {
	one
	Counters, Old, Bins tile.Array[int32]
	Index               tile.Array[int]
}

func (k once) Run(tile.Block) {
	put1(k.Old, tile.Full(tile.AtomicAdd(k.Counters.Ptr(0), 3), 256))
	k.Counters.Tiled(1).AtomicAdd(tile.Full[int32](3, 1), 1)
	k.Bins.ScatterAdd(tile.Full[int32](1, 8), k.Index.Tiled(8).Pad(-1).Load(0))
}

type floatBounds[T tile.Float] struct {
	one
	Cells, X tile.Array[T]
}

// Run updates the first two cells in place, and the other two in shared memory.
func (k floatBounds[T]) Run(b tile.Block) {
	sh := tile.Shared[T](b, 2)
	put1(sh, k.Cells.Tiled(2).Load(1))
	b.Threads(k.X.Len(), func(t tile.Thread) {
		x := k.X.At(t.ID())
		tile.AtomicMax(k.Cells.Ptr(0), x)
		tile.AtomicMin(k.Cells.Ptr(1), x)
		tile.AtomicMax(sh.Ptr(0), x)
		tile.AtomicMin(sh.Ptr(1), x)
	})
	k.Cells.Tiled(2).Store(sh.Tiled(2).Load(0), 1)
}

func addF25[T float32 | float64](s *suite, name string) {
	s.add("F25/"+name, func(r *rig) {
		try := func(top, bottom T, x ...T) {
			k := floatBounds[T]{Cells: of(r, top, bottom, top, bottom), X: of(r, x...)}
			r.run(k)
			for _, v := range x {
				top, bottom = max(top, v), min(bottom, v)
			}
			want(r, k.Cells, top, bottom, top, bottom)
		}
		try(-100, -100, -7, -2, -30)
		try(-2, -1, T(minusZero))
		values := []T{T(-inf), -3, T(minusZero), 0, 2, T(inf), T(nan)}
		for _, cell := range values {
			for _, v := range values {
				try(cell, cell, v)
			}
		}
	})
}

// integerAtomics updates global and shared cells from many threads, then singly to see the old values.
type integerAtomics[T tile.Integer] struct {
	Mode          tile.Mode `tile:"const"`
	X, Cells, Old tile.Array[T]
}

func (k integerAtomics[T]) Grid() tile.Grid { return tile.Blocks(k.X.Dim(0)) }

func (k integerAtomics[T]) Run(b tile.Block) {
	sh, x := tile.Shared[T](b, 8), k.X.Index(0, b.ID(0))
	b.Threads(x.Len(), func(t tile.Thread) {
		k.update(k.Cells, x.At(t.ID()))
		k.update(sh, x.At(t.ID()))
	})
	old, p := k.Old.Index(0, b.ID(0)), x.Ptr(0)
	put1(old, sh.Tiled(8).Load(0))
	old.Set(tile.AtomicSwap(p, 7, k.Mode), 8)
	old.Set(tile.AtomicCAS(p, 6, 1, k.Mode), 9)
	old.Set(tile.AtomicCAS(p, 7, 2, k.Mode), 10)
	tile.AtomicStore(p, tile.AtomicXor(p, 1, k.Mode)+40, k.Mode)
	old.Set(x.At(0), 11)
}

func (k integerAtomics[T]) update(cells tile.Array[T], v T) {
	tile.AtomicAdd(cells.Ptr(0), v, k.Mode)
	tile.AtomicMax(cells.Ptr(1), v, k.Mode)
	tile.AtomicMin(cells.Ptr(2), v, k.Mode)
	tile.AtomicOr(cells.Ptr(3), v&0x5a, k.Mode)
	tile.AtomicAnd(cells.Ptr(4), v|0x5a, k.Mode)
	tile.AtomicXor(cells.Ptr(5), v, k.Mode)
	for seen := tile.AtomicLoad(cells.Ptr(6), k.Mode); ; {
		now := tile.AtomicCAS(cells.Ptr(6), seen, seen+v, k.Mode)
		if now == seen {
			return
		}
		seen = now
	}
}

func addIntegers[T tile.Integer](s *suite, name string, mode tile.Mode) {
	s.add("integers/"+name, func(r *rig) {
		k := integerAtomics[T]{mode, random[T](r, 3, 50), random[T](r, 8), zeros[T](r, 3, 12)}
		r.run(k)
		want(r, k.Old.Index(0, 1).Slice(0, 9, 12), 7, 7, 42)
	})
}

type sums[T tile.Number] struct {
	X, Tiles, Bins, Cells tile.Array[T]
}

func (k sums[T]) Grid() tile.Grid { return k.X.Tiled(8, 32).Grid() }

func (k sums[T]) Run(b tile.Block) {
	x := k.X.Tiled(8, 32).Load(b.ID(0), 0)
	k.Tiles.Tiled(8, 32).AtomicAdd(x, 0, 0)
	k.Bins.ScatterAdd(x, tile.Iota(0, 8, 1).Sub(tile.Iota(1, 1, 32)))
	b.Threads(32, func(t tile.Thread) { tile.AtomicAdd(k.Cells.Ptr(t.ID()%3), k.X.At(b.ID(0), t.ID())) })
}

func addSums[T tile.Number](s *suite, name string) {
	s.add("sums/"+name, func(r *rig) {
		r.run(sums[T]{random[T](r, 37, 32), random[T](r, 9, 32).Slice(0, 0, 7).Slice(1, 1, 30), random[T](r, 5), random[T](r, 3)})
	})
}

// relay has each block wait for the tile that the block before it stores.
type relay struct{ Ticket, Ready, Rows tile.Array[int32] }

func (k relay) Grid() tile.Grid { return tile.Blocks(k.Ready.Len() - 1) }

func (k relay) Run(tile.Block) {
	i := int(tile.AtomicAdd(k.Ticket.Ptr(0), 1))
	for i > 0 && tile.AtomicLoad(k.Ready.Ptr(i)) == 0 {
	}
	rows := k.Rows.Tiled(1, 256)
	rows.Store(rows.Load(i, 0).Add(tile.As[int32](tile.Iota(1, 1, 256))), i+1, 0)
	tile.AtomicStore(k.Ready.Ptr(i+1), 1)
}
