package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// RMSNorm computes out = x / √(mean(x²) + eps) · weight along the last axis.
// weight has that one axis. out may be x, but must not otherwise overlap an input.
func RMSNorm[T tile.Float](q gotile.Queue, out, x, weight tile.Array[T], eps float32) error {
	if err := checkRows("RMSNorm", out, x, weight); err != nil || out.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return q.Launch(rmsNorm[T, double]{rowsOf(out, x), weight, eps})
	}
	return q.Launch(rmsNorm[T, single]{rowsOf(out, x), weight, eps})
}

type rmsNorm[T tile.Float, W precision[W]] struct {
	rows[T]
	weight tile.Array[T]
	eps    float32
}

func (k rmsNorm[T, W]) Run(b tile.Block) {
	squares := tile.Zeros[W](k.height, 1)
	twoPasses(k.rows, b, tile.Convert[T](0), func(x tile.Tile[W], _ int) {
		squares = squares.Add(x.Mul(x).Sum(1))
	}, func(x tile.Tile[W], j int) tile.Tile[W] {
		weight := tile.As[W](k.weight.Tiled(k.width).Load(j))
		return x.Mul(inverseRMS(squares, k.weight.Len(), k.eps)).Mul(weight)
	})
}

func inverseRMS[W precision[W]](squares tile.Tile[W], n int, eps float32) tile.Tile[W] {
	return tile.Map(squares, func(sum W) W { return (sum/W(n) + W(eps)).rsqrt() })
}

// LayerNorm computes out = (x - mean(x)) / √(variance(x) + eps) · weight + bias along the last axis.
// weight and bias have that one axis. out may be x, but must not otherwise overlap an input.
func LayerNorm[T tile.Float](q gotile.Queue, out, x, weight, bias tile.Array[T], eps float32) error {
	if err := checkRows("LayerNorm", out, x, weight, bias); err != nil || out.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return q.Launch(layerNorm[T, double]{rowsOf(out, x), weight, bias, eps})
	}
	return q.Launch(layerNorm[T, single]{rowsOf(out, x), weight, bias, eps})
}

type layerNorm[T tile.Float, W precision[W]] struct {
	rows[T]
	weight, bias tile.Array[T]
	eps          float32
}

// Run sums squares about each tile's own mean, and merges the tiles, so that a large mean cancels nothing.
func (k layerNorm[T, W]) Run(b tile.Block) {
	count, mean, squares := 0, tile.Zeros[W](k.height, 1), tile.Zeros[W](k.height, 1)
	twoPasses(k.rows, b, tile.Convert[T](0), func(x tile.Tile[W], n int) {
		ownMean := x.Sum(1).Div(tile.Full(W(n)))
		centred := padded(x.Sub(ownMean), n, 0)
		shift, share := ownMean.Sub(mean), W(n)/W(count+n)
		squares = squares.Add(centred.Mul(centred).Sum(1)).Add(shift.Scale(W(count) * share).Mul(shift))
		count, mean = count+n, mean.Add(shift.Scale(share))
	}, func(x tile.Tile[W], j int) tile.Tile[W] {
		weight := tile.As[W](k.weight.Tiled(k.width).Load(j))
		bias := tile.As[W](k.bias.Tiled(k.width).Load(j))
		return x.Sub(mean).Mul(inverseRMS(squares, count, k.eps)).Mul(weight).Add(bias)
	})
}
