package ops

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// SoftmaxBackward computes the gradient of [Softmax]'s x from that of its out,
// as dx = out · (dOut - Σ dOut·out) along the last axis. dx may be dOut or out.
func SoftmaxBackward[T tile.Float](q gotile.Queue, dx, dOut, out tile.Array[T]) error {
	if err := checkGradient("SoftmaxBackward", "out", dx, dOut, out); err != nil || dx.Len() == 0 {
		return err
	}
	r := rowsOf(cardOf(q), dx, out, &dOut)
	if sizeOf[T]() == 8 {
		return q.Launch(softmaxBackward[T, double]{r, dOut})
	}
	return q.Launch(softmaxBackward[T, single]{r, dOut})
}

// checkGradient takes the name of x.
func checkGradient[T any](op, name string, dx, dOut, x tile.Array[T]) error {
	if x.Rank() == 0 || !sameShape(dx, x) || !sameShape(dOut, x) {
		return fmt.Errorf("ops.%s: dx, dOut and %s need one shape, of at least one axis, but dx is %s, dOut is %s and %[2]s is %[5]s",
			op, name, describe(dx), describe(dOut), describe(x))
	}
	return checkOutput(op, []string{"dx", "dOut", name}, dx, unlessInPlace(dx, dOut), unlessInPlace(dx, x))
}

type softmaxBackward[T tile.Float, W precision[W]] struct {
	rows[T] // of dx and the softmax
	dOut    tile.Array[T]
}

// Hints gives the longest rows, two of which fill a cluster's registers, half the warps that the compiler would.
func (k softmaxBackward[T, W]) Hints() tile.Hints {
	if !k.long && k.width*sizeOf[T]() > 384<<10 {
		return tile.Hints{Warps: 128, Occupancy: 1}
	}
	return tile.Hints{}
}

func (k softmaxBackward[T, W]) Run(b tile.Block) {
	ys, dys, dxs := k.tiles(b, k.columns(k.x)), k.tiles(b, k.columns(k.dOut)), k.tiles(b, k.out)
	if k.height > 1 {
		dxs = k.tiles(b, k.columns(k.out))
	}
	load := func(j int) (y, dy tile.Tile[W]) { return tile.As[W](ys.Load(0, j)), tile.As[W](dys.Load(0, j)) }
	if !k.long {
		y, dy := load(0)
		dxs.Store(tile.As[T](dy.Sub(y.Mul(dy).Sum(1)).Mul(y)), 0, 0)
		return
	}
	sum := tile.Zeros[W](1, 1)
	for j := range ys.Count(1) {
		y, dy := load(j)
		sum = sum.Add(y.Mul(dy).Sum(1))
	}
	for j := ys.Count(1) - 1; j >= 0; j-- { // backward, to start with what is still in the cache
		y, dy := load(j)
		dxs.Store(tile.As[T](dy.Sub(sum).Mul(y)), 0, j)
	}
}
