package ops

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// scaleBlock is the run along K, and for b also along N, that has one scale.
const scaleBlock = 128

// BlockScaledMatMul computes c = a·b, for shapes [M,N], [M,K] and [K,N], where each 1×128 of a and each 128×128 of b has a scale.
// The scales are [M,K/128] and [K/128,N/128], rounded up. Each block's products are summed before they are scaled, and added in float32.
// It is fastest where a and b are contiguous along K, and aScales along M.
func BlockScaledMatMul[T tile.E4M3 | tile.E5M2, Out tile.Float](q gotile.Queue, c tile.Array[Out], a tile.Array[T], aScales tile.Array[float32], b tile.Array[T], bScales tile.Array[float32]) error {
	if err := checkBlockScaled("BlockScaledMatMul", c, a, aScales, b, bScales); err != nil || c.Len() == 0 {
		return err
	}
	on := cardOf(q)
	p, split := quickest(on, c.Dim(0), c.Dim(1), a.Dim(1), 0, blockScaledPlans(on, c.Dim(0), true))
	return q.Launch(blockScaledMatMul[T, Out]{blockScaled[T, Out]{c, a, b, aScales, bScales, p.tiling, p.hints}, split})
}

// GroupedBlockScaledMatMul is [BlockScaledMatMul] with a weight for each group of rows, as a mixture of experts has: b is [G,K,N],
// and bScales [G,K/128,N/128]. Group g is the rows from ends[g-1], or 0, up to ends[g]. G is at most 2,048, and M at most 2³⁰.
//
// ends stays on the device. If it falls, or passes M, that is a Fault. Rows past its last are left as they are.
// A first launch makes a small table of the groups' tiles.
func GroupedBlockScaledMatMul[T tile.E4M3 | tile.E5M2, Out tile.Float](q gotile.Queue, c tile.Array[Out], a tile.Array[T], aScales tile.Array[float32],
	b tile.Array[T], bScales tile.Array[float32], ends tile.Array[int32]) error {
	const op = "GroupedBlockScaledMatMul"
	groups := fromEnd(ends, 1)
	err := cmp.Or(checkEnds(op, ends, c), checkBlockScaled(op, c, a, aScales, b, bScales, groups), checkApart(op, overlap.Out("c", c), overlap.In("ends", ends)))
	if err != nil || c.Len() == 0 || groups == 0 {
		return err
	}
	on, s := cardOf(q), &steps{q: q}
	p, _ := quickest(on, c.Dim(0), c.Dim(1), a.Dim(1), groups, blockScaledPlans(on, tile.CeilDiv(2*c.Dim(0), groups), false)) // groups are uneven
	s.launch(groupedBlockScaled[T, Out]{blockScaled[T, Out]{c, a, b, aScales, bScales, p.tiling, p.hints}, bandsOf(s, ends, c.Dim(0), p.m)})
	return s.finish(op)
}

// checkBlockScaled takes the leading extents of b and its scales.
func checkBlockScaled[T, Out any](op string, c tile.Array[Out], a tile.Array[T], aScales tile.Array[float32], b tile.Array[T], bScales tile.Array[float32], groups ...int) error {
	m, n, k := fromEnd(c, 2), fromEnd(c, 1), fromEnd(a, 1)
	deep, wide := tile.CeilDiv(k, scaleBlock), tile.CeilDiv(n, scaleBlock)
	if !hasShape(c, m, n) || !hasShape(a, m, k) || !hasShape(b, append(groups, k, n)...) {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [M,N], [M,K] and [K,N], with any groups first in b, but c is %s, a is %s and b is %s", op, describe(c), describe(a), describe(b))
	} else if want := append(groups, deep, wide); !hasShape(aScales, m, deep) || !hasShape(bScales, want...) {
		return fmt.Errorf("ops.%s: the scales need shapes %v and %v, but aScales is %s and bScales is %s", op, []int{m, deep}, want, describe(aScales), describe(bScales))
	}
	return checkApart(op, overlap.Out("c", c), overlap.In("a", a), overlap.In("aScales", aScales), overlap.In("b", b),
		overlap.In("bScales", bScales))
}

