package ops

import "github.com/gotile/gotile/tile"

// A place says where a tile lies in the result of a product.
type place struct{ row, column span }

// A span is where a tile starts along an axis, and where what it may store starts.
type span struct{ start, own int }

// placeOf moves the last tile of each axis back over its neighbour, since TMA is slow to fill what lies past an edge.
func placeOf[T, Out any](c tile.Array[Out], a, b tile.Array[T], t tiling, i, j int) place {
	along := func(axis int, factor tile.Array[T], i, size int) span {
		if t.pairs && t.m == 128 && t.n == 256 { // it runs in many waves, where that gains nothing, and the tile's store would lose TMA
			return span{i * size, 0}
		}
		last := max(0, c.Dim(axis)-size)
		if factor.Stride(axis) == 1 { // its rows stay as aligned as they are, up to 16 elements
			below := ^factor.Stride(1-axis) & (factor.Stride(1-axis) - 1) & 15
			last = (last + below) &^ below
		} else if c.Stride(axis) == 1 {
			last = (last + 15) &^ 15
		}
		return span{min(i*size, last), min(i*size, c.Dim(axis))}
	}
	return place{along(0, a, i, t.m), along(1, b, j, t.n)}
}

// storeTile stores a tile's own part.
func storeTile[Out any](c tile.Array[Out], at place, x tile.Tile[Out]) {
	own := c.Slice(0, at.row.own, c.Dim(0)).Slice(1, at.column.own, c.Dim(1))
	own.Tiled(x.Dim(0), x.Dim(1)).StoreAt(x, at.row.start-at.row.own, at.column.start-at.column.own)
}
