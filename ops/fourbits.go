package ops

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Int4MatMul computes c = a·b, for shapes [M,N] and [M,K], and a weight b of 4-bit integers in pairs along K: [K/2,N].
// It is fastest where b is contiguous along K, as the T() of a layer's weight is, and scales and zeros along N.
//
// Each column of b is G groups of one size, which is a power of two or all of K. Its elements stand for (b - zero)·scale,
// rounded to T, where scales and zeros are [G,N]. A zero Array for zeros stands for 8s.
//
// A first launch copies a to a temporary array, in the order that makes b quickest to unpack. So does [MXFP4MatMul].
func Int4MatMul[T tile.F16 | tile.BF16](q gotile.Queue, c, a tile.Array[T], b tile.Array[tile.Uint4x2], scales tile.Array[T], zeros tile.Array[int8]) error {
	const op = "Int4MatMul"
	m, n, k, groups := fromEnd(c, 2), fromEnd(c, 1), fromEnd(a, 1), fromEnd(scales, 2)
	if !hasShape(c, m, n) || !hasShape(a, m, k) || k%2 != 0 || !hasShape(b, k/2, n) || !hasShape(scales, groups, n) || !isZero(zeros) && !sameShape(zeros, scales) {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [M,N], [M,K] and [K/2,N], and [G,N] for scales and any zeros, but c is %s, a is %s, b is %s, scales is %s and zeros is %s",
			op, describe(c), describe(a), describe(b), describe(scales), describe(zeros))
	}
	w := int4Weight[T]{pairs: b.T(), scales: scales.T(), group: tileExtent(k/max(groups, 1), 2, 1<<62), hasZeros: !isZero(zeros)}
	if groups > 1 && w.group*groups != k || groups == 0 && k > 0 {
		return fmt.Errorf("ops.%s: a group must be a power of two from 2 on, or all of K, but K is %d and scales is %s", op, k, describe(scales))
	} else if w.run = min(w.group, deepestStep); w.hasZeros {
		w.zeros = zeros.T()
	}
	if err := cmp.Or(checkOutput(op, []string{"c", "a", "scales"}, c, a, scales), checkOutput(op, []string{"c", "b"}, c, b),
		checkOutput(op, []string{"c", "zeros"}, c, zeros)); err != nil || c.Len() == 0 {
		return err
	}
	return dequantize(q, op, c, a, w, tile.On)
}

// MXFP4MatMul computes c = a·b, for shapes [M,N] and [M,K], and a weight b of 4-bit floats in pairs along K: [K/2,N].
// Each 32 along K have a scale, in [K/32,N]. It is fastest where b is contiguous along K, as the T() of a layer's weight is.
func MXFP4MatMul(q gotile.Queue, c, a tile.Array[tile.BF16], b tile.Array[tile.E2M1x2], scales tile.Array[tile.E8M0]) error {
	const op = "MXFP4MatMul"
	m, n, k := fromEnd(c, 2), fromEnd(c, 1), fromEnd(a, 1)
	if !hasShape(c, m, n) || !hasShape(a, m, k) || k%mxBlock != 0 || !hasShape(b, k/2, n) || !hasShape(scales, k/mxBlock, n) {
		return fmt.Errorf("ops.%s: c = a·b needs shapes [M,N], [M,K] and [K/2,N], and [K/32,N] for scales, but c is %s, a is %s, b is %s and scales is %s",
			op, describe(c), describe(a), describe(b), describe(scales))
	}
	if err := cmp.Or(checkOutput(op, []string{"c", "a"}, c, a), checkOutput(op, []string{"c", "b"}, c, b),
		checkOutput(op, []string{"c", "scales"}, c, scales)); err != nil || c.Len() == 0 {
		return err
	}
	return dequantize(q, op, c, a, mxWeight{b.T(), scales.T()}, tile.Off)
}

