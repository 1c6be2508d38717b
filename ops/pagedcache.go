package ops

import "github.com/gotile/gotile/tile"

// PagedCache holds the keys and values of a batch of sequences, in pages of equal size.
// Token t of sequence s is in slot t % slots of page Table[s, t / slots].
type PagedCache[T tile.Float] struct {
	Keys, Values tile.Array[T]     // [pages, heads, slots, d]
	Table        tile.Array[int32] // [batch, the most pages of a sequence]
	Lengths      tile.Array[int32] // [batch], in tokens
}

// length returns that of a sequence.
func (c PagedCache[T]) length(p pagedPlan, sequence int) int {
	length := int(c.Lengths.At(sequence))
	if length < 0 || length > c.Table.Dim(1)*p.slots {
		panic("ops: a length in the cache is negative, or needs more pages than the table has")
	}
	return length
}

// checkPages finds the bad page numbers of some tokens, which load passes over.
func (c PagedCache[T]) checkPages(p pagedPlan, sequence, from, to int) {
	used := c.Table.Index(0, sequence).Slice(0, from/p.slots, tile.CeilDiv(to, p.slots)).Tiled(128)
	for i := range used.Count(0) {
		tile.Map(used.Load(i), func(page int32) bool {
			if page < 0 || int(page) >= c.Keys.Dim(0) {
				panic("ops: the table names a page that the cache lacks")
			}
			return true
		})
	}
}

// A tile of keys is put together from pieces, each of which lies in one page. What follows a sequence's last
// token may be NaN, and is never loaded: a piece that would hold some starts so much earlier. Before its page it has zeros.

// setback is how much earlier the piece of a place starts.
func (p pagedPlan) setback(place, length int) int { return max(0, (place|(p.piece-1))+1-length) }

// hides reports whether a place has no token of its own, or one from seen on.
func (p pagedPlan) hides(place, length, seen int) bool {
	back := p.setback(place, length)
	return place&(p.piece-1) < back || place-back >= seen
}

// load returns some columns of a sequence's s-th tile of keys or values.
func (c PagedCache[T]) load(pages tile.Array[T], p pagedPlan, row rowPlan, at rowTile, s int) tile.Tile[T] {
	table := c.Table.Index(0, at.sequence)
	pages = pages.Index(1, at.head).Slice(1, 0, p.slots).Slice(2, row.start, row.start+row.d) // constant extents spare the masks
	entry := func(place int) int { return int(uint32(place) / uint32(p.slots)) }
	slot := func(place int) int { return int(uint32(place)%uint32(p.slots)) - p.setback(place, at.length) }
	if p.unpieced {
		return pages.Index(0, int(table.At(entry(s*p.keys)))).Tiled(p.keys, row.depth).LoadAt(slot(s*p.keys), 0)
	}
	starts := tile.Map(tile.Iota(0, p.keys/p.piece, 1, 1), func(i int) int { return s*p.keys + i*p.piece })
	page := tile.Map2(starts, table.Gather(0, tile.Map(starts, entry)), func(start int, page int32) int {
		if start >= at.length {
			page = -1 // gathers the pad
		}
		return int(page)
	})
	slots := tile.Map(starts, slot).Add(tile.Iota(0, p.piece, 1))
	return pages.Gather(tile.Convert[T](0), page, slots, tile.Iota(0, row.depth)).Reshape(p.keys, row.depth)
}

// An order rearranges the elements of a row: it views them in four axes, and permutes those. The zero order keeps them.
type order struct{ extents, axes [4]int }

func (o order) inverse() (back order) {
	for i, axis := range o.axes {
		back.extents[i], back.axes[axis] = o.extents[axis], i
	}
	return back
}

func reorder[T any](rows tile.Tile[T], o order) tile.Tile[T] {
	n, a := o.extents, o.axes
	if n[0] == 0 {
		return rows
	}
	return rows.Reshape(rows.Dim(0), n[0], n[1], n[2], n[3]).Permute(0, 1+a[0], 1+a[1], 1+a[2], 1+a[3]).Reshape(rows.Dim(0), rows.Dim(1))
}
