package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// deepestStep is that of weights of 4 bits: a line of 128 bytes.
const deepestStep = 256

// planDequantizing takes the extents of a product. With few rows, threads have all the work,
// and four warpgroups hide each other's waits, with or without taking turns.
func planDequantizing(on card, m, n, k int, turns tile.Switch) scaledPlan {
	plan := func(m, n, k, warps int, stepTime float64) scaledPlan {
		return scaledPlan{tiling{m: m, n: n, k: k}, tile.Hints{Warps: warps, Occupancy: 1}, stepTime}
	}
	rows := tileExtent(m, 8, 64)
	p := plan(rows, 256, 128, 16, 0.95)
	switch {
	case on.compact || on.tall || on.host:
		p = plan(rows, 128, 128, 0, 0)
	case m <= 32:
		p.k, p.hints.PingPong = deepestStep, turns
	case m > 64:
		p, _ = quickest(on, m, n, k, 0, []scaledPlan{p, plan(128, 128, 128, 0, 0.75), plan(256, 128, 128, 0, 1.4)})
	}
	p.splits = m <= p.m
	return p
}

func dequantize[T tile.Float, W packedWeight[T]](q gotile.Queue, op string, c, a tile.Array[T], w W, turns tile.Switch) error {
	on, s := cardOf(q), &steps{q: q}
	p := planDequantizing(on, c.Dim(0), c.Dim(1), a.Dim(1), turns)
	k, depth := dequantizing[T, W]{c: c, w: w, tiles: p.tiling, hints: p.hints}, p.depth(a.Dim(1), 1)
	// Whole tiles spare TMA the edges, where it is slow.
	k.a = temporary[T](s, tile.CeilDiv(a.Dim(0), p.m)*p.m, depth)
	s.launch(interleaving[T]{k.a, a})
	if !p.splits {
		s.launch(k)
		return s.finish(op)
	}
	k.shares = newEvenShares(s, on, c, p.tiling, depth/p.k)
	s.launch(k)
	s.launch(sumShares[T]{c, k.shares, p.n})
	return s.finish(op)
}

// interleave reorders each 32 columns. Done to both factors, it leaves their product the same. The two elements that
// a thread gives tensor cores in one register then lie half a word apart in the weight, where a shift and a mask get both.
func interleave[T any](x tile.Tile[T]) tile.Tile[T] {
	rows, columns := x.Dim(0), x.Dim(1)
	return x.Reshape(rows, columns/32, 8, 4).Permute(0, 1, 3, 2).Reshape(rows, columns)
}

type interleaving[T any] struct{ out, in tile.Array[T] }

func (k interleaving[T]) Grid() tile.Grid { return k.out.Tiled(8, deepestStep).Grid() }

func (k interleaving[T]) Run(b tile.Block) {
	k.out.Tiled(8, deepestStep).Store(interleave(k.in.Tiled(8, deepestStep).Load(b.ID(0), b.ID(1))), b.ID(0), b.ID(1))
}

// dequantizing computes cᵀ = w·aᵀ: tensor cores take only their first factor from registers, and few columns more readily than few rows.
type dequantizing[T tile.Float, W packedWeight[T]] struct {
	c, a   tile.Array[T] // a is interleaved
	w      W
	shares evenShares // if the tiling splits
	tiles  tiling     `tile:"const"`
	hints  tile.Hints `tile:"const"`
}

func (k dequantizing[T, W]) Hints() tile.Hints { return k.hints }

func (k dequantizing[T, W]) Grid() tile.Grid {
	if k.tiles.splits {
		return tile.Blocks(k.shares.workers())
	}
	return k.c.Tiled(k.tiles.m, k.tiles.n).Grid()
}

func (k dequantizing[T, W]) Run(b tile.Block) {
	t, as := k.tiles, k.a.Tiled(k.tiles.m, k.tiles.k)
	sums := func(i, j, first, end int) tile.Tile[float32] {
		acc := tile.Zeros[float32](t.n, t.m)
		for s := first; s < min(end, as.Count(1)); s++ {
			acc = tile.MMA(interleave(k.w.tile(j, s, t.n, t.k)), as.Load(i, s).T(), acc)
		}
		return acc.T()
	}
	if t.splits {
		k.shares.work(b.ID(0), func(j, first, end int) tile.Tile[float32] { return sums(0, j, first, end) })
	} else {
		k.c.Tiled(t.m, t.n).Store(tile.As[T](sums(b.ID(0), b.ID(1), 0, as.Count(1))), b.ID(0), b.ID(1))
	}
}
