package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Softmax computes out = exp(x) / Σ exp(x) along the last axis, without overflow.
// A row that is all -Inf gives zeros, and one with a NaN or +Inf gives NaNs. out may be x.
func Softmax[T tile.Float](q gotile.Queue, out, x tile.Array[T]) error {
	if err := checkRows("Softmax", out, x); err != nil || out.Len() == 0 {
		return err
	}
	if sizeOf[T]() == 8 {
		return q.Launch(softmax[T, double]{rowsOf(cardOf(q), out, x).peel()})
	}
	return q.Launch(softmax[T, single]{rowsOf(cardOf(q), out, x).peel()})
}

type softmax[T tile.Float, W precision[W]] struct{ rows[T] }

func (k softmax[T, W]) Run(b tile.Block) {
	top, sum, store := sumExponentials[T, W](k.rows, b)
	store(func(x tile.Tile[W], _ int) tile.Tile[W] {
		weights, greatest := exponentials(k.rows, x, top)
		return weights.Mul(tile.Map(sum.Mul(greatest), inverseOrZero))
	})
}

func expBelow[W precision[W]](x, top W) W { return ((x - top) * math.Log2E).exp2() }

// exponentials returns exp(x - top) times a factor near 1 for each row, and that factor.
//
// Narrow types leave little time for each element, so theirs take one FMA, and the factor is what rounding loses of top·log₂e.
// Where that could be much, any other element is thousands below top, and so needs no scale.
func exponentials[T tile.Float, W precision[W]](r rows[T], x, top tile.Tile[W]) (weights, greatest tile.Tile[W]) {
	if !r.narrow {
		return tile.Map2(x, top, expBelow), tile.Full[W](1, top.Dim(0), 1)
	}
	scale := tile.Map(top, func(top W) W {
		if top.abs() >= 0x1p20 {
			return 1
		}
		return math.Log2E
	})
	base := top.Mul(scale)
	return tile.Map3(x, scale, base, fusedWeight), tile.Map3(top, scale, base, fusedWeight)
}

// sumExponentials is a first pass that finds each row's maximum, and Σ exp(x - top).
func sumExponentials[T tile.Float, W precision[W]](r rows[T], b tile.Block) (top, sum tile.Tile[W], store secondPass[W]) {
	top, sum = tile.Full(W(0).lowest(), r.height, 1), tile.Zeros[W](r.height, 1)
	pad := tile.Convert[T](math.Inf(-1))
	store = firstPass(r, b, pad, func(x tile.Tile[W], n int) {
		if tile.Convert[W](pad) >= W(0).lowest() { // fp8 saturates
			x = padded(x, n, W(math.Inf(-1)))
		}
		newTop := top.Maximum(x.Max(1))
		weights, greatest := exponentials(r, x, newTop)
		top, sum = newTop, sum.Mul(tile.Map2(top, newTop, expBelow)).Add(weights.Sum(1).Div(greatest))
	})
	return top, sum, store
}

// inverseOrZero gives a fully masked row, whose sum is 0, a result of zeros.
func inverseOrZero[W precision[W]](sum W) W {
	if sum == 0 {
		return 0
	}
	return 1 / sum
}
