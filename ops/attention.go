package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// AttentionOptions are the options of [Attention].
type AttentionOptions struct {
	// Causal hides from each query the keys that come after it, with the last query aligned to the last key.
	Causal bool
	// Scale multiplies the scores. 0 means 1/√d.
	Scale float32
}

// Attention computes out = softmax(scale·query·keyᵀ)·value for each batch and head.
//
// Shapes are [batch, heads, seq, d]. key and value may have fewer heads, each of
// which then serves a run of the query's, and value and out may have a d of their
// own. A query that sees no key gives zeros. out must not overlap the inputs.
func Attention[T tile.Float](q gotile.Queue, out, query, key, value tile.Array[T], o AttentionOptions) error {
	if err := checkAttention(out, query, key, value); err != nil || out.Len() == 0 {
		return err
	}
	if query.Dim(2) == 1 { // decoding: the heads that share keys become the rows of one tile
		batch, heads, sharing := key.Dim(0), key.Dim(1), query.Dim(1)/key.Dim(1)
		query, out = query.Reshape(batch, heads, sharing, query.Dim(3)), out.Reshape(batch, heads, sharing, out.Dim(3))
		o.Causal = false
	}
	scale := float64(o.Scale)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(max(query.Dim(3), 1)))
	}
	plan := planAttention(query, value)
	plan.causal, plan.negate, scale = o.Causal, scale < 0, math.Abs(scale)*math.Log2E
	switch sizeOf[T]() {
	case 8:
		return attention[T, T, double]{out, query, key, value, double(scale), plan}.launch(q)
	case 1: // fp8 is too coarse for the weights
		return attention[T, tile.BF16, single]{out, query, key, value, single(scale), plan}.launch(q)
	}
	return attention[T, T, single]{out, query, key, value, single(scale), plan}.launch(q)
}

// attention multiplies weights by values in type P, and does the rest in W.
type attention[T, P tile.Float, W precision[W]] struct {
	out, query, key, value tile.Array[T]
	scale                  W             // positive, and for powers of 2
	plan                   attentionPlan `tile:"const"`
}

func (k attention[T, P, W]) Grid() tile.Grid {
	out := k.out.Tiled(1, 1, k.plan.queries, k.plan.valueDepth)
	return tile.Blocks(out.Count(2), out.Count(1)*out.Count(3), out.Count(0))
}

func (k attention[T, P, W]) Hints() tile.Hints { return tile.Hints{Warps: max(4, k.plan.queries/16)} }

func (k attention[T, P, W]) Run(b tile.Block) {
	p := k.plan
	i := b.Count(0) - 1 - b.ID(0) // the last queries see the most keys, so start with them
	head, column, batch := b.ID(1), 0, b.ID(2)
	if p.deep {
		head, column = head%k.query.Dim(1), head/k.query.Dim(1)
	}
	acc, _, sum := k.attend(batch, head, i, column, 0)
	out := k.out.Index(0, batch).Index(0, head).Tiled(p.queries, p.valueDepth)
	out.Store(tile.As[T](acc.Mul(tile.Map(sum, inverseOrZero))), i, column)
}

// attend runs the i-th tile of queries over k.key. later is the number of keys that follow those, for the causal mask.
// It returns the weighted values, the greatest scaled score, and the sum of the weights.
func (k attention[T, P, W]) attend(batch, head, i, column, later int) (acc, top, sum tile.Tile[W]) {
	p := k.plan
	keyHead := head / (k.query.Dim(1) / k.key.Dim(1))
	queries := k.query.Index(0, batch).Index(0, head).Tiled(p.queries, p.depth)
	keys := k.key.Index(0, batch).Index(0, keyHead).Tiled(p.keys, p.depth)
	values := k.value.Index(0, batch).Index(0, keyHead).Tiled(p.keys, p.valueDepth)

	// seen is the number of keys that a row of this block sees.
	seen := func(row int) int {
		if p.causal {
			return k.key.Dim(2) - max(0, k.query.Dim(2)-1-(i*p.queries+row)-later)
		}
		return k.key.Dim(2)
	}

	query := queries.Load(i, 0)
	top = tile.Full(W(0).lowest(), p.queries, 1)
	sums := tile.Zeros[W](p.queries, 8) // partial, so that threads add theirs up only at the end
	acc = tile.Zeros[W](p.queries, p.valueDepth)
	for j := tile.CeilDiv(seen(p.queries-1), p.keys) - 1; j >= 0; j-- { // the masked tiles first
		scores := tile.MMA(query, keys.Load(j, 0).T(), tile.Zeros[W](p.queries, p.keys))
		if p.deep {
			for s := 1; s < keys.Count(1); s++ {
				scores = tile.MMA(queries.Load(i, s), keys.Load(j, s).T(), scores)
			}
		}
		if p.negate {
			scores = scores.Scale(-1)
		}
		scores = tile.MapIndex(scores, func(score W, at tile.Coord) W {
			if j*p.keys+at[1] >= seen(at[0]) {
				return W(math.Inf(-1))
			}
			return score
		})
		newTop := tile.Map2(top, scores.Max(1), func(top, score W) W { return max(top, score*k.scale) })
		weights := tile.Map2(scores, newTop, func(score, top W) W { return (score*k.scale - top).exp2() })
		fade := tile.Map2(top, newTop, func(top, newTop W) W { return (top - newTop).exp2() })
		top, sums = newTop, sums.Mul(fade).Add(weights.Reshape(p.queries, p.keys/8, 8).Sum(1).Reshape(p.queries, 8))
		acc = tile.MMA(tile.As[P](weights), tile.As[P](values.Load(j, column)), acc.Mul(fade))
	}
	return acc, top, sums.Sum(1)
}
