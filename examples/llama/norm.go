package main

import (
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// rmsNorm normalises each row of x, and rounds it to the type that tensor cores take.
type rmsNorm[T tile.Float] struct {
	x            tile.Array[float32] // [tokens, hidden]
	weights, out tile.Array[T]
	epsilon      float32
	width        int `tile:"const"` // of a row
}

func (k rmsNorm[T]) Grid() tile.Grid { return tile.Blocks(k.x.Dim(0)) }

func (k rmsNorm[T]) Run(b tile.Block) {
	x, weights := k.x.Tiled(1, k.width).Load(b.ID(0), 0), tile.As[float32](k.weights.Tiled(k.width).Load(0))
	scale := inverseRMS(x.Mul(x).Sum(1).Item(), k.width, k.epsilon)
	k.out.Tiled(1, k.width).Store(tile.As[T](x.Scale(scale).Mul(weights)), b.ID(0), 0)
}

func inverseRMS(squares float32, n int, epsilon float32) float32 {
	if mathf.IsInf(squares, 1) {
		return mathf.NaN() // which reaches the logits, where a norm of 0 would pass for a result
	}
	return mathf.Rsqrt(squares/float32(n) + epsilon)
}
