package ops

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/gotile/gotile/tile"
)

// pattern is the options of attention as its kernels take them, in both directions. What is not asked for costs nothing.
type pattern struct {
	score             Score
	mask              Mask
	starts, keyStarts tile.Array[int32]
	halvings          uint8   // that it takes to find a sequence
	before, after     int     // the keys in a query's window on each side of its own
	firstScale        float32 // of products, before the Score
	lastScale         float64 // of what that gives, or of products if there is none

	bounded, windowed, packed bool `tile:"const"` // it is causal or has a window; it has a window; it has starts
}

func newPattern[T any](o AttentionOptions, query, key tile.Array[T]) pattern {
	p := pattern{
		score: o.Score, mask: o.Mask, lastScale: o.scaleFor(query.Dim(3)),
		bounded: o.Causal && query.Dim(2) > 1 || o.Window > 0, windowed: o.Window > 0, packed: !isZero(o.Starts),
	}
	if c, capped := o.Score.(SoftCap); capped && 0x1p-20 < c && c < 0x1p20 {
		p.score, p.firstScale, p.lastScale = unitCap{}, float32(p.lastScale/float64(c)), float64(c)
	} else if o.Score != nil {
		p.firstScale, p.lastScale = float32(p.lastScale), 1
	}
	if p.before = min(max(o.Window-1, 0), query.Dim(2)+key.Dim(2)); !o.Causal {
		p.after = p.before
	}
	if p.packed {
		p.starts, p.keyStarts, p.halvings = o.Starts, cmp.Or(o.KeyStarts, o.Starts), uint8(bits.Len(uint(o.Starts.Len()-1)))
	}
	return p
}

// isPlain reports whether all queries are treated alike, wherever they are.
func (p pattern) isPlain() bool { return !p.bounded && !p.packed && p.score == nil && p.mask == nil }

// sequences is the number that lie end to end.
func (p pattern) sequences() int {
	if p.packed {
		return p.starts.Dim(0) - 1
	}
	return 1
}

// slots is the number of blocks that cut so many rows into tiles. The tiles of the n-th
// sequence begin at slot starts[n]/height + n, so a sequence wastes at most one.
func (p pattern) slots(rows, height int) int {
	if p.packed {
		return rows/height + p.sequences()
	}
	return tile.CeilDiv(rows, height)
}

// sequence is a pattern on one sequence: so many rows of queries and of keys, from the first of each on.
type sequence struct {
	pattern
	batch, number        int
	queries, keys        int
	firstQuery, firstKey int
}

// find returns the sequence of a block, in arrays of so many queries and keys, and which of its tiles the block has.
// starts is p's own, for queries or for keys. The tile lies outside the sequence if the slot is a wasted one.
func (p pattern) find(at headBlock, queries, keys int, starts tile.Array[int32], height int) (s sequence, i int) {
	if !p.packed {
		return sequence{p, at.batch, at.batch, queries, keys, 0, 0}, at.slot
	}
	last := p.sequences() - 1
	rows := func(starts tile.Array[int32], n, all int) (first, count int) {
		first, end := int(starts.At(n)), int(starts.At(n+1))
		if first < 0 || end < first || end > all {
			panic("ops: attention's Starts or KeyStarts fall, or lie outside the arrays")
		}
		return first, end - first
	}
	rows(p.starts, min(at.slot, last), queries) // the search could pass over a bad one
	rows(p.keyStarts, min(at.slot, last), keys)

	firstSlot := func(n int) int { return int(uint32(starts.At(n))/uint32(height)) + n }
	s = sequence{pattern: p, batch: at.batch}
	for step := range p.halvings {
		if n := min(s.number+1<<((p.halvings-1-step)&31), last); firstSlot(n) <= at.slot {
			s.number = n
		}
	}
	s.firstQuery, s.queries = rows(p.starts, s.number, queries)
	s.firstKey, s.keys = rows(p.keyStarts, s.number, keys)
	return s, at.slot - firstSlot(s.number)
}

// lacks reports whether find has given a wasted slot, for a sequence of so many rows.
func (s sequence) lacks(i, height, rows int) bool { return s.packed && (i < 0 || i*height >= rows) }

// queryRows and keyRows return the part of an array that belongs to one head of a sequence.
func queryRows[T any](s sequence, a tile.Array[T], head int) tile.Array[T] {
	return sequenceRows(s, a, head, s.firstQuery, s.queries)
}

func keyRows[T any](s sequence, a tile.Array[T], head int) tile.Array[T] {
	return sequenceRows(s, a, head, s.firstKey, s.keys)
}

func sequenceRows[T any](s sequence, a tile.Array[T], head, first, count int) tile.Array[T] {
	if a = a.Index(0, s.batch).Index(0, head); s.packed {
		return a.Slice(0, first, first+count)
	}
	return a
}

// keysSeen returns the first key in a query's window, which may be negative, and the end of the window.
func (s sequence) keysSeen(query int) (first, end int) {
	switch own := query + s.keys - s.queries; {
	case s.windowed:
		return own - extent(s.before), min(own+extent(s.after)+1, s.keys)
	case s.bounded:
		return 0, min(own+1, s.keys)
	}
	return 0, s.keys
}

