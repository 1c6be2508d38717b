package main

import (
	"math/bits"

	"github.com/gotile/gotile/tile"
)

// matVec multiplies weights by one token's vector. Decoding spends its time here,
// reading each weight once, so all of a block's loads are in flight together.
type matVec[T, X tile.Float] struct {
	weights tile.Array[T] // [outputs, columns]
	x       tile.Array[X] // [columns]
	norm    tile.Array[T] // the weights of an RMSNorm that x goes through first, if normed
	epsilon float32
	sink    sink

	normed         bool `tile:"const"`
	columns, width int  `tile:"const"` // of a row, and of a tile
}

const matVecRows = 4

// maxWidth limits a tile along a row. A longer row takes several.
const maxWidth = 8192

func newMatVec[T, X tile.Float](weights tile.Array[T], x tile.Array[X], norm tile.Array[T], epsilon float32, to sink) matVec[T, X] {
	return matVec[T, X]{weights, x, norm, epsilon, to, norm.Len() > 0, x.Len(), min(powerOfTwo(x.Len()), maxWidth)}
}

func powerOfTwo(atLeast int) int { return 1 << bits.Len(uint(atLeast-1)) }

func (k matVec[T, X]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.weights.Dim(0), matVecRows))
}

// Hints gives each thread 64 weights, and has them on their way while the launch before this one ends.
func (k matVec[T, X]) Hints() tile.Hints {
	return tile.Hints{Warps: matVecRows * k.width / 64 / tile.WarpSize, Prefetch: true}
}

func (k matVec[T, X]) Run(b tile.Block) {
	weights := k.weights.Slice(1, 0, k.columns).Tiled(matVecRows, k.width)
	sums, squares := tile.Zeros[float32](matVecRows, 1), float32(0)
	for j := range weights.Count(1) {
		w, x := tile.As[float32](weights.Load(b.ID(0), j)), load(k.x, k.columns, k.width, j)
		if k.normed {
			scaled := x.Mul(load(k.norm, k.columns, k.width, j))
			squares, x = squares+x.Mul(x).Sum(0).Item(), scaled
		}
		sums = sums.Add(w.Mul(x).Sum(1))
	}
	if k.normed {
		sums = sums.Scale(inverseRMS(squares, k.columns, k.epsilon))
	}
	k.sink.put(sums.T(), 0, b.ID(0))
}

// load returns a tile of a vector. Slicing to a constant extent spares the masks.
func load[T tile.Float](vector tile.Array[T], length, width, j int) tile.Tile[float32] {
	return tile.As[float32](vector.Slice(0, 0, length).Tiled(width).Load(j))
}
