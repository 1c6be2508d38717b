package ops

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// attender is what the kernels that attend to a paged cache share. It multiplies in type P, and does the rest in W.
type attender[T, C, P tile.Float, W precision[W]] struct {
	out, query tile.Array[T] // [batch, key heads, tokens, the heads that share one, d]
	cache      PagedCache[C]
	softmax    weigher[P, W]
	sharing
	plan pagedPlan `tile:"const"`
}

func newAttender[P tile.Float, W precision[W], T, C tile.Float](c card, out, query tile.Array[T], cache PagedCache[C], latent bool, o AttentionOptions) attender[T, C, P, W] {
	scale, heads := o.scaleFor(query.Dim(3)), cache.Keys.Dim(1)
	k := attender[T, C, P, W]{out: byKeyHead(out, heads), query: byKeyHead(query, heads), cache: cache, softmax: newWeigher[P, W](math.Abs(scale), cache.Table.Dim(1)*cache.Keys.Dim(2))}
	k.plan, k.sharing = planPaged[P](c, k.query, cache, latent)
	if k.plan.lazy && (!k.softmax.half || sizeOf[C]() == 1) { // fp8 has no values so large that the least weights would count
		k.softmax = k.softmax.lazily()
	}
	_, wider := any(*new(T)).(tile.BF16)
	k.plan.causal, k.plan.negate, k.plan.rescaled = o.Causal, scale < 0, wider && k.softmax.half
	return k
}

// byKeyHead views [n, heads, tokens, d] as [n, key heads, tokens, the heads that share one, d].
func byKeyHead[T any](a tile.Array[T], keyHeads int) tile.Array[T] {
	return a.Reshape(a.Dim(0), keyHeads, a.Dim(1)/keyHeads, a.Dim(2), a.Dim(3)).Permute(0, 1, 3, 2, 4)
}

func (k attender[T, C, P, W]) Hints() tile.Hints {
	return tile.Hints{Warps: k.plan.warps, Occupancy: k.plan.resident, Stages: k.plan.stages}
}

// A rowTile is the i-th run of tokens and the j-th run of the heads that share a head of keys. They are the rows of one tile.
type rowTile struct{ sequence, length, head, i, j int }

// tiles is their number in a sequence.
func (k attender[T, C, P, W]) tiles() int {
	return k.out.Dim(1) * k.plan.tilesOfRows(k.out.Dim(2), k.out.Dim(3))
}

func (k attender[T, C, P, W]) tileAt(place, sequence int) rowTile {
	n, heads, across := uint32(place), uint32(k.out.Dim(1)), uint32(tile.CeilDiv(k.out.Dim(3), k.plan.heads))
	if k.plan.latent {
		heads = 1
	}
	return rowTile{sequence, k.cache.length(k.plan, sequence), int(n % heads), int(n / heads / across), int(n / heads % across)}
}

// seen is the number of keys that a row sees.
func (k attender[T, C, P, W]) seen(at rowTile, row int) int {
	if p := k.plan; p.causal {
		return at.length - max(0, k.out.Dim(2)-1-(at.i*p.tokens+row/p.heads))
	}
	return at.length
}

// steps is the number of tiles of keys that some row sees.
func (k attender[T, C, P, W]) steps(at rowTile) int {
	return tile.CeilDiv(max(0, k.seen(at, k.plan.rows()-1)), k.plan.keys)
}

