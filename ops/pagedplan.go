package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotile/gotile/tile"
)

const deepestPaged = 512

// pagedPlan holds the constants of an attender.
type pagedPlan struct {
	tokens, heads            int // of queries, whose product is the rows of a tile
	keys, sums               int // of a step, and the partial sums of their weights that a row keeps
	key, rotary, value       rowPlan
	slots, piece             int // of a page, and the keys of a step that lie in one for sure
	fewestSteps              int // of a block, where blocks share the keys
	warps, resident, stages  int
	cluster                  int
	latent                   bool // the values are the keys, less their rotary part
	unpieced                 bool // a step's keys are loaded, and not gathered
	even, joined, transposed bool
	causal, negate, rescaled bool
}

// rowPlan says how a tile holds d elements of a key or a value, from start on.
type rowPlan struct {
	start, d, depth int
	order           order
}

func columns(start, end int) rowPlan {
	return rowPlan{start: start, d: end - start, depth: tileExtent(end-start, 64, deepestPaged)}
}

func (p pagedPlan) rows() int { return p.tokens * p.heads }

func (p pagedPlan) tilesOfRows(tokens, heads int) int {
	return tile.CeilDiv(tokens, p.tokens) * tile.CeilDiv(heads, p.heads)
}

// planPaged returns the tiles for products in type P, and into how many parts the keys are cut.
func planPaged[P, T, C tile.Float](c card, query tile.Array[T], cache PagedCache[C], latent bool) (p pagedPlan, parts int) {
	tokens, heads := query.Dim(2), query.Dim(3)
	p = pagedPlan{
		heads: tileExtent(heads, 1, 64), key: columns(0, cache.Keys.Dim(3)), value: columns(0, cache.Values.Dim(3)),
		sums: 8, slots: cache.Keys.Dim(2), warps: 4, latent: latent,
	}
	if latent {
		p.key, p.rotary = p.value, columns(p.value.d, p.key.d)
	}
	rows, waves, deepest := 8, 1, max(p.key.depth, p.rotary.depth, p.value.depth)
	switch wide := latent && deepest > 256 && p.rotary.depth == 64 && !c.compact; {
	case c.host:
		rows, p.keys = tileExtent(tokens*p.heads, 1, 64), 128
	case wide && sizeOf[C]() == 2:
		rows, p.keys, p.sums, p.resident, p.even = tileExtent(tokens*p.heads, 8, 64), 64, 64, 1, true
		if p.transposed = rows < 64; rows > 16 {
			p.warps = 8
		}
	case sizeOf[P]() != 2 || deepest > 256:
		p.keys, waves = max(8, 8<<10/deepest/sizeOf[P]()), 4
	case tokens*p.heads <= 32 || c.compact || deepest > 128:
		rows, p.keys, p.transposed, p.resident = tileExtent(tokens*p.heads, 8, min(32, 4096/deepest)), 64, true, 2
		waves = 8 // lengths are uneven, and unknown here
		if sizeOf[C]() == 1 {
			if !c.compact && deepest <= 128 && rows <= 16 { // half the bytes leave less time for what every step costs
				p.keys, waves = 128, 12
			}
			// The order of d does not matter to a product. In these, the bytes that a thread converts for tensor cores are neighbours.
			p.key.order = order{[4]int{p.key.depth / 64, 4, 8, 2}, [4]int{0, 2, 1, 3}}
			p.value.order = order{[4]int{4, 8, p.value.depth / 64, 2}, [4]int{2, 0, 3, 1}}
		}
		p.sums = p.keys
	default: // a prompt
		rows, p.keys = tileExtent(tokens*p.heads, 64, 128), 128/(deepest/64)/max(1, 2/sizeOf[C]()) // converting takes registers
		p.warps = rows / 16
	}
	p.heads, p.piece = min(p.heads, rows), min(p.slots&-p.slots, p.keys)
	p.tokens, p.fewestSteps, p.unpieced = rows/p.heads, max(1, 256/p.keys), p.piece == p.keys && (c.host || c.compact || p.unpieced)

	const mostParts = 32
	tiles, shares := query.Dim(1)*p.tilesOfRows(tokens, heads), tile.CeilDiv(cache.Table.Dim(1)*p.slots, p.fewestSteps*p.keys)
	if workers := p.resident * c.multiprocessors / tiles; p.even && workers >= 4 {
		return p, max(1, min(workers, query.Dim(0)*shares))
	}
	blocks := query.Dim(0) * tiles
	parts, p.even = min(waves*c.multiprocessors/blocks, shares, mostParts), false
	if p.joined = parts > 1; p.transposed && blocks*parts <= c.multiprocessors {
		p.stages = 2 // so short a launch had better leave room for the next to start in
	}
	return p, max(parts, 1)
}

func checkPaged[T, C tile.Float](out, query tile.Array[T], c PagedCache[C], o AttentionOptions) error {
	ok := out.Rank() == 4 && query.Rank() == 4 && c.Keys.Rank() == 4 && c.Values.Rank() == 4 && c.Table.Rank() == 2 && c.Lengths.Rank() == 1
	if ok {
		batch, heads, keyHeads := query.Dim(0), query.Dim(1), c.Keys.Dim(1)
		ok = slices.Equal(shapeOf(out), []int{batch, heads, query.Dim(2), c.Values.Dim(3)}) &&
			slices.Equal(shapeOf(c.Keys), []int{c.Values.Dim(0), c.Values.Dim(1), c.Values.Dim(2), query.Dim(3)}) &&
			c.Table.Dim(0) == batch && c.Lengths.Dim(0) == batch && c.Keys.Dim(2) > 0 && (heads == 0 || keyHeads > 0 && heads%keyHeads == 0)
	}
	switch {
	case !ok:
		return fmt.Errorf("ops.PagedAttention: it needs shapes [B,H,Q,E], [B,H,Q,D], [P,G,S,D], [P,G,S,E], [B,N] and [B], where G divides H and S is not 0, "+
			"but out is %s, query is %s, Keys is %s, Values is %s, Table is %s and Lengths is %s",
			describe(out), describe(query), describe(c.Keys), describe(c.Values), describe(c.Table), describe(c.Lengths))
	case max(query.Dim(3), out.Dim(3)) > deepestPaged:
		return fmt.Errorf("ops.PagedAttention: d may be at most %d, but query is %s and out is %s", deepestPaged, describe(query), describe(out))
	}
	return cmp.Or(o.checkForCache("PagedAttention"),
		checkOutput("PagedAttention", []string{"out", "query"}, out, query),
		checkOutput("PagedAttention", []string{"out", "Keys", "Values"}, out, c.Keys, c.Values),
		checkOutput("PagedAttention", []string{"out", "Table", "Lengths"}, out, c.Table, c.Lengths))
}

func (o AttentionOptions) checkForCache(op string) error {
	if o.Window != 0 || o.Score != nil || o.Mask != nil || !isZero(o.Starts) || !isZero(o.KeyStarts) {
		return fmt.Errorf("ops.%s: it takes no Window, Score, Mask or Starts", op)
	} else if !isFinite(o.Scale) {
		return fmt.Errorf("ops.%s: Scale must be finite, but it is %v", op, o.Scale)
	}
	return nil
}
