package ops

import "github.com/gotile/gotile/tile"

// joinShares ends the sequences that are cut among workers: see launchEvenly.
type joinShares[T, P tile.Float, W precision[W]] struct {
	out tile.Array[T]
	shares[W]
	softmax weigher[P, W]
	plan    joinPlan `tile:"const"`
}

// joinPlan is the shape of what a block of joinShares loads at once.
type joinPlan struct{ parts, heads, columns, d int }

// planJoin makes room for the parts of most sequences, since the launch takes as long as the loads that wait for each other.
func planJoin(meanParts, heads, d int) joinPlan {
	const elements = 4096
	parts := tileExtent(2*meanParts+2, 2, 32)
	columns := tileExtent(d, 1, elements/parts)
	return joinPlan{parts, tileExtent(heads, 1, elements/parts/columns), columns, d}
}

func (k joinShares[T, P, W]) across() int { return tile.CeilDiv(k.plan.d, k.plan.columns) }

func (k joinShares[T, P, W]) Grid() tile.Grid {
	return tile.Blocks(k.across()*tile.CeilDiv(k.out.Dim(1), k.plan.heads), k.out.Dim(2), k.out.Dim(0))
}

func (k joinShares[T, P, W]) Run(b tile.Block) {
	p, s, token := k.plan, k.runs.At(b.ID(2)), b.ID(1)
	if s.end-s.first == 1 {
		return
	}
	i, j := b.ID(0)/k.across(), b.ID(0)%k.across()
	own := func(parts tile.Array[W], columns int) tile.Array[W] {
		return parts.Slice(0, int(s.first), int(s.end)).Index(2, token).Slice(2, 0, columns)
	}
	allValues, allBases, allSums := own(k.values, p.d).Tiled(p.parts, p.heads, p.columns), own(k.bases, 1).Tiled(p.parts, p.heads, 1), own(k.sums, 1).Tiled(p.parts, p.heads, 1)
	whole := weighted[W]{tile.Zeros[W](p.heads, p.columns), tile.Full(W(0).lowest(), p.heads, 1), tile.Zeros[W](p.heads, 1)}
	for n := range allValues.Count(0) {
		values, bases, sums := allValues.Load(n, i, j), allBases.Pad(W(0).lowest()).Load(n, i, 0), allSums.Load(n, i, 0)
		base := bases.Max(0)
		fade := tile.Map2(bases, base, k.softmax.fade)
		whole = k.softmax.join(whole, weighted[W]{values.Mul(fade).Sum(0).Reshape(p.heads, p.columns), base.Reshape(p.heads, 1), sums.Mul(fade).Sum(0).Reshape(p.heads, 1)})
	}
	k.out.Index(0, b.ID(2)).Index(1, token).Tiled(p.heads, p.columns).Store(tile.As[T](k.softmax.average(whole, (int(s.blind)-token)*p.heads)), i, j)
}
