package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// PagedAttention is [Attention] on the keys and values of a cache, whose type may be narrower
// than the query's, such as fp8. They are converted to T, or from fp8 to F16 if T has
// 16 bits or fewer; a query then keeps all its bits down to 2⁻²⁸ of its greatest element. d is at most 512.
//
// The table and the lengths are read on the device, so one graph serves every step of decoding.
// A length counts the queries' own tokens. One that is negative or too long for the table is a
// fault, and so is a page that it needs and the cache lacks. What lies past a length, in the
// table or in a page, may be anything.
func PagedAttention[T, C tile.Float](q gotile.Queue, out, query tile.Array[T], cache PagedCache[C], o AttentionOptions) error {
	if err := checkPaged(out, query, cache, o); err != nil || out.Len() == 0 {
		return err
	}
	switch {
	case sizeOf[T]() == 8:
		return q.Launch(newPaged[T, double](cardOf(q), out, query, cache, o))
	case sizeOf[T]() == 1 || sizeOf[T]() == 2 && sizeOf[C]() == 1: // one instruction makes F16s of two fp8s
		return q.Launch(newPaged[tile.F16, single](cardOf(q), out, query, cache, o))
	}
	return q.Launch(newPaged[T, single](cardOf(q), out, query, cache, o))
}

// paged multiplies in type P, and does the rest in W.
type paged[T, C, P tile.Float, W precision[W]] struct {
	out, query tile.Array[T] // [batch, key heads, tokens, the heads that share one, d]
	cache      PagedCache[C]
	softmax    weigher[P, W]
	parts      int       // the blocks that share a sequence's keys
	plan       pagedPlan `tile:"const"`
}

func newPaged[P tile.Float, W precision[W], T, C tile.Float](c card, out, query tile.Array[T], cache PagedCache[C], o AttentionOptions) paged[T, C, P, W] {
	byKeyHead := func(a tile.Array[T]) tile.Array[T] {
		heads := cache.Keys.Dim(1)
		return a.Reshape(a.Dim(0), heads, a.Dim(1)/heads, a.Dim(2), a.Dim(3)).Permute(0, 1, 3, 2, 4)
	}
	scale := o.scaleFor(query.Dim(3))
	k := paged[T, C, P, W]{out: byKeyHead(out), query: byKeyHead(query), cache: cache, softmax: newWeigher[P, W](math.Abs(scale), cache.Table.Dim(1)*cache.Keys.Dim(2))}
	k.plan, k.parts = planPaged[P](c, k.query, cache)
	_, wider := any(*new(T)).(tile.BF16)
	k.plan.causal, k.plan.negate, k.plan.rescaled = o.Causal, scale < 0, wider && k.softmax.half
	return k
}

func (k paged[T, C, P, W]) Grid() tile.Grid {
	return tile.Blocks(k.parts, k.out.Dim(1)*k.plan.tilesOfRows(k.out.Dim(2), k.out.Dim(3)), k.out.Dim(0))
}

func (k paged[T, C, P, W]) Hints() tile.Hints {
	return tile.Hints{Warps: k.plan.warps, Occupancy: k.plan.resident, Stages: k.plan.stages}
}

