package ops

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// GroupedMatMul computes c[i] = a[i]·b[i] for each i, as [MatMul] does, in one
// launch. The groups are matrices, and may differ in all three sizes.
func GroupedMatMul[T, Out tile.Number](q gotile.Queue, c []tile.Array[Out], a, b []tile.Array[T]) error {
	if len(a) != len(c) || len(b) != len(c) {
		return fmt.Errorf("ops.GroupedMatMul: the lists need one length, but c has %d arrays, a has %d and b has %d", len(c), len(a), len(b))
	}
	groups, arguments := make([]group[T, Out], 0, len(c)), make([]overlap.Argument, 0, 3*len(c))
	depth := 0
	for i := range c {
		if err := checkProduct("GroupedMatMul", c[i], a[i], b[i]); err != nil {
			return fmt.Errorf("%w (group %d)", err, i)
		} else if c[i].Rank() != 2 {
			return fmt.Errorf("ops.GroupedMatMul: groups are matrices, but c is %s (group %d)", describe(c[i]), i)
		}
		arguments = append(arguments, overlap.Out("c", c[i]).At(i), overlap.In("a", a[i]).At(i), overlap.In("b", b[i]).At(i))
		if c[i].Len() > 0 {
			groups = append(groups, group[T, Out]{c: c[i], a: a[i], b: b[i]})
			depth = max(depth, a[i].Dim(1))
		}
	}
	if err := checkApart("GroupedMatMul", arguments...); err != nil || len(groups) == 0 {
		return err
	}
	const sampled = 32
	on := cardOf(q)
	p := problem{on, factorsOf[Out](on, leastAlong(1, a), leastAlong(0, b), depth), nil, depth, len(groups), true}
	p.multicasts = false // neighbours may be of different groups
	if on.cramped() {    // a thread has no registers for a group's arrays beside 128 sums
		p.mostSums = min(p.mostSums, 128*128)
	}
	for i := 0; i < len(groups); i += tile.CeilDiv(len(groups), sampled) {
		p.results = append(p.results, [2]int{groups[i].c.Dim(0), groups[i].c.Dim(1)})
	}
	tiles, _ := p.best()
	blocks := 0
	for i, g := range groups {
		if tiles.transposed {
			g.c, g.a, g.b = g.c.T(), g.b.T(), g.a.T()
		}
		g.firstBlock, blocks = blocks, blocks+tile.CeilDiv(g.c.Dim(0), tiles.m)*tile.CeilDiv(g.c.Dim(1), tiles.n)
		groups[i] = g
	}
	alike := !slices.ContainsFunc(groups, func(g group[T, Out]) bool { return g.a.Dim(1) != depth })
	switch {
	case sizeOf[T]() == 8:
		return q.Launch(groupedMatMul[T, T, Out]{groups, blocks, tiles, alike})
	case !isInteger[T]():
		return q.Launch(groupedMatMul[T, float32, Out]{groups, blocks, tiles, alike})
	case fitsInt32[T](depth):
		return q.Launch(groupedMatMul[T, int32, Out]{groups, blocks, tiles, alike})
	}
	return q.Launch(groupedMatMul[T, int64, Out]{groups, blocks, tiles, alike})
}

// leastAlong returns a matrix that is not contiguous along an axis, if there is one: all are then read as it is.
func leastAlong[T any](axis int, matrices []tile.Array[T]) tile.Array[T] {
	return matrices[max(0, slices.IndexFunc(matrices, func(m tile.Array[T]) bool { return m.Stride(axis) != 1 }))]
}

type group[T, Out any] struct {
	c          tile.Array[Out]
	a, b       tile.Array[T]
	firstBlock int
}

type groupedMatMul[T, Acc, Out tile.Number] struct {
	groups []group[T, Out]
	blocks int
	tiles  tiling `tile:"const"`
	alike  bool   `tile:"const"` // all groups have one depth, so blocks are equally long and need no tickets
}

func (k groupedMatMul[T, Acc, Out]) Grid() tile.Grid { return tile.Blocks(k.blocks) }

func (k groupedMatMul[T, Acc, Out]) Run(b tile.Block) {
	lo, hi := 0, len(k.groups)
	for hi-lo > 1 {
		if mid := (lo + hi) / 2; k.groups[mid].firstBlock <= b.ID(0) {
			lo = mid
		} else {
			hi = mid
		}
	}
	g, depth := k.groups[lo], k.groups[0].a.Dim(1)
	if !k.alike {
		depth = g.a.Dim(1)
	}

	// Go in bands of a few tiles, so that blocks that run together share operands in the cache, and neighbours the larger one.
	const band = 16
	fast, slow := 0, 1
	if k.tiles.m > k.tiles.n {
		fast, slow = 1, 0
	}
	id, tiles := b.ID(0)-g.firstBlock, g.c.Tiled(k.tiles.m, k.tiles.n)
	first := id / (band * tiles.Count(slow)) * band
	id, width := id-first*tiles.Count(slow), min(band, tiles.Count(fast)-first)
	var at [2]int
	at[fast], at[slow] = first+id%width, id/width
	multiplyTile[Acc](g.c, g.a, g.b, k.tiles, at[0], at[1], depth)
}
