package ops

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// attentionPlan holds the constants of an attention kernel.
type attentionPlan struct {
	queries, keys, depth, valueDepth int  // tile extents
	deep                             bool // the d of queries takes more than one tile
	resident                         int  // blocks on a multiprocessor; 0 leaves that to the compiler
	joined                           int  // the rows of a tile that blocks join, where they share a query's keys; else 0
	turned                           bool // valueTurner has made the values
	negate, logSum                   bool
}

// planAttention returns the plan that should be quickest, and into how many parts it cuts the keys.
func planAttention[P, T, V tile.Float](w attentionWork, query tile.Array[T], value tile.Array[V], negate bool) (best attentionPlan, bestParts int) {
	if w.host {
		best = hostAttention(query, value)
		best.negate = negate
		return best, 1
	}
	c, least := w.card, math.Inf(1)
	try := func(p attentionPlan, parts int) {
		if c.cramped() && p.keys > 80 {
			p.keys = p.keys * (6 - w.extras) / 6 &^ 15
		}
		if cycles := w.cycles(p, parts); cycles < least {
			best, bestParts, least = p, parts, cycles
		}
	}
	var smallest attentionPlan
	if c.compact && sizeOf[T]() == 2 && sizeOf[V]() == 2 && max(query.Dim(3), value.Dim(3)) <= 256 {
		smallest = warpTiles(c, 4, roundedDepth(query, 32), roundedDepth(value, 32))
		try(smallest, 1)
		if p := warpTiles(c, 8, roundedDepth(query, 16), roundedDepth(value, 16)); p.keys >= 48 {
			try(p, 1)
		} else if p = smallest; max(p.depth, p.valueDepth) <= 128 {
			p.keys = 128
			try(p, 1)
		}
	} else if !suitsWarpgroups(c, query, value) || sizeOf[T]() > 2 || sizeOf[V]() != sizeOf[P]() { // some tiles pass through threads
		smallest = largestTiles(c, query, value)
		try(smallest, 1)
	} else {
		smallest = warpgroupTiles(c, 1, roundedDepth(query, 64), roundedDepth(value, 64), sizeOf[P]())
		most := 4
		if negate { // more warpgroups have no registers to spare for it
			most = 2
		}
		for warpgroups := most; warpgroups > 0; warpgroups-- {
			if p := warpgroupTiles(c, warpgroups, roundedDepth(query, 32/sizeOf[T]()), roundedDepth(value, 16), sizeOf[P]()); p.keys >= 64 {
				try(p, 1)
			}
		}
	}
	// Few queries leave multiprocessors idle, unless blocks share their keys.
	if smallest.joined = smallest.queries; w.queries <= 16 && w.sequences == 1 { // of several, some may be longer
		smallest.joined = tileExtent(w.queries, 8, 16)
	}
	twoWaves := 2 * c.multiprocessors * max(1, smallest.resident) / w.blocks(smallest)
	for parts := min(twoWaves, w.keys/(2*smallest.keys)); parts > 1; parts /= 2 {
		try(smallest, parts)
	}
	best.negate = negate
	return best, bestParts
}

func suitsWarpgroups[T, V any](c card, query tile.Array[T], value tile.Array[V]) bool {
	return !c.host && !c.compact && max(query.Dim(3), value.Dim(3)) <= 256
}

func roundedDepth[T any](a tile.Array[T], step int) int {
	return tile.CeilDiv(max(1, a.Dim(3)), step) * step
}

// warpgroupTiles gives 64 queries to each warpgroup of a Hopper, and takes as many keys at a time as then fit.
func warpgroupTiles(c card, warpgroups, depth, valueDepth, weightBytes int) attentionPlan {
	p := attentionPlan{queries: 64 * warpgroups, keys: 64, depth: depth, valueDepth: valueDepth, resident: 1}
	if warpgroups == 1 { // it waits much, so others share its multiprocessor
		if widest := max(depth, valueDepth); widest <= 64 {
			p.resident = 3
		} else if widest <= 128 {
			p.resident = 2
		}
		return p
	}
	// A thread holds its sums, a tile's scores, and the last tile's weights.
	registers := [...]int{2: 192, 3: 128, 4: 80}[warpgroups] - valueDepth/2
	if weightBytes == 1 {
		p.keys = min(192, registers*8/5&^31)
		if c.tall || p.keys == 160 { // tensor memory then holds the next scores too; 160 take twice as long
			p.keys = min(p.keys, 128)
		}
		return p
	}
	// Shared memory holds the queries, a buffer for each warp's stores, and two stages of keys and values.
	depth = 64 * piecesOfRow(max(depth, valueDepth)) // shallow keys would leave it more room than registers have
	bytes := 225<<10 - p.queries*(2*depth+128)
	p.keys = min(128, registers*4/3&^31, bytes/(4*(depth+64*piecesOfRow(valueDepth)))&^15)
	return p
}

// warpTiles gives 16 queries to each warp of a compact card, and takes as many keys at a time as then fit.
func warpTiles(c card, warps, depth, valueDepth int) attentionPlan {
	p := attentionPlan{queries: 16 * warps, depth: depth, valueDepth: valueDepth, resident: 1}
	// One stage of keys and one of values are loaded in turn, which is better than two stages of half as many.
	keyBytes, valueBytes := 128*piecesOfRow(depth), 128*piecesOfRow(valueDepth)
	p.keys = min(p.queries, (96<<10-p.queries*keyBytes)/(keyBytes+valueBytes))
	if warps == 8 && c.cramped() { // a thread holds its queries, its sums and a tile's scores
		p.keys = min(p.keys, 2*(96-depth/4-valueDepth/2))
	}
	p.keys &^= 15
	return p
}

// largestTiles takes the powers of two that fit in a card's registers and shared memory, where warpgroupTiles does not apply.
func largestTiles[T, V tile.Float](c card, query tile.Array[T], value tile.Array[V]) attentionPlan {
	// Tensor cores read 16-bit floats where they land. Others pass through threads, to be converted or transposed.
	direct, rows, deepest := sizeOf[T]() == 2, 128, 128
	if direct {
		deepest = 256
	} else if !hasTensorCores[T]() {
		rows, deepest = 32, 64
	}
	p := attentionPlan{
		depth: tileExtent(query.Dim(3), 32, deepest), valueDepth: tileExtent(value.Dim(3), 32, deepest),
		deep: query.Dim(3) > deepest,
	}
	queries, widest := rows, max(p.depth, p.valueDepth)
	switch p.keys = rows; {
	case !hasTensorCores[T]():
		if widest == deepest {
			queries, p.keys = rows/2, rows/2
		}
	case c.compact: // only a block of four warps has registers for many sums
		if p.keys = 32; widest > 64 {
			queries = 64
		}
		if p.valueDepth == 256 {
			p.keys = 16
		}
	case !direct:
		if p.keys = 64; widest == deepest && (p.deep || sizeOf[T]() == 4) {
			queries, p.keys = 64, 32
		}
	default:
		if p.keys = 64; p.deep {
			queries = 64
		}
	}
	if p.queries = tileExtent(query.Dim(2), rows/2, queries); p.deep && hasTensorCores[T]() {
		p.depth /= 2 // the first tiles and the later ones are loaded ahead side by side
	}
	return p
}
