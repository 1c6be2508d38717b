package ops

import (
	"cmp"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// AttentionOptions are the options of [Attention]. They all combine: a query sees the keys that none of them hides.
type AttentionOptions struct {
	// Causal hides from each query the keys that come after it, with the last query aligned to the last key.
	Causal bool
	// Scale multiplies the scores. It is finite, and 0 means 1/√d.
	Scale float32
	// Window, unless it is 0, hides the keys that are so far from a query or farther, aligned as for Causal.
	Window int
	// Score changes the scaled scores, as [SoftCap] does, and Mask hides keys by a rule of your own.
	Score Score
	Mask  Mask
	// Starts cuts the axis seq into sequences that see only themselves: the n-th has the rows from Starts[n] to Starts[n+1].
	// Rows that lie in none are left alone. KeyStarts, if it is set, cuts keys and values in its place.
	// They are read on the device. One that falls, or lies outside the arrays, is a fault.
	Starts, KeyStarts tile.Array[int32]
	// FP8Weights allows the weights of fp8 inputs to be rounded to that type, and summed as its products are, where that is faster.
	FP8Weights bool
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
// For many queries in fp8, it first makes a temporary copy of value that tensor cores can read.
func Attention[T, Out tile.Float](q gotile.Queue, out tile.Array[Out], query, key, value tile.Array[T], o AttentionOptions) error {
	a := attentionArrays[T, Out]{out: out, query: query, key: key}
	if err := checkAttention("Attention", a, value, o); err != nil || out.Len() == 0 {
		return err
	}
	return attend("Attention", q, a, value, o)
}

// AttentionWithLogSum is [Attention] that also gives the natural logarithm of Σ exp(score) for each query, which
// [AttentionBackward] needs. logSum is [batch, heads, seq]. It is -Inf for a query that sees no key.
func AttentionWithLogSum[T, Out tile.Float](q gotile.Queue, out tile.Array[Out], logSum tile.Array[float32], query, key, value tile.Array[T], o AttentionOptions) error {
	const op = "AttentionWithLogSum"
	a := attentionArrays[T, Out]{out, logSum, query, key}
	if err := checkAttention(op, a, value, o); err != nil {
		return err
	} else if err := checkLogSum(op, logSum, query); err != nil || logSum.Len() == 0 {
		return err
	}
	return attend(op, q, a, value, o)
}

// attentionArrays lacks the values, whose type may change.
type attentionArrays[T, Out any] struct {
	out        tile.Array[Out]
	logSum     tile.Array[float32] // or none
	query, key tile.Array[T]
}

func attend[T, Out tile.Float](op string, q gotile.Queue, a attentionArrays[T, Out], value tile.Array[T], o AttentionOptions) error {
	c, batch, heads, rows := cardOf(q), a.key.Dim(0), a.key.Dim(1), a.query.Dim(1)/a.key.Dim(1)*a.query.Dim(2)
	// The heads that share keys become one long head, where nothing tells their rows apart. In decoding they then fill one tile.
	if newPattern(o, a.query, a.key).isPlain() && joins(a.query, 2) && joins(a.out, 2) && (isZero(a.logSum) || joins(a.logSum, 2)) {
		a.query, a.out = a.query.Reshape(batch, heads, rows, a.query.Dim(3)), a.out.Reshape(batch, heads, rows, a.out.Dim(3))
		if o.Causal = false; !isZero(a.logSum) {
			a.logSum = a.logSum.Reshape(batch, heads, rows)
		}
	}
	s := &steps{q: q}
	switch sizeOf[T]() {
	case 8:
		s.launch(newAttention[T, double](c, a, value, o))
	case 1:
		attendInFP8(s, c, a, value, o)
	default:
		s.launch(newAttention[T, single](c, a, value, o))
	}
	return s.finish(op)
}

// attention multiplies weights by values in type P, and does the rest in W.
type attention[T, V, Out, P tile.Float, W precision[W]] struct {
	attentionArrays[T, Out]
	value   tile.Array[V]
	pattern pattern
	softmax weigher[P, W]
	sharing uint32 // the heads of queries for each of keys
	blocks  headBlocks
	plan    attentionPlan `tile:"const"`
}

func newAttention[P tile.Float, W precision[W], T, V, Out tile.Float](c card, a attentionArrays[T, Out], value tile.Array[V], o AttentionOptions) attention[T, V, Out, P, W] {
	p := newPattern(o, a.query, a.key)
	scale := p.lastScale
	k := attention[T, V, Out, P, W]{
		attentionArrays: a, value: value, pattern: p,
		softmax: newWeigher[P, W](math.Abs(scale), a.key.Dim(2)), sharing: uint32(a.query.Dim(1) / a.key.Dim(1)),
	}
	if _, bounded := p.score.(unitCap); bounded {
		k.softmax = k.softmax.bounded()
	}
	work := attentionWorkOf(c, k.pattern, a.query, value)
	if p.windowed || p.score != nil || p.mask != nil {
		work.extras++
	}
	if !isZero(a.logSum) {
		work.extras++
	}
	plan, parts := planAttention[P](work, a.query, value, scale < 0)
	k.plan, k.plan.logSum, k.plan.turned = plan, !isZero(a.logSum), sizeOf[P]() == 1
	k.blocks = newHeadBlocks(a.out, k.pattern.slots(a.out.Dim(2), plan.queries), tile.CeilDiv(a.out.Dim(3), plan.valueDepth), parts, work.abreast())
	return k
}

func (k attention[T, V, Out, P, W]) Grid() tile.Grid { return k.blocks.grid() }

func (k attention[T, V, Out, P, W]) Hints() tile.Hints {
	return tile.Hints{Warps: max(4, k.plan.queries/16), Occupancy: k.plan.resident}
}

func (k attention[T, V, Out, P, W]) Run(b tile.Block) {
	p, at := k.plan, k.blocks.locate(b, true) // the last queries see the most keys
	s, i := k.pattern.find(at, k.query.Dim(2), k.key.Dim(2), k.pattern.starts, p.queries)
	if s.lacks(i, p.queries, s.queries) {
		return
	}
	out := queryRows(s, k.out, at.head)

	whole, last := k.attend(s, at, i), true
	if p.joined > 0 {
		whole, last = tile.Join(b, 0, whole.firstRows(p.joined), k.softmax.join)
	}
	if !last {
		return
	}
	rows := whole.sum.Dim(0)
	if p.logSum && at.column == 0 {
		queryRows(s, k.logSum, at.head).Tiled(rows).Store(tile.Map2(whole.base, whole.sum, k.softmax.logSum).Reshape(rows), i)
	}
	if s.mask != nil || s.score != nil { // then any query may see no key
		whole.sum = tile.Map(whole.sum, func(sum W) W {
			if sum == 0 {
				return 1
			}
			return sum
		})
	}
	out.Tiled(rows, p.valueDepth).Store(tile.As[Out](k.softmax.average(whole, s.blind()-i*p.queries)), i, at.column)
}

// attend runs the i-th tile of queries over one part of the keys.
func (k attention[T, V, Out, P, W]) attend(s sequence, at headBlock, i int) weighted[W] {
	p, keyHead := k.plan, int(uint32(at.head)/k.sharing)
	queries := queryRows(s, k.query, at.head).Tiled(p.queries, p.depth)
	keys, values := keyRows(s, k.key, keyHead).Tiled(p.keys, p.depth), keyRows(s, k.value, keyHead).Tiled(p.keys, p.valueDepth)

	query := queries.Load(i, 0)
	top, base := k.softmax.start(p.queries)
	sums := tile.Zeros[W](p.queries, 8) // partial, so that threads add theirs up only at the end
	acc := tile.Zeros[W](p.queries, p.valueDepth)
	first, end := at.share(tilesSeen(s.keysSeen, i, p.queries, p.keys))
	nth := func(t uint32) patch { return patch{s, at.head, i, end - 1 - int(t), p.queries, p.keys, false} } // the masked ones first
	s.sweep(end-first, nth, func(here patch, all bool) {
		scores := rowProducts[T, W](query, keys.Load(here.j, 0), queries, keys, i, here.j, p.deep)
		if p.negate {
			scores = scores.Scale(-1)
		}
		if all {
			scores, _ = rescore(here, true, scores)
		} else {
			scores, _ = rescore(here, false, scores)
			scores = hide(here, scores, W(math.Inf(-1)))
		}
		weights, newTop, newBase := k.softmax.weigh(scores, top)
		fade := tile.Map2(base, newBase, k.softmax.fade)
		top, base, sums = newTop, newBase, sums.Mul(fade).Add(weights.Reshape(p.queries, p.keys/8, 8).Sum(1).Reshape(p.queries, 8))
		if p.turned {
			weights = inFactorOrder(weights)
		}
		acc = tile.MMA(tile.As[P](weights), tile.As[P](values.Load(here.j, at.column)), acc.Mul(fade))
	})
	return weighted[W]{acc, base, tile.Map2(sums.Sum(1), top, k.softmax.rounded)}
}

// rowProducts multiplies each row of the i-th tile of xs by each of the j-th of ys. x and y are their first columns, and all of them unless they are deep.
func rowProducts[T, W tile.Number](x, y tile.Tile[T], xs, ys tile.Tiled[T], i, j int, deep bool) tile.Tile[W] {
	products := tile.MMA(x, y.T(), tile.Zeros[W](x.Dim(0), y.Dim(0)))
	if deep {
		for s := 1; s < ys.Count(1); s++ {
			products = tile.MMA(xs.Load(i, s), ys.Load(j, s).T(), products)
		}
	}
	return products
}