// blockScaled is one product. A tile of it is one or two blocks of b wide, and each of those has sums of its own.
type blockScaled[T, Out tile.Float] struct {
	c                tile.Array[Out]
	a, b             tile.Array[T]
	aScales, bScales tile.Array[float32]
	tiles            tiling     `tile:"const"`
	hints            tile.Hints `tile:"const"`
}

func (p blockScaled[T, Out]) Hints() tile.Hints { return p.hints }

// sums adds up the tile that starts at a row and a column, over so many steps.
func (p blockScaled[T, Out]) sums(row, column, first, steps int) [2]tile.Tile[float32] {
	t := p.tiles
	turned := func(x tile.Tile[float32]) tile.Tile[float32] {
		if t.transposed {
			return x.T()
		}
		return x
	}
	zeros := turned(tile.Zeros[float32](t.m, scaleBlock))
	acc := [2]tile.Tile[float32]{zeros, zeros}
	for s := range steps {
		s += first
		// Scales that are loaded together share one barrier.
		aScales, bScales := turned(p.aScales.Tiled(t.m, 1).LoadAt(row, s)), [2]tile.Tile[float32]{}
		for i := range t.n / scaleBlock {
			bScales[i] = p.bScales.Tiled(1, 1).Load(s, column/scaleBlock+i)
		}
		a := p.a.Tiled(t.m, t.k).LoadAt(row, s*t.k)
		for i := range t.n / scaleBlock {
			x, y := a, p.b.Tiled(t.k, scaleBlock).LoadAt(s*t.k, column+i*scaleBlock)
			if t.transposed {
				x, y = y.T(), x.T()
			}
			acc[i] = acc[i].Add(tile.MMA(x, y, zeros).Mul(aScales.Mul(bScales[i])))
		}
	}
	return [2]tile.Tile[float32]{turned(acc[0]), turned(acc[1])}
}

func (p blockScaled[T, Out]) store(sums [2]tile.Tile[float32], row, column int) {
	for i := range p.tiles.n / scaleBlock {
		p.c.Tiled(p.tiles.m, scaleBlock).StoreAt(tile.As[Out](sums[i]), row, column+i*scaleBlock)
	}
}

type blockScaledMatMul[T, Out tile.Float] struct {
	blockScaled[T, Out]
	parts parts
}

func (k blockScaledMatMul[T, Out]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.c.Dim(0), k.tiles.m), tile.CeilDiv(k.c.Dim(1), k.tiles.n), k.parts.count)
}

func (k blockScaledMatMul[T, Out]) Run(b tile.Block) {
	row, column := b.ID(0)*k.tiles.m, b.ID(1)*k.tiles.n
	first, steps := k.parts.of(b.ID(2), k.aScales.Dim(1))
	sums, last := k.sums(row, column, first, steps), true
	if k.tiles.splits { // such a tile is one block wide
		sums[0], last = tile.Join(b, 2, sums[0], tile.Tile[float32].Add)
	}
	if last {
		k.store(sums, row, column)
	}
}

type groupedBlockScaled[T, Out tile.Float] struct {
	blockScaled[T, Out]
	bands tile.Array[band]
}

func (k groupedBlockScaled[T, Out]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.c.Dim(1), k.tiles.n), k.bands.Len())
}

func (k groupedBlockScaled[T, Out]) Run(b tile.Block) {
	g, row, end, j := findInBands(k.bands, b, k.tiles.m)
	if row >= end {
		return
	}
	// A group's last tile takes in rows of the next, since TMA clips only at an array's edge. Their sums are not stored.
	p, column := k.blockScaled, j*k.tiles.n
	p.c, p.b, p.bScales = p.c.Slice(0, 0, end), p.b.Index(0, g), p.bScales.Index(0, g)
	p.store(p.sums(row, column, 0, p.aScales.Dim(1)), row, column)
}
