package ops

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// weigher is attention's online softmax. It turns each tile of scores into weights, which are
// relative to a base that each row moves as it goes. They are multiplied by values in type P.
//
// A weight is 2^((score - base)·scale). Tensor cores leave no time for both operations, so with them
// it is 2^(score·scale - base), in one FMA. That base is a rounded product, and what the rounding loses is a
// factor of all the row's weights. It cancels, as long as they stay in range: see scaleAt.
type weigher[P tile.Float, W precision[W]] struct {
	scale        W    // positive, and for powers of 2
	lift         W    // the greatest weight is 2^lift
	huge, coarse W    // a row whose greatest score is huge has the scale coarse
	fused        bool `tile:"const"`
	half         bool `tile:"const"` // P is F16 or fp8, which have few exponents to spare
	lazy         bool `tile:"const"` // see lazily
}

func newWeigher[P tile.Float, W precision[W]](scale float64, keys int) weigher[P, W] {
	lift := -bits.Len(uint(keys)) // so that the weighted sum of finite values is finite
	switch any(*new(P)).(type) {
	case tile.F16, tile.E5M2:
		lift = 15
	case tile.E4M3:
		lift = 8
	}
	half := lift > 0
	if half {
		scale = max(scale, 0x1p-90) // with so small a scale, all weights are equal anyway
	}
	scale *= math.Log2E
	return weigher[P, W]{
		scale: W(min(scale, -float64(W(0).lowest()))), lift: W(lift),
		huge: W(0x1p28 / scale), coarse: W(math.Exp2(math.Ceil(math.Log2(scale)))),
		fused: hasTensorCores[P]() && scale <= 2, // more could overflow what is finite
		half:  half,
	}
}

// bounded returns w for scores from -1 to 1. Those cannot overflow at any scale.
// Rows still need their greatest: weights relative to a fixed base would take huge and tiny values out of range.
func (w weigher[P, W]) bounded() weigher[P, W] {
	w.fused = hasTensorCores[P]()
	return w
}

// start returns the greatest score and the base of rows that have seen nothing.
func (w weigher[P, W]) start(rows int) (top, base tile.Tile[W]) {
	lowest := tile.Full(W(0).lowest(), rows, 1)
	if w.fused && w.coarse > 1 {
		return lowest.Scale(1 / w.coarse), lowest
	}
	return lowest, lowest
}

// weigh returns the weights of the next scores, and what top and base become.
func (w weigher[P, W]) weigh(scores, top tile.Tile[W]) (weights, newTop, base tile.Tile[W]) {
	top, base = w.rebase(scores.Max(1), top)
	return w.weights(scores, tile.Map(top, w.scaleAt), base), top, base
}

func (w weigher[P, W]) rebase(greatest, top tile.Tile[W]) (newTop, base tile.Tile[W]) {
	top = top.Maximum(greatest)
	base = top
	if w.half && !w.lazy { // follow each tile down, so that a high score does not wipe out the weights of the other tiles
		const farthest = 16
		base = tile.Map2(greatest, top, func(greatest, top W) W { return max(greatest, top-farthest/w.scale) })
	}
	if w.fused {
		base = tile.Map2(base, tile.Map(top, w.scaleAt), w.fusedBase)
	}
	return top, base
}

// weights takes the scale of each row, for a weigher that is fused.
func (w weigher[P, W]) weights(scores, scales, base tile.Tile[W]) tile.Tile[W] {
	if !w.fused {
		return tile.Map2(scores, base, w.fade).Scale(w.lift.exp2())
	}
	return tile.Map3(scores, scales, base, fusedWeight)
}

// slack is by how many powers of 2 the weights of a lazy weigher may grow.
const slack = 4

// lazily returns a weigher that need rebase only when a score outgrows its row's limit, for loops in which rebasing costs much.
func (w weigher[P, W]) lazily() weigher[P, W] {
	if w.lazy = w.fused; w.lazy {
		w.lift -= slack
	}
	return w
}

func (w weigher[P, W]) limit(top W) W {
	if top.abs() >= w.huge/256 { // the sum might round up by too much
		return top
	}
	return top + w.huge*(slack/0x1p28)
}