// seenBy is the reverse of keysSeen. Both ends may lie outside the sequence.
func (s sequence) seenBy(key int) (first, end int) {
	switch own := key + s.queries - s.keys; {
	case s.windowed:
		return own - extent(s.after), min(own+extent(s.before)+1, s.queries)
	case s.bounded:
		return own, s.queries
	}
	return 0, s.queries
}

// extent returns n, in a way that shows the compiler that no sum with it overflows. All rows of a thread then share their masks' arithmetic.
func extent(n int) int { return n & (1<<58 - 1) }

// tilesSeen returns the tiles of columns that some row of the i-th tile meets, by keysSeen or seenBy.
func tilesSeen(seen func(row int) (first, end int), i, rows, columns int) (first, end int) {
	first, _ = seen(i * rows)
	_, end = seen(i*rows + rows - 1)
	return max(first, 0) / columns, (max(end, 0) + columns - 1) / columns
}

// blind is the number of queries, at the start, whose windows have no key.
func (s sequence) blind() int {
	if s.keys == 0 {
		return s.queries
	}
	first, _ := s.seenBy(0)
	return first
}

// A patch is a tile of scores: the i-th tile of one head's queries by the j-th of its keys, which have so many each.
// Its rows are queries, unless it is transposed. Rows past the sequence's end are never used.
type patch struct {
	sequence
	head, i, j, queryCount, keyCount int
	transposed                       bool
}

func (p patch) query() int { return p.i * p.queryCount }
func (p patch) key() int   { return p.j * p.keyCount }

// place takes coordinates that may be padding to the nearest that are not. That costs instructions, unless the patch is known to lie inside.
func (p patch) place(at tile.Coord, inside bool) Place {
	query, key := at[0], at[1]
	if p.transposed {
		query, key = key, query
	}
	// In 31 bits, so that the user's arithmetic on them can be proved to need only 32.
	within := func(first, i, count int) int {
		if inside {
			return int(min(uint32(first), math.MaxInt32-1024)) + i
		}
		return int(min(uint32(first)+uint32(i), uint32(count-1)&math.MaxInt32))
	}
	return Place{p.number, p.head, within(p.query(), query, p.queries), within(p.key(), key, p.keys)}
}

// covered reports whether some of the scores count, and whether all do.
func (p patch) covered() (some, all bool) {
	var corner tile.Coord
	if p.transposed {
		corner[0], corner[1] = p.keyCount-1, p.queryCount-1
		_, end := p.seenBy(p.key())
		first, _ := p.seenBy(p.key() + p.keyCount - 1)
		all = p.query()+p.queryCount <= end && (!p.bounded || p.query() >= first)
	} else {
		corner[0], corner[1] = p.queryCount-1, p.keyCount-1
		_, end := p.keysSeen(p.query())
		first, _ := p.keysSeen(p.query() + p.queryCount - 1)
		all = p.key()+p.keyCount <= end && (!p.windowed || p.key() >= first)
	}
	if p.score != nil {
		all = all && p.query()+p.queryCount <= p.queries && p.key()+p.keyCount <= p.keys
	}
	if p.mask == nil {
		return true, all
	}
	some, every := p.mask.Covers(p.place(tile.Coord{}, false), p.place(corner, false))
	return some, all && every
}

// sweep visits those of some patches that the mask leaves, and says whether all of their scores count.
// Each run of them gets a loop with no branch in it, which can be pipelined.
func (s sequence) sweep(count int, nth func(uint32) patch, visit func(here patch, all bool)) {
	t, n := uint32(0), uint32(max(0, min(count, math.MaxInt32))) // so bounded, its loops need not watch for others' faults
	run := func() {
		for ; t < n; t++ {
			here := nth(t)
			some, all := here.covered()
			if !some {
				return
			}
			visit(here, all)
		}
	}
	if s.mask == nil {
		run()
		return
	}
	for range n { // there are no more runs than that
		for ; t < n; t++ {
			if some, _ := nth(t).covered(); some {
				break
			}
		}
		if run(); t == n {
			return
		}
	}
}

// hide puts a filler in the place of each score that does not count.
func hide[W any](p patch, scores tile.Tile[W], filler W) tile.Tile[W] {
	return tile.MapIndex(scores, func(score W, at tile.Coord) W {
		first, end := p.keysSeen(p.query() + at[0])
		column, startsLate := p.key()+at[1], p.windowed
		if p.transposed {
			first, end = p.seenBy(p.key() + at[0])
			column, startsLate = p.query()+at[1], p.bounded
		}
		if p.mask != nil && !p.mask.Sees(p.place(at, false)) || column >= end || startsLate && column < first {
			return filler
		}
		return score
	})
}

// rescore scales products of queries and keys, and applies the user's Score, if there is one.
func rescore[W precision[W]](p patch, inside bool, products tile.Tile[W]) (scores, slopes tile.Tile[W]) {
	if p.score == nil {
		return products, products
	}
	both := tile.MapIndex(products, func(product W, at tile.Coord) [2]float32 {
		score, slope := p.score.Apply(float32(product)*p.firstScale, p.place(at, inside))
		return [2]float32{score, slope}
	})
	return tile.Map(both, func(x [2]float32) W { return W(x[0]) }), tile.Map(both, func(x [2]float32) W { return W(x[1]) })
}
