package ops

import "github.com/gotile/gotile/tile"

// PagedCache holds the keys and values of a batch of sequences, in pages of equal size.
// Token t of sequence s is in slot t % slots of page Table[s, t / slots].
type PagedCache[T tile.Float] struct {
	Keys, Values tile.Array[T]     // [pages, heads, slots, d]
	Table        tile.Array[int32] // [batch, the most pages of a sequence]
	Lengths      tile.Array[int32] // [batch], in tokens
}

// load returns a sequence's s-th tile of keys or values, with zeros past its length.
func (c PagedCache[T]) load(pages tile.Array[T], p pagedPlan, row rowPlan, sequence, head, s, length int) tile.Tile[T] {
	table, first := c.Table.Index(0, sequence), s*p.keys
	pages = pages.Index(1, head).Slice(1, 0, p.slots).Slice(2, 0, row.d) // constant extents spare the masks
	if p.slots%p.keys == 0 {                                             // the tile lies in one page, and TMA can fetch it
		i := first / p.slots
		filled := pages.Index(0, int(table.At(i))).Slice(0, 0, min(p.slots, length-i*p.slots))
		return reorder(filled.Tiled(p.keys, row.depth).LoadAt(first%p.slots, 0), row.order)
	}
	token := tile.Map(tile.Iota(0, p.keys, 1), func(i int) uint32 { return uint32(first + i) })
	entry := tile.Map(token, func(token uint32) int { return int(token / uint32(p.slots)) })
	slot := tile.Map(token, func(token uint32) int { return int(token % uint32(p.slots)) })
	page := tile.Map2(token, table.Gather(0, entry), func(token uint32, page int32) int {
		if token >= uint32(length) {
			page = -1 // gathers the pad
		}
		return int(page)
	})
	return reorder(pages.Gather(tile.Convert[T](0), page, slot, tile.Iota(1, 1, row.depth)), row.order)
}

// checkPages finds the bad page numbers that Gather has passed over. Those of a tile in one page went through Index.
func (c PagedCache[T]) checkPages(p pagedPlan, sequence, length int) {
	if p.slots%p.keys == 0 {
		return
	}
	used := c.Table.Index(0, sequence).Slice(0, 0, tile.CeilDiv(length, p.slots)).Tiled(512)
	for i := range used.Count(0) {
		if int(tile.As[uint32](used.Load(i)).Max(0).Item()) >= c.Keys.Dim(0) {
			panic("ops.PagedAttention: the table names a page that the cache lacks")
		}
	}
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