// A packedWeight has a row for each column of the result. tile returns tile (j, s) of n rows and so much of K.
type packedWeight[T any] interface {
	tile(j, s, n, depth int) tile.Tile[T]
}

type int4Weight[T tile.Float] struct {
	pairs    tile.Array[tile.Uint4x2]
	scales   tile.Array[T]
	zeros    tile.Array[int8]
	group    int
	run      int  `tile:"const"` // a group, or the deepest step if that is less
	hasZeros bool `tile:"const"`
}

func (w int4Weight[T]) tile(j, s, n, depth int) tile.Tile[T] {
	run := min(w.run, depth)
	groups, at := depth/run, s*depth/w.run
	if w.run == deepestStep { // the group is a step or more
		at = s * depth / w.group
	}
	zeros := tile.Full[int8](8, n, groups)
	if w.hasZeros {
		zeros = w.zeros.Tiled(n, groups).LoadAt(j*n, at)
	}
	scales := w.scales.Tiled(n, groups).LoadAt(j*n, at).Reshape(n, groups, 1)
	values := tile.Unpack[T](w.pairs.Tiled(n, depth/2).Load(j, s), 1).Reshape(n, groups, run)
	return values.Sub(tile.As[T](zeros).Reshape(n, groups, 1)).Mul(scales).Reshape(n, depth)
}

// mxBlock is the elements that share an E8M0.
const mxBlock = 32

type mxWeight struct {
	pairs  tile.Array[tile.E2M1x2]
	scales tile.Array[tile.E8M0]
}

func (w mxWeight) tile(j, s, n, depth int) tile.Tile[tile.BF16] {
	blocks := depth / mxBlock
	scales := tile.As[tile.BF16](tile.Map(w.scales.Tiled(n, blocks).Load(j, s), tile.E8M0.Float32))
	values := tile.Unpack[tile.BF16](w.pairs.Tiled(n, depth/2).Load(j, s), 1)
	return values.Reshape(n, blocks, mxBlock).Mul(scales.Reshape(n, blocks, 1)).Reshape(n, depth)
}

func dequantize[T tile.Float, W packedWeight[T]](q gotile.Queue, op string, c, a tile.Array[T], w W, turns tile.Switch) error {
	on, s := cardOf(q), &steps{q: q}
	p, split := quickest(on, c.Dim(0), c.Dim(1), a.Dim(1), 0, dequantizingPlans(on, c.Dim(0), turns))
	// Whole tiles spare TMA the edges, where it is slow.
	interleaved := temporary[T](s, tile.CeilDiv(a.Dim(0), p.m)*p.m, split.count*split.steps*p.k)
	s.launch(interleaving[T]{interleaved, a})
	s.launch(dequantizing[T, W]{c, interleaved, w, split, p.tiling, p.hints})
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
	c, a  tile.Array[T] // a is interleaved
	w     W
	parts parts
	tiles tiling     `tile:"const"`
	hints tile.Hints `tile:"const"`
}

func (k dequantizing[T, W]) Hints() tile.Hints { return k.hints }

func (k dequantizing[T, W]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.c.Dim(0), k.tiles.m), tile.CeilDiv(k.c.Dim(1), k.tiles.n), k.parts.count)
}

func (k dequantizing[T, W]) Run(b tile.Block) {
	t, i, j := k.tiles, b.ID(0), b.ID(1)
	as, acc := k.a.Tiled(t.m, t.k), tile.Zeros[float32](t.n, t.m)
	first, steps := k.parts.of(b.ID(2), as.Count(1))
	for s := range steps {
		acc = tile.MMA(interleave(k.w.tile(j, first+s, t.n, t.k)), as.Load(i, first+s).T(), acc)
	}
	last := true
	if t.splits {
		acc, last = tile.Join(b, 2, acc, tile.Tile[float32].Add)
	}
	if last {
		k.c.Tiled(t.m, t.n).Store(tile.As[T](acc.T()), i, j)
	}
}
