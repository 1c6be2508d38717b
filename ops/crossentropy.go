package ops

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// CrossEntropy computes loss[i] = log Σ exp(logits[i]) - logits[i, targets[i]], for logits of shape [rows, classes].
// A row whose target is ignore has a loss of 0. Any other target that is no class is a fault.
//
// In the same pass it computes dLogits, the gradient of Σ dLoss[i]·loss[i], which may be logits.
// An ignored row gets zeros, whatever it holds. For the losses alone, leave dLogits and dLoss zero Arrays.
// For the gradient of the mean, dLoss is one number broadcast.
func CrossEntropy[T, L tile.Float, I int32 | int64](q gotile.Queue, loss tile.Array[L], dLogits tile.Array[T], dLoss tile.Array[L], logits tile.Array[T], targets tile.Array[I], ignore I) error {
	if err := checkCrossEntropy(loss, dLogits, dLoss, logits, targets); err != nil || loss.Len() == 0 {
		return err
	}
	r, gradient := rowsOf(cardOf(q), cmp.Or(dLogits, logits), logits).peel(), !isZero(dLogits)
	if sizeOf[T]() == 8 {
		return q.Launch(crossEntropy[T, L, I, double]{r, logits, loss, dLoss, targets, ignore, gradient})
	}
	return q.Launch(crossEntropy[T, L, I, single]{r, logits, loss, dLoss, targets, ignore, gradient})
}

func checkCrossEntropy[T, L, I any](loss tile.Array[L], dLogits tile.Array[T], dLoss tile.Array[L], logits tile.Array[T], targets tile.Array[I]) error {
	const op = "CrossEntropy"
	if logits.Rank() != 2 || logits.Dim(1) == 0 || targets.Rank() != 1 || targets.Dim(0) != logits.Dim(0) || !sameShape(loss, targets) {
		return fmt.Errorf("ops.%s: logits must be [rows classes], with at least one class, and loss and targets [rows], but logits is %s, loss is %s and targets is %s",
			op, describe(logits), describe(loss), describe(targets))
	} else if (!isZero(dLogits) || !isZero(dLoss)) && !(sameShape(dLogits, logits) && sameShape(dLoss, loss)) {
		return fmt.Errorf("ops.%s: for a gradient, dLogits must be %s and dLoss %s, but dLogits is %s and dLoss is %s",
			op, describe(logits), describe(loss), describe(dLogits), describe(dLoss))
	}
	return checkApart(op, overlap.Out("dLogits", dLogits), overlap.Out("loss", loss), overlap.In("dLoss", dLoss),
		overlap.Reusable("logits", logits), overlap.In("targets", targets))
}

type crossEntropy[T, L tile.Float, I int32 | int64, W precision[W]] struct {
	rows[T]     // of dLogits and logits
	logits      tile.Array[T]
	loss, dLoss tile.Array[L]
	targets     tile.Array[I]
	ignore      I
	gradient    bool `tile:"const"`
}

func (k crossEntropy[T, L, I, W]) Run(b tile.Block) {
	i, weight := b.ID(0), tile.Zeros[W](k.height, 1)
	if k.gradient {
		weight = tile.As[W](asColumn(k.dLoss).Tiled(k.height, 1).Load(i, 0))
	}
	target := asColumn(k.targets).Tiled(k.height, 1).Pad(k.ignore).Load(i, 0)
	top, sum, store := sumExponentials[T, W](k.rows, b) // whose loads must not wait for the target
	counts := tile.Map(target, func(t I) bool {
		if t != k.ignore && (t < 0 || int(t) >= k.length) {
			panic("ops.CrossEntropy: a target is neither a class nor the one to ignore")
		}
		return t != k.ignore
	})
	zero, rows := tile.Zeros[W](), tile.Iota(0, k.height, 1).Add(tile.Full(i*k.height))
	chosen := tile.As[W](k.logits.Gather(tile.Convert[T](0), rows, tile.As[int](target)))
	slopes := func(x tile.Tile[W], first int) tile.Tile[W] {
		column := tile.Map(target, func(t I) int32 { return int32(max(min(int(t)-first, k.width), -1)) })
		hit := tile.Map2(tile.Iota(1, 1, x.Dim(1)), column, func(at int, column int32) bool { return int32(at) == column })
		weights, greatest := exponentials(k.rows, x, top)
		whole := sum.Mul(greatest)
		return tile.Where(hit, weights.Sub(whole), weights).Mul(weight.Div(whole))
	}
	switch {
	case !k.gradient:
	case k.height > 1:
		store(func(x tile.Tile[W], first int) tile.Tile[W] { return tile.Where(counts, slopes(x, first), zero) })
	case counts.Item():
		store(slopes)
	default:
		store(func(x tile.Tile[W], _ int) tile.Tile[W] { return tile.Zeros[W](1, x.Dim(1)) })
	}
	loss := top.Sub(chosen).Add(tile.Map(sum, W.log2).Scale(math.Ln2))
	asColumn(k.loss).Tiled(k.height, 1).Store(tile.As[L](tile.Where(counts, loss, zero)), i, 0)
}

// asColumn views a vector as a column.
func asColumn[T any](a tile.Array[T]) tile.Array[T] { return a.Broadcast(1, a.Dim(0)).T() }
