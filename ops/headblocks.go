package ops

import "github.com/gotile/gotile/tile"

// headBlocks is the grid of an attention kernel. Each head has a block for each slot of rows, each tile of columns, and each part of the loop.
type headBlocks struct {
	batches, heads, slots, columns int
	across                         int // the parts if they are joined, and else the heads that run side by side

	wide, joined bool `tile:"const"` // there are several columns; several parts
}

func newHeadBlocks[T any](out tile.Array[T], slots, columns, parts, abreast int) headBlocks {
	g := headBlocks{out.Dim(0), out.Dim(1), slots, max(columns, 1), abreast, columns > 1, parts > 1}
	if g.joined {
		g.across = parts
	}
	return g
}

func (g headBlocks) grid() tile.Grid {
	if g.joined {
		return tile.Blocks(g.across, g.slots*g.columns, g.batches*g.heads)
	}
	return tile.Blocks(g.across, g.slots*g.columns, g.batches*g.heads/g.across)
}

// headBlock is one of those blocks.
type headBlock struct{ batch, head, slot, column, part, parts int }

// locate may start with the last slots: the longest blocks should come first.
func (g headBlocks) locate(b tile.Block, lastFirst bool) headBlock {
	at, place := headBlock{slot: b.ID(1), parts: 1}, uint32(b.ID(2)*b.Count(0)+b.ID(0))
	if lastFirst {
		at.slot = b.Count(1) - 1 - at.slot
	}
	if g.wide {
		at.slot, at.column = at.slot/g.columns, at.slot%g.columns
	}
	if g.joined {
		place, at.part, at.parts = uint32(b.ID(2)), b.ID(0), b.Count(0)
	}
	at.batch, at.head = int(place/uint32(g.heads)), int(place%uint32(g.heads))
	return at
}

// share returns the block's part of the trips from first to end.
func (at headBlock) share(first, end int) (_, _ int) {
	steps := tile.CeilDiv(max(end-first, 0), at.parts)
	return first + at.part*steps, min(end, first+(at.part+1)*steps)
}
