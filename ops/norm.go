package ops

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// RMSNorm computes out = x / √(mean(x²) + eps) · weight along the last axis, for finite x of any size.
// weight has that one axis, and eps is finite and not negative. out may be x.
func RMSNorm[T tile.Float](q gotile.Queue, out, x, weight tile.Array[T], eps float32) error {
	if err := checkNorm("RMSNorm", eps, out, x, weight); err != nil || out.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return q.Launch(rmsNorm[T, double]{normOf[double](cardOf(q), out, x, weight, tile.Array[T]{}, eps)})
	}
	return q.Launch(rmsNorm[T, single]{normOf[single](cardOf(q), out, x, weight, tile.Array[T]{}, eps)})
}

// LayerNorm computes out = (x - mean(x)) / √(variance(x) + eps) · weight + bias along the last axis, for finite x
// of any size and any mean. weight and bias have that one axis, and eps is finite and not negative. out may be x.
func LayerNorm[T tile.Float](q gotile.Queue, out, x, weight, bias tile.Array[T], eps float32) error {
	if err := checkNorm("LayerNorm", eps, out, x, weight, bias); err != nil || out.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return q.Launch(layerNorm[T, double]{normOf[double](cardOf(q), out, x, weight, bias, eps)})
	}
	return q.Launch(layerNorm[T, single]{normOf[single](cardOf(q), out, x, weight, bias, eps)})
}

func checkNorm[T any](op string, eps float32, out, x tile.Array[T], vectors ...tile.Array[T]) error {
	return cmp.Or(checkEps(op, eps), checkRows(op, out, x, vectors...))
}

func checkEps(op string, eps float32) error {
	if eps < 0 || !isFinite(eps) {
		return fmt.Errorf("ops.%s: eps must be finite and not negative, but it is %v", op, eps)
	}
	return nil
}

// norm is what the two kernels have in common. Each tries the plain formula, and leaves
// to runExtreme a block with a row for which the sums show that it will not do.
type norm[T tile.Float, W precision[W]] struct {
	rows[T]
	weight, bias tile.Array[T] // RMSNorm has no bias
	eps, share   W             // share is 1 over the length of a row
}

func normOf[W precision[W], T tile.Float](c card, out, x, weight, bias tile.Array[T], eps float32) norm[T, W] {
	return norm[T, W]{rowsOf(c, out, x), weight, bias, W(eps).abs(), 1 / W(weight.Len())}
}

func (k norm[T, W]) inverseRMS(squares W) W { return (squares*k.share + k.eps).rsqrt() }

// inRange reports whether the squares behind an inverse RMS have neither overflowed nor lost bits to underflow.
func inRange[W precision[W]](inverseRMS W) bool { return 0 < inverseRMS && inverseRMS < 0x1p60 }

func allRows(x tile.Tile[bool]) bool {
	return tile.Where(x, tile.Full[int32](1), tile.Full[int32](0)).Min(0).Item() == 1
}

type rmsNorm[T tile.Float, W precision[W]] struct{ norm[T, W] }

func (k rmsNorm[T, W]) Run(b tile.Block) {
	squares := tile.Zeros[W](k.height, 1)
	store := firstPass(k.rows, b, tile.Convert[T](0), func(x tile.Tile[W], _ int) {
		squares = squares.Add(x.Mul(x).Sum(1))
	})
	factor := tile.Map(squares, k.inverseRMS)
	if allRows(tile.Map(factor, inRange)) {
		store(func(x tile.Tile[W], first int) tile.Tile[W] {
			return x.Mul(factor).Mul(tile.As[W](k.columns(k.weight).Tiled(k.width).LoadAt(first)))
		})
	} else {
		k.runExtreme(b, false)
	}
}

type layerNorm[T tile.Float, W precision[W]] struct{ norm[T, W] }

// Run sums squares about each tile's own mean, and merges the tiles, so that a large mean cancels nothing.
func (k layerNorm[T, W]) Run(b tile.Block) {
	count, mean, squares := 0, tile.Zeros[W](k.height, 1), tile.Zeros[W](k.height, 1)
	store := firstPass(k.rows, b, tile.Convert[T](0), func(x tile.Tile[W], n int) {
		if k.narrow && !k.long { // what an ordinary mean cancels is far below the result's last bit
			sum := x.Sum(1)
			mean = sum.Scale(k.share)
			squares = x.Mul(x).Sum(1).Sub(sum.Mul(mean))
			return
		}
		if !k.long {
			mean = x.Sum(1).Scale(k.share)
			squares = k.squaresAbout(mean, x, n)
			return
		}
		ownMean := x.Sum(1).Div(tile.Full(W(n)))
		shift, share := ownMean.Sub(mean), W(n)/W(count+n)
		squares = squares.Add(k.squaresAbout(ownMean, x, n)).Add(shift.Scale(W(count) * share).Mul(shift))
		count, mean = count+n, mean.Add(shift.Scale(share))
	})
	factor := tile.Map(squares, k.inverseRMS)
	ordinary := allRows(tile.Map3(factor, mean, squares, func(factor, mean, squares W) bool {
		const farthest = 16 // standard deviations from 0. The mean's rounding grows with that distance.
		return inRange(factor) && (mean == 0 || mean*mean/(farthest*farthest) < squares*k.share)
	}))
	if ordinary {
		store(func(x tile.Tile[W], first int) tile.Tile[W] {
			weight := tile.As[W](k.columns(k.weight).Tiled(k.width).LoadAt(first))
			bias := tile.As[W](k.columns(k.bias).Tiled(k.width).LoadAt(first))
			if k.narrow { // as above, and it saves an instruction
				return x.Mul(factor).Sub(mean.Mul(factor)).Mul(weight).Add(bias)
			}
			return x.Sub(mean).Mul(factor).Mul(weight).Add(bias)
		})
	} else {
		k.runExtreme(b, true)
	}
}

// squaresAbout sums over the first n columns.
func (k layerNorm[T, W]) squaresAbout(mean, x tile.Tile[W], n int) tile.Tile[W] {
	centred := x.Sub(mean)
	if k.ragged {
		centred = padded(centred, n, 0)
	}
	return centred.Mul(centred).Sum(1)
}