// Run gives a block some tokens of some heads that share their keys, as the rows of one tile.
func (k paged[T, C, P, W]) Run(b tile.Block) {
	p, part, sequence := k.plan, b.ID(0), b.ID(2)
	place := uint32(b.Count(1) - 1 - b.ID(1)) // the last tokens see the most keys, so start with them
	heads, across := uint32(k.out.Dim(1)), uint32(tile.CeilDiv(k.out.Dim(3), p.heads))
	head, i, j := int(place%heads), int(place/heads/across), int(place/heads%across)
	tokens, rows := k.out.Dim(2), p.tokens*p.heads

	length := int(k.cache.Lengths.At(sequence))
	if length < 0 || length > k.cache.Table.Dim(1)*p.slots {
		panic("ops.PagedAttention: a length is negative, or needs more pages than the table has")
	}
	// seen is the number of keys that a row sees.
	seen := func(row int) int {
		if p.causal {
			return length - max(0, tokens-1-(i*p.tokens+row/p.heads))
		}
		return length
	}
	end := tile.CeilDiv(max(0, seen(rows-1)), p.keys)
	steps, first := end, 0
	if p.joined {
		steps = max(p.fewestSteps, int(uint32(end+b.Count(0)-1)/uint32(b.Count(0))))
		if first = part * steps; part > 0 && end <= steps { // one block does it all, and joins no other
			return
		}
	}

	loaded := k.query.Index(0, sequence).Index(0, head).Tiled(p.tokens, p.heads, p.key.depth).Load(i, j, 0).Reshape(rows, p.key.depth)
	query, factor := k.fit(reorder(loaded, p.key.order))
	top, base := k.softmax.start(rows)
	sums := tile.Zeros[W](rows, p.sums) // partial, so that threads add theirs up only at the end
	acc := tile.Zeros[W](rows, p.value.depth)
	for s := min(end, first+steps) - 1; s >= first; s-- {
		keys := tile.As[P](k.cache.load(k.cache.Keys, p, p.key, sequence, head, s, length))
		scores := k.multiply(query, keys.T(), tile.Zeros[W](rows, p.keys))
		if p.negate || p.rescaled {
			scores = scores.Mul(factor)
		}
		if (s+1)*p.keys > seen(0) {
			scores = tile.MapIndex(scores, func(score W, at tile.Coord) W {
				if s*p.keys+at[1] >= seen(at[0]) {
					return W(math.Inf(-1))
				}
				return score
			})
		}
		weights, newTop, newBase := k.softmax.weigh(scores, top)
		fade := tile.Map2(base, newBase, k.softmax.fade)
		top, base, sums = newTop, newBase, sums.Mul(fade).Add(weights.Reshape(rows, p.keys/p.sums, p.sums).Sum(1).Reshape(rows, p.sums))
		values := tile.As[P](k.cache.load(k.cache.Values, p, p.value, sequence, head, s, length))
		acc = k.multiply(tile.As[P](weights), values, acc.Mul(fade))
	}

	whole, last := weighted[W]{acc, base, tile.Map2(sums.Sum(1), top, k.softmax.rounded)}, true
	if p.joined && end > steps {
		whole, last = tile.Join(b, 0, whole, k.softmax.join)
	}
	if last {
		k.cache.checkPages(p, sequence, length)
		blind := 0 // so many rows, at the start, see no key
		if p.causal || length == 0 {
			blind = (tokens - length - i*p.tokens) * p.heads
		}
		average := tile.As[T](reorder(k.softmax.average(whole, blind), p.value.order.inverse())).Reshape(p.tokens, p.heads, p.value.depth)
		k.out.Index(0, sequence).Index(0, head).Tiled(p.tokens, p.heads, p.value.depth).Store(average, i, j, 0)
	}
}

// fit returns queries in type P, and the factor of each row's scores. Where P has fewer exponents than T, rows are scaled into its range.
func (k paged[T, C, P, W]) fit(query tile.Tile[T]) (tile.Tile[P], tile.Tile[W]) {
	sign := tile.Full[W](1, query.Dim(0), 1)
	if k.plan.negate {
		sign = sign.Scale(-1)
	}
	if !k.plan.rescaled {
		return tile.As[P](query), sign
	}
	const top = 0x1p14
	wide := tile.As[W](query)
	unit := tile.Map(tile.Map(wide, W.abs).Max(1), W.unit)
	return tile.As[P](wide.Mul(unit).Scale(top)), sign.Scale(1 / top).Div(unit)
}

// multiply returns acc + a·b. Tensor cores take rows by 64 but columns by 8, so few rows are best made columns.
func (k paged[T, C, P, W]) multiply(a, b tile.Tile[P], acc tile.Tile[W]) tile.Tile[W] {
	if k.plan.transposed {
		return tile.MMA(b.T(), a.T(), acc.T()).T()
	}
	return tile.MMA(a, b, acc)
}
