package ops

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// Int4MatMul computes c = a·b, for shapes [M,N] and [M,K], and a weight b of 4-bit integers in pairs along K: [K/2,N].
// It is fastest where b is contiguous along K, as the T() of a layer's weight is, and scales and zeros along N.
//
// Each column of b is G groups of one size, which is a power of two or all of K. Its elements stand for (b - zero)·scale,
// rounded to T, where scales and zeros are [G,N]. A zero Array for zeros stands for 8s.
//
// A first launch copies a to a temporary array, in the order that makes b quickest to unpack. For few rows,
// a third adds up the sums of several blocks. The same goes for [MXFP4MatMul].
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
	err := checkApart(op, overlap.Out("c", c), overlap.In("a", a), overlap.In("b", b), overlap.In("scales", scales), overlap.In("zeros", zeros))
	if err != nil || c.Len() == 0 {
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
	err := checkApart(op, overlap.Out("c", c), overlap.In("a", a), overlap.In("b", b), overlap.In("scales", scales))
	if err != nil || c.Len() == 0 {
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