// attend runs some rows over the tiles of keys from first up to end.
func (k attender[T, C, P, W]) attend(at rowTile, first, end int) weighted[W] {
	p, rows := k.plan, k.plan.rows()
	queries := func(row rowPlan) tile.Tile[T] {
		columns := k.query.Index(0, at.sequence).Index(0, at.head).Slice(2, row.start, row.start+row.d)
		return reorder(columns.Tiled(p.tokens, p.heads, row.depth).Load(at.i, at.j, 0).Reshape(rows, row.depth), row.order)
	}
	query, growth := k.fit(queries(p.key))
	var rotary tile.Tile[P]
	if p.rotary.d > 0 {
		rotary = tile.As[P](queries(p.rotary))
	}
	factor, deferred := tile.Map(growth, W.unit), p.rescaled && k.softmax.fused // it undoes the growth, and for nothing if it can join the scale
	top, base := k.softmax.start(rows)
	limit, scales, sums := top, tile.Map(top, k.softmax.scaleAt), tile.Zeros[W](rows, p.sums) // partial, so that threads add theirs up only at the end
	acc := tile.Zeros[W](rows, p.value.depth)
	for s := end - 1; s >= first; s-- {
		stored := k.cache.load(k.cache.Keys, p, p.key, at, s)
		scores := k.multiply(query, tile.As[P](reorder(stored, p.key.order)).T(), tile.Zeros[W](rows, p.keys))
		if p.rotary.d > 0 {
			scores = k.multiply(rotary, tile.As[P](k.cache.load(k.cache.Keys, p, p.rotary, at, s)).T(), scores)
		}
		if p.negate {
			scores = scores.Scale(-1)
		}
		if p.rescaled && !deferred {
			scores = scores.Mul(factor)
		}
		if (s+1)*p.keys > k.seen(at, 0) {
			scores = tile.MapIndex(scores, func(score W, c tile.Coord) W {
				if p.hides(s*p.keys+c[1], at.length, k.seen(at, c[0])) {
					return W(math.Inf(-1))
				}
				return score
			})
		}
		if !k.softmax.lazy || outgrows(scores, limit) {
			greatest := scores.Max(1)
			if deferred {
				greatest = greatest.Mul(factor)
			}
			newTop, newBase := k.softmax.rebase(greatest, top)
			fade := tile.Map2(base, newBase, k.softmax.fade)
			top, base, sums, acc = newTop, newBase, sums.Mul(fade), acc.Mul(fade)
			if limit, scales = tile.Map(top, k.softmax.limit), tile.Map(top, k.softmax.scaleAt); deferred {
				limit, scales = limit.Mul(growth), scales.Mul(factor).Maximum(tile.Full[W](0x1p-126, rows, 1)) // 0 would make NaN of a hidden score
			}
		}
		weights := k.softmax.weights(scores, scales, base)
		sums = sums.Add(weights.Reshape(rows, p.keys/p.sums, p.sums).Sum(1).Reshape(rows, p.sums))
		if !p.latent {
			stored = k.cache.load(k.cache.Values, p, p.value, at, s)
		}
		acc = k.multiply(tile.As[P](weights), tile.As[P](reorder(stored, p.value.order)), acc)
	}
	return weighted[W]{acc, base, tile.Map2(sums.Sum(1), top, k.softmax.rounded)}
}

// blind is how many tokens, at the start, see no key.
func (k attender[T, C, P, W]) blind(length int) int {
	if k.plan.causal || length == 0 {
		return k.out.Dim(2) - length
	}
	return 0
}

// finish stores what all the keys give to some rows.
func (k attender[T, C, P, W]) finish(at rowTile, whole weighted[W]) {
	p := k.plan
	average := k.softmax.average(whole, (k.blind(at.length)-at.i*p.tokens)*p.heads)
	storeRows(k.out.Index(0, at.sequence), p, at, tile.As[T](reorder(average, p.value.order.inverse())))
}

// storeRows writes to an array of [key heads, tokens, the heads that share one, columns].
func storeRows[T any](a tile.Array[T], p pagedPlan, at rowTile, x tile.Tile[T]) {
	a.Index(0, at.head).Tiled(p.tokens, p.heads, x.Dim(1)).Store(x.Reshape(p.tokens, p.heads, x.Dim(1)), at.i, at.j, 0)
}

// fit returns queries in type P, and the power of two by which each row has grown, if P has fewer exponents than T.
func (k attender[T, C, P, W]) fit(query tile.Tile[T]) (tile.Tile[P], tile.Tile[W]) {
	if k.plan.rescaled {
		return intoHalfRange[P](tile.As[W](query), 1, 0x1p-112)
	}
	return tile.As[P](query), tile.Full[W](1, query.Dim(0), 1)
}

// multiply returns acc + a·b. Tensor cores take rows by 64 but columns by 8, so few rows are best made columns.
func (k attender[T, C, P, W]) multiply(a, b tile.Tile[P], acc tile.Tile[W]) tile.Tile[W] {
	if k.plan.transposed {
		return tile.MMA(b.T(), a.T(), acc.T()).T()
	}
	return tile.MMA(a, b, acc)
}
