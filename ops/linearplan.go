package ops

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

const deepestLinear = 256

// linearPlan holds the constants of the kernels of LinearAttention.
type linearPlan struct {
	chunk, depth, width     int // tokens, d and e of a tile
	warps, resident, stages int
	keeps                   bool // there is an array for the state
	half                    bool // the products' type is F16
	segmented               bool
}

// planLinear returns the tiles for products in type P, into how many segments the tokens are cut, and the chunks of each.
func planLinear[P, T tile.Float](c card, a linearArrays[T]) (p linearPlan, segments, chunks int) {
	p = linearPlan{chunk: 64, depth: tileExtent(a.key.Dim(3), 16, deepestLinear), width: 64, keeps: !isZero(a.state)}
	_, p.half = any(*new(P)).(tile.F16)
	heads := a.out.Dim(0) * a.out.Dim(1)
	switch {
	case c.host:
		p.width = tileExtent(a.out.Dim(3), 16, 128)
	case sizeOf[P]() != 2:
		p.chunk, p.width = 16, 16
	case c.compact:
		p.chunk, p.width, p.warps = 32, min(64, 8192/p.depth), 4
	case p.depth <= 64 && heads*tile.CeilDiv(a.out.Dim(3), 128) > c.multiprocessors: // short chunks leave room for blocks that fill each other's waits
		if p.chunk, p.warps, p.resident = 32, 4, 3; a.out.Dim(3) > 64 {
			p.width, p.resident = 128, 2
		} else if heads <= 2*c.multiprocessors {
			p.chunk, p.resident = 64, 2
		}
	case p.depth > 128 && c.tall: // there a wider state spills
		p.width = 32
	case p.depth > 128: // two warpgroups have the registers for the state
		p.warps = 8
	case a.out.Dim(3) > 64:
		// Wide blocks read less. Narrow ones are quicker than two segments, where those would just fill the card.
		if wide := heads * tile.CeilDiv(a.out.Dim(3), 128); c.multiprocessors/wide != 2 {
			p.width = 128
		}
	}
	const fewestChunks, mostSegments = 4, 16
	segments = min(c.multiprocessors/(heads*tile.CeilDiv(a.out.Dim(3), p.width)), mostSegments)
	all := tile.CeilDiv(a.out.Dim(2), p.chunk)
	chunks = max(tile.CeilDiv(all, max(segments, 1)), fewestChunks)
	segments = tile.CeilDiv(all, chunks)
	p.segmented = segments > 1
	return p, segments, chunks
}

func checkLinear[T any](out tile.Array[T], state tile.Array[float32], query, key, value tile.Array[T], logDecay tile.Array[float32], scale float32) error {
	switch {
	case out.Rank() != 4 || query.Rank() != 4 || !sameShape(query, key) || !sameShape(out, value) ||
		!slices.Equal(shapeOf(logDecay), shapeOf(out)[:3]) || !slices.Equal(shapeOf(logDecay), shapeOf(key)[:3]) ||
		!isZero(state) && !slices.Equal(shapeOf(state), []int{out.Dim(0), out.Dim(1), key.Dim(3), out.Dim(3)}):
		return fmt.Errorf("ops.LinearAttention: it needs shapes [B,H,L,E], [B,H,D,E] or none, [B,H,L,D], [B,H,L,D], [B,H,L,E] and [B,H,L], "+
			"but out is %s, state is %s, query is %s, key is %s, value is %s and logDecay is %s",
			describe(out), describe(state), describe(query), describe(key), describe(value), describe(logDecay))
	case key.Dim(3) > deepestLinear:
		return fmt.Errorf("ops.LinearAttention: d may be at most %d, but key is %s", deepestLinear, describe(key))
	case !isFinite(scale):
		return fmt.Errorf("ops.LinearAttention: scale must be finite, but it is %v", scale)
	}
	return checkApart("LinearAttention", overlap.Out("out", out), overlap.Out("state", state), overlap.In("query", query), overlap.In("key", key),
		overlap.In("value", value), overlap.In("logDecay", logDecay))
}
