package ops

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// SoftmaxBackward computes the gradient of [Softmax]'s x from that of its out,
// as dx = out · (dOut - Σ dOut·out) along the last axis. dx may be dOut or out.
func SoftmaxBackward[T tile.Float](q gotile.Queue, dx, dOut, out tile.Array[T]) error {
	const op = "SoftmaxBackward"
	err := cmp.Or(checkGradient(op, "out", dx, dOut, out), checkApart(op, overlap.Out("dx", dx), overlap.Reusable("dOut", dOut), overlap.Reusable("out", out)))
	if err != nil || dx.Len() == 0 {
		return err
	}
	r := rowsOf(cardOf(q), dx, out, &dOut).peel(&dOut)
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
	return nil
}

type softmaxBackward[T tile.Float, W precision[W]] struct {
	rows[T] // of dx and the softmax
	dOut    tile.Array[T]
}

func (k softmaxBackward[T, W]) Hints() tile.Hints {
	switch {
	case !k.long && k.width*sizeOf[T]() > 384<<10: // two such rows fill a cluster's registers: this is half the warps that the compiler would give
		return tile.Hints{Warps: 128, Occupancy: 1}
	case k.height*k.width == 4096 && !k.roomy && !k.ragged: // one vector of each array for a thread
		return tile.Hints{Warps: 16}
	}
	return tile.Hints{}
}

func (k softmaxBackward[T, W]) Run(b tile.Block) {
	load := func(i, j int) (y, dy tile.Tile[W]) {
		return tile.As[W](k.piece(b, k.x, i, true).Load(0, j)), tile.As[W](k.piece(b, k.dOut, i, true).Load(0, j))
	}
	sum := tile.Zeros[W](k.height, 1)
	gather := func(y, dy tile.Tile[W]) { sum = sum.Add(y.Mul(dy).Sum(1)) }
	store := func(i, j int, y, dy tile.Tile[W]) { k.result(b, i).Store(tile.As[T](dy.Sub(sum).Mul(y)), 0, j) }
	if k.long {
		count := k.tiles(b, k.x).Count(1)
		for j := range count {
			gather(load(0, j))
		}
		for j := count - 1; j >= 0; j-- { // backward, to start with what is still in the cache
			y, dy := load(0, j)
			store(0, j, y, dy)
		}
		return
	}
	var ys, dys [mostPieces]tile.Tile[W]
	for i := range k.pieces {
		ys[i], dys[i] = load(i, 0)
	}
	for i := range k.pieces {
		gather(ys[i], dys[i])
	}
	for i := range k.pieces {
		store(i, 0, ys[i], dys[i])
	}
}