func outgrows[W precision[W]](scores, limit tile.Tile[W]) bool {
	over := tile.Map2(scores, limit, func(score, limit W) bool { return !(score <= limit) }) // NaN too
	return over.Reshape(over.Dim(0)*over.Dim(1)).Reduce(0, func(x, y bool) bool { return x || y }).Item()
}

// fade is the factor that takes weights from one base to another.
func (w weigher[P, W]) fade(from, to W) W {
	if w.fused {
		return (from - to).exp2()
	}
	return ((from - to) * w.scale).exp2()
}

// scaleAt keeps the rounding of the base from taking weights out of range. Where that could exceed 2⁸, the scale
// becomes the next power of two, whose products are exact. Scores that differ at all are then 16 or more
// apart once scaled, so the change is less than their own rounding.
func (w weigher[P, W]) scaleAt(top W) W {
	if top.abs() >= w.huge {
		return w.coarse
	}
	return w.scale
}

func (w weigher[P, W]) fusedBase(score, scale W) W {
	if w.half { // rounding down would take the greatest weight past 65504
		return W(fmaUp(float32(score), float32(scale), float32(-w.lift)))
	}
	return score*scale - w.lift
}

func fusedWeight[W precision[W]](score, scale, base W) W {
	return W(mathf.FMA(float32(score), float32(scale), float32(-base))).exp2()
}

// rounded adjusts a sum of weights for the rounding of the greatest to P,
// so that a row with one winner, or with a tie, has weights that add up to 1.
func (w weigher[P, W]) rounded(sum, top W) W {
	if !w.fused {
		return sum
	}
	scale := w.scaleAt(top)
	greatest := fusedWeight(top, scale, w.fusedBase(top, scale))
	return sum * tile.Convert[W](tile.Convert[P](greatest)) * W(mathf.FastRcp(float32(greatest)))
}

// logSum returns the natural logarithm of Σ exp(score) for a row, from its base and its sum of weights.
func (w weigher[P, W]) logSum(base, sum W) float32 {
	if !w.fused {
		base = base*w.scale - w.lift
	} else if base.abs() > w.huge*(w.scale+w.coarse)/2 {
		base *= w.scale / w.coarse
	}
	return float32((base + sum.log2()) * math.Ln2)
}

// weighted is what some keys give to each row: the sum of their weighted values, the base of the weights, and the sum of those.
type weighted[W precision[W]] struct{ values, base, sum tile.Tile[W] }

func (x weighted[W]) firstRows(n int) weighted[W] {
	return weighted[W]{x.values.Extract(0, 0, n), x.base.Extract(0, 0, n), x.sum.Extract(0, 0, n)}
}

// average divides the values by the sum of their weights. The first rows, which are blind, get zeros.
func (w weigher[P, W]) average(x weighted[W], blind int) tile.Tile[W] {
	return x.values.Mul(tile.MapIndex(x.sum, func(sum W, at tile.Coord) W {
		if at[0] < blind {
			return 0
		} else if w.fused { // the last bit is far below those of a weight
			return W(mathf.FastRcp(float32(sum)))
		}
		return 1 / sum
	}))
}

// join returns what the keys of x and y give together.
func (w weigher[P, W]) join(x, y weighted[W]) weighted[W] {
	base := x.base.Maximum(y.base)
	a, b := tile.Map2(x.base, base, w.fade), tile.Map2(y.base, base, w.fade)
	return weighted[W]{x.values.Mul(a).Add(y.values.Mul(b)), base, x.sum.Mul(a).Add(y.sum.Mul(b))}
}

// fmaUp returns x*y + z, rounded toward +Inf.
//
//gotile:ptx "fma.rp.f32 $0, $1, $2, $3;"
func fmaUp(x, y, z float32) float32 {
	product, addend := float64(x)*float64(y), float64(z) // exact
	sum := product + addend
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	nearest := float32(sum)
	if float64(nearest)-sum < lost {
		return math.Nextafter32(nearest, mathf.Inf(1))
	}
	return nearest
}
