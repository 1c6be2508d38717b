package ops

import (
	"cmp"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// AttentionOptions are the options of [Attention].
type AttentionOptions struct {
	// Causal hides from each query the keys that come after it, with the last query aligned to the last key.
	Causal bool
	// Scale multiplies the scores. It is finite, and 0 means 1/√d.
	Scale float32
}

func (o AttentionOptions) scaleFor(d int) float64 {
	return cmp.Or(float64(o.Scale), 1/math.Sqrt(float64(max(d, 1))))
}

// Attention computes out = softmax(scale·query·keyᵀ)·value for each batch and head.
//
// Shapes are [batch, heads, seq, d]. key and value may have fewer heads, each of
// which then serves a run of the query's, and value and out may have a d of their
// own. A query that sees no key gives zeros.
//
// Scores may have any size up to half the limit of float32, or of float64 for that
// type; beyond it a row may be NaN. Weights are rounded to T, or to BF16 for fp8,
// before they multiply the values. In F16, a weight keeps all its bits down to
// 2⁻²⁹ of the greatest among up to 128 neighbouring keys, and is 0 under 2⁻⁴⁰ of it.
func Attention[T tile.Float](q gotile.Queue, out, query, key, value tile.Array[T], o AttentionOptions) error {
	if err := checkAttention(out, query, key, value, o); err != nil || out.Len() == 0 {
		return err
	}
	// The heads that share keys become one long head, where no mask tells their rows apart. In decoding they then fill one tile.
	if o.Causal = o.Causal && query.Dim(2) > 1; !o.Causal && joins(query, 2) && joins(out, 2) {
		batch, heads, rows := key.Dim(0), key.Dim(1), query.Dim(1)/key.Dim(1)*query.Dim(2)
		query, out = query.Reshape(batch, heads, rows, query.Dim(3)), out.Reshape(batch, heads, rows, out.Dim(3))
	}
	switch sizeOf[T]() {
	case 8:
		return q.Launch(newAttention[T, double](cardOf(q), out, query, key, value, o))
	case 1: // fp8 is too coarse for the weights
		return q.Launch(newAttention[tile.BF16, single](cardOf(q), out, query, key, value, o))
	}
	return q.Launch(newAttention[T, single](cardOf(q), out, query, key, value, o))
}

// attention multiplies weights by values in type P, and does the rest in W.
type attention[T, P tile.Float, W precision[W]] struct {
	out, query, key, value tile.Array[T]
	softmax                weigher[P, W]
	sharing                uint32        // the heads of queries for each of keys
	blind                  int           // so many queries, at the start, see no key
	parts, abreast         int           // the blocks that share a query's keys, or else the heads that run side by side
	plan                   attentionPlan `tile:"const"`
}

func newAttention[P tile.Float, W precision[W], T tile.Float](c card, out, query, key, value tile.Array[T], o AttentionOptions) attention[T, P, W] {
	scale := o.scaleFor(query.Dim(3))
	k := attention[T, P, W]{
		out: out, query: query, key: key, value: value,
		softmax: newWeigher[P, W](math.Abs(scale), key.Dim(2)), sharing: uint32(query.Dim(1) / key.Dim(1)), abreast: 1,
	}
	work := attentionWorkOf(c, query, value, o.Causal)
	if k.plan, k.parts = planAttention(work, query, value, scale < 0); k.parts == 1 {
		k.abreast = work.abreast()
	}
	if o.Causal || key.Dim(2) == 0 {
		k.blind = query.Dim(2) - key.Dim(2)
	}
	return k
}

func (k attention[T, P, W]) Grid() tile.Grid {
	out := k.out.Tiled(1, 1, k.plan.queries, k.plan.valueDepth)
	return tile.Blocks(k.parts*k.abreast, out.Count(2)*out.Count(3), out.Count(0)*out.Count(1)/k.abreast)
}

func (k attention[T, P, W]) Hints() tile.Hints {
	return tile.Hints{Warps: max(4, k.plan.queries/16), Occupancy: k.plan.resident}
}

func (k attention[T, P, W]) Run(b tile.Block) {
	p := k.plan
	i, column := b.Count(1)-1-b.ID(1), 0 // the last queries see the most keys, so start with them
	if p.wide {
		columns := tile.CeilDiv(k.out.Dim(3), p.valueDepth)
		i, column = i/columns, i%columns
	}
	place, part, parts := uint32(b.ID(2)*b.Count(0)+b.ID(0)), 0, 1
	if p.joined > 0 {
		place, part, parts = uint32(b.ID(2)), b.ID(0), b.Count(0)
	}
	batch, head := int(place/uint32(k.out.Dim(1))), int(place%uint32(k.out.Dim(1)))
	out := k.out.Index(0, batch).Index(0, head)

	whole, last := k.attend(batch, head, i, column, part, parts), true
	if p.joined > 0 {
		whole, last = tile.Join(b, 0, whole.firstRows(p.joined), k.softmax.join)
	}
	if last {
		average := tile.As[T](k.softmax.average(whole, k.blind-i*p.queries))
		out.Tiled(average.Dim(0), p.valueDepth).Store(average, i, column)
	}
}

// attend runs the i-th tile of queries over one part of the keys.
func (k attention[T, P, W]) attend(batch, head, i, column, part, parts int) weighted[W] {
	p := k.plan
	keyHead := int(uint32(head) / k.sharing)
	queries := k.query.Index(0, batch).Index(0, head).Tiled(p.queries, p.depth)
	keys := k.key.Index(0, batch).Index(0, keyHead).Tiled(p.keys, p.depth)
	values := k.value.Index(0, batch).Index(0, keyHead).Tiled(p.keys, p.valueDepth)

	// seen is the number of keys that a row of this block sees.
	seen := func(row int) int {
		if p.causal {
			return k.key.Dim(2) - max(0, k.query.Dim(2)-1-(i*p.queries+row))
		}
		return k.key.Dim(2)
	}

	query := queries.Load(i, 0)
	top, base := k.softmax.start(p.queries)
	sums := tile.Zeros[W](p.queries, 8) // partial, so that threads add theirs up only at the end
	acc := tile.Zeros[W](p.queries, p.valueDepth)
	unmasked := seen(0) / p.keys // the first tiles, of which every row sees all
	first, end := 0, tile.CeilDiv(seen(p.queries-1), p.keys)
	if p.joined > 0 {
		steps := tile.CeilDiv(max(end, 0), parts)
		first, end = part*steps, min(end, (part+1)*steps)
	}
	for j := end - 1; j >= first; j-- { // the masked tiles first
		scores := tile.MMA(query, keys.Load(j, 0).T(), tile.Zeros[W](p.queries, p.keys))
		if p.deep {
			for s := 1; s < keys.Count(1); s++ {
				scores = tile.MMA(queries.Load(i, s), keys.Load(j, s).T(), scores)
			}
		}
		if p.negate {
			scores = scores.Scale(-1)
		}
		if j >= unmasked {
			scores = tile.MapIndex(scores, func(score W, at tile.Coord) W {
				if j*p.keys+at[1] >= seen(at[0]) {
					return W(math.Inf(-1))
				}
				return score
			})
		}
		weights, newTop, newBase := k.softmax.weigh(scores, top)
		fade := tile.Map2(base, newBase, k.softmax.fade)
		top, base, sums = newTop, newBase, sums.Mul(fade).Add(weights.Reshape(p.queries, p.keys/8, 8).Sum(1).Reshape(p.queries, 8))
		acc = tile.MMA(tile.As[P](weights), tile.As[P](values.Load(j, column)), acc.Mul(fade))
	}
	return weighted[W]{acc, base, tile.Map2(sums.Sum(1), top, k.softmax.rounded)}
}
