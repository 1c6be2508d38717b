package ops

import (
	"fmt"

	"github.com/gotile/gotile/tile"
)

// rows is what the kernels that normalise along the last axis have in common.
type rows[T tile.Float] struct {
	out, x        tile.Array[T]
	height, width int  `tile:"const"` // of a tile
	long          bool `tile:"const"` // a row takes more than one tile
}

// rowsOf takes arrays that are not empty.
func rowsOf[T tile.Float](out, x tile.Array[T]) rows[T] {
	n := fromEnd(x, 1)
	if x.Rank() == 1 {
		out, x = out.Reshape(1, n), x.Reshape(1, n)
	}
	r := rows[T]{width: 8192, long: true}
	r.out, r.x = merge(out, x, x.Rank()-1)
	if inRegisters := 131072 * 4 / max(sizeOf[T](), 4); n <= inRegisters {
		r.width, r.long = tileExtent(n, 8, inRegisters), false
	}
	r.height = max(1, 4096/r.width)
	return r
}

func (r rows[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(fromEnd(r.x, 2), r.height), matrices(r.x))
}

// twoPasses shows each tile of the block's rows to gather, with the number of its
// columns that are not padding. It then stores what apply makes of each tile j.
func twoPasses[T tile.Float, W precision[W]](r rows[T], b tile.Block, pad T, gather func(x tile.Tile[W], n int), apply func(x tile.Tile[W], j int) tile.Tile[W]) {
	in := matrix(r.x, r.x, b.ID(1)).Tiled(r.height, r.width).Pad(pad)
	out := matrix(r.out, r.x, b.ID(1)).Tiled(r.height, r.width)
	i, n := b.ID(0), fromEnd(r.x, 1)
	if !r.long {
		x := tile.As[W](in.Load(i, 0))
		gather(x, n)
		out.Store(tile.As[T](apply(x, 0)), i, 0)
		return
	}
	for j := range in.Count(1) {
		gather(tile.As[W](in.Load(i, j)), min(r.width, n-j*r.width))
	}
	for j := in.Count(1) - 1; j >= 0; j-- { // backward, to start with what is still in the cache
		out.Store(tile.As[T](apply(tile.As[W](in.Load(i, j)), j)), i, j)
	}
}

// padded returns x with pad from column n on.
func padded[W any](x tile.Tile[W], n int, pad W) tile.Tile[W] {
	return tile.MapIndex(x, func(v W, at tile.Coord) W {
		if at[1] >= n {
			return pad
		}
		return v
	})
}

// checkRows takes vectors that have an element for each column.
func checkRows[T any](op string, out, x tile.Array[T], vectors ...tile.Array[T]) error {
	if x.Rank() == 0 || !sameShape(out, x) {
		return fmt.Errorf("ops.%s: out and x need one shape, of at least one axis, but out is %s and x is %s", op, describe(out), describe(x))
	}
	for i, v := range vectors {
		if v.Rank() != 1 || v.Dim(0) != fromEnd(x, 1) {
			return fmt.Errorf("ops.%s: x is %s, so %s must be [%d], but it is %s", op, describe(x), [...]string{"weight", "bias"}[i], fromEnd(x, 1), describe(v))
		}
	}
	return checkOutput[T, T](op, out)
}
