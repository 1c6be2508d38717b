package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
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
	latent                   bool // the values are the keys, less their rotary part
	unpieced                 bool // a step's keys are loaded, and not gathered
	even                     bool // the keys are cut among workers: see launchEvenly
	joined, transposed, lazy bool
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

// planPaged returns the tiles for products in type P, and how blocks share the keys.
func planPaged[P, T, C tile.Float](c card, query tile.Array[T], cache PagedCache[C], latent bool) (p pagedPlan, s sharing) {
	tokens, heads := query.Dim(2), query.Dim(3)
	p = pagedPlan{key: columns(0, cache.Keys.Dim(3)), value: columns(0, cache.Values.Dim(3)), sums: 8, slots: cache.Keys.Dim(2), warps: 4, latent: latent}
	tokenBytes := (p.key.d + p.value.d) * sizeOf[C]()
	if latent {
		tokenBytes, p.key, p.rotary = p.key.d*sizeOf[C](), p.value, columns(p.value.d, p.key.d)
	}
	// The lengths are unknown here. They are taken to be uneven, and to fill half of the table.
	room := cache.Table.Dim(1) * p.slots
	bytes := float64(query.Dim(0)*query.Dim(1)) * float64(room/2) * float64(tokenBytes) / float64(c.multiprocessors)
	rows, deepest := tileExtent(tokens, 1, 128)*tileExtent(heads, 1, 128), max(p.key.depth, p.rotary.depth, p.value.depth)
	switch wide := latent && deepest > 256 && p.rotary.depth == 64 && !c.compact; {
	case c.host:
		rows, p.keys = min(rows, 64), 128
	case wide && sizeOf[C]() == 2: // two stages and 64 queries fill shared memory
		rows, p.keys, p.sums, p.resident = min(max(rows, 8), 64), 64, 64, 1
		if p.transposed, p.even = rows < 64, true; rows > 16 {
			p.warps = 8
		}
	case sizeOf[P]() != 2 || deepest > 256:
		rows, p.keys = 8, max(8, 8<<10/deepest/sizeOf[P]())
	case rows <= 32 || c.compact || deepest > 128 || sizeOf[C]() == 1: // only a first factor can be converted in registers
		p.keys, p.transposed, p.resident = 64, true, 2
		if c.cramped() {
			rows = min(rows, 16)
		}
		if rows = min(max(rows, 8), 32); c.compact || latent || bytes < longStream {
			rows = min(rows, 4096/deepest)
			if c.compact && rows == 32 || c.cramped() && (rows*deepest > 8*128 || sizeOf[C]() == 1 && !c.fp8) { // two blocks would lack registers
				p.resident = 1
			}
		} else {
			p.lengthenSteps(rows, deepest, sizeOf[C]())
		}
		if p.sums = p.keys; sizeOf[C]() == 1 {
			if !latent && p.key.d > 64 { // padding would be converted too
				p.key.depth = tile.CeilDiv(p.key.d, 16) * 16
			}
			// The order of d does not matter to a product. In these, ldmatrix gives each thread the bytes that it converts.
			p.key.order = order{[4]int{p.key.depth / 16, 4, 2, 2}, [4]int{0, 2, 1, 3}}
			p.value.order = order{[4]int{1, p.value.depth / 16, 8, 2}, [4]int{0, 1, 3, 2}}
		}
	default: // a prompt, or many heads
		rows, p.keys = min(rows, 128), 128/(deepest/64)
		p.warps = rows / 16
	}
	p.lazy = p.even && !p.transposed || p.transposed && rows == 32 && !c.compact
	p.heads, p.piece = min(tileExtent(heads, 1, 128), max(1, rows/tileExtent(tokens, 1, 4))), min(p.slots&-p.slots, p.keys)
	p.tokens, p.fewestSteps, p.unpieced = rows/p.heads, max(1, 256/p.keys), p.piece == p.keys && (c.host || c.compact)

	tiles, most := query.Dim(1)*p.tilesOfRows(tokens, heads), tile.CeilDiv(room, p.fewestSteps*p.keys)
	blocks, places := query.Dim(0)*tiles, c.multiprocessors*max(1, p.resident)
	// Short loops leave less idle at the end than even shares cost, the more so where memory sets the pace: a block that ends alone then runs faster.
	streams := latent && rows <= 16
	pays := room > 64*p.keys || !streams && (room > 40*p.keys || 2*blocks <= places && most > 2)
	if p.even = p.even && places/tiles >= 4 && pays; p.even {
		return p, sharing{parts: min(places/tiles, query.Dim(0)*most)}
	}
	waves := math.Sqrt(bytes / waveBytes)
	if bytes >= longStream && query.Dim(0) > 1 { // in one wave, all would wait for the longest sequence
		waves = max(waves, 2)
	}
	if streams { // its parts are large
		waves *= 0.75
	}
	const keysPerRow = 32 // that a part must have to be worth its Join
	s = shareKeys(blocks, places, waves, min(most, max(places/blocks, room/rows/keysPerRow)))
	if p.joined = s.parts > 1; p.transposed && bytes < longStream && blocks*s.parts <= c.multiprocessors {
		p.stages = 2 // so short a launch had better leave room for the next to start in
	}
	return p, s
}

// These count the bytes that a multiprocessor reads.
const (
	longStream = 256 << 10 // from here on, bandwidth counts for more than latency
	waveBytes  = 512 << 10 // n waves of blocks suit n² times as many
)

// lengthenSteps takes as many keys at a time as fit, since much of what a step costs is the same for few.
func (p *pagedPlan) lengthenSteps(rows, deepest, size int) {
	if p.keys = 16 << 10 / deepest; rows == 32 {
		p.keys = min(p.keys, 128)
	}
	if size == 2 && p.keys*deepest == 16<<10 {
		if p.resident = 1; rows == 32 && p.keys == 128 {
			p.warps = 8
		}
	} else if rows == 32 && deepest > 64 {
		p.keys = 64
		p.resident = 256 / deepest
	}
}

// sharing says how blocks share the keys of a sequence.
type sharing struct {
	parts int
	taper uint32 // the percentage by which the first part is longer than the mean, and the last shorter
}

// shareKeys cuts the keys of each of some blocks into parts, to fill so many places about so many times.
// Each part costs a start and a Join, and each long one may be left to end alone.
func shareKeys(blocks, places int, waves float64, most int) sharing {
	const mostParts = 32
	parts := places / blocks
	if waves >= 1.5 || 4*parts*blocks < 3*places {
		parts = int(max(waves, 1.5)*float64(places)/float64(blocks) + 0.5)
	}
	if parts = max(1, min(parts, most, mostParts)); parts*blocks > places*3/2 {
		return sharing{parts, 70}
	}
	return sharing{parts: parts}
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
		checkApart("PagedAttention", overlap.Out("out", out), overlap.In("query", query), overlap.In("Keys", c.Keys), overlap.In("Values", c.Values),
			overlap.In("Table", c.Table), overlap.In("Lengths", c.Lengths)))
}

func (o AttentionOptions) checkForCache(op string) error {
	if o.Window != 0 || o.Score != nil || o.Mask != nil || !isZero(o.Starts) || !isZero(o.KeyStarts) {
		return fmt.Errorf("ops.%s: it takes no Window, Score, Mask or Starts", op)
	} else if !isFinite(o.Scale) {
		return fmt.Errorf("ops.%s: Scale must be finite, but it is %v", op, o.Scale)
	}
	return nil
}
