package ops

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// rows is what the kernels that normalise along the last axis have in common.
type rows[T tile.Float] struct {
	out, x        tile.Array[T]
	count, length int  // of the rows of a matrix
	pieces        int  `tile:"const"` // of a row: see peel
	sector        int  `tile:"const"` // the elements in one, if it is peeled
	height, width int  `tile:"const"` // of a tile
	least         int  `tile:"const"` // no row is shorter
	long          bool `tile:"const"` // a row takes more than one tile
	ragged        bool `tile:"const"` // a row ends within a tile
	roomy         bool `tile:"const"` // see Hints
	narrow        bool `tile:"const"` // T has at most 16 bits
}

// rowsOf takes arrays of one shape that are not empty. It views the others as it does out and x.
func rowsOf[T tile.Float](c card, out, x tile.Array[T], others ...*tile.Array[T]) rows[T] {
	n, words := fromEnd(x, 1), max(sizeOf[T]()/4, 1)
	inRegisters := 512 << 10 / max(sizeOf[T](), 2)
	if !c.clusters && !c.host { // a row must fit one multiprocessor
		inRegisters = 8192 / words
	}
	asMatrices(append(append(make([]*tile.Array[T], 0, 3), &out, &x), others...)...)
	r := rows[T]{out: out, x: x, count: fromEnd(x, 2), length: n, pieces: 1, height: 1, width: 8192 / words / words, long: true, narrow: sizeOf[T]() <= 2}
	if n <= inRegisters {
		// Four widths an octave waste little, and are few enough to compile.
		step := max(tileExtent(n, 8, inRegisters)/8, min(tileExtent(n, 8, inRegisters), 16))
		r.least = (n - 1) / step * step
		r.width, r.long = r.least+step, false
	}
	if whole := floorPowerOfTwo(r.width); r.width*words <= 1536 || r.width == whole { // longer ones do better in strips
		r.height = max(1, 4096/words/whole)
	}
	r.ragged = n%r.width != 0
	r.roomy = r.long || c.compact || sizeOf[T]() == 1 || words > 1 || x.Stride(x.Rank()-1) != 1
	return r
}

// asMatrices views arrays of one shape with as few leading axes as they all allow, and at least one.
func asMatrices[T any](arrays ...*tile.Array[T]) {
	for _, a := range arrays {
		if a.Rank() == 1 {
			*a = a.Reshape(1, a.Len())
		}
	}
	for axis := arrays[0].Rank() - 2; axis > 0; axis-- {
		if !slices.ContainsFunc(arrays, func(a *tile.Array[T]) bool { return !joins(*a, axis) }) {
			for _, a := range arrays {
				*a = join(*a, axis)
			}
		}
	}
}

// Hints gives short rows the registers that they need, and more to those that need many for addresses
// or conversions. Left to itself, the assembler spills a few, to fit one more block.
func (r rows[T]) Hints() tile.Hints {
	switch {
	case r.roomy && r.width*max(sizeOf[T](), 4) <= 32<<10:
		return tile.Hints{Occupancy: 2}
	case r.height > 1:
		return tile.Hints{Occupancy: min(5, 25<<10/(r.height*r.width))}
	}
	return tile.Hints{}
}

func (r rows[T]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(r.count, r.height), matrices(r.x))
}

// tiles cuts up a block's rows of x or out.
func (r rows[T]) tiles(b tile.Block, a tile.Array[T]) tile.Tiled[T] {
	return r.band(matrix(a, r.x, b.ID(1)), b.ID(0))
}

// band cuts up the i-th run of height rows of a matrix.
func (r rows[T]) band(a tile.Array[T], i int) tile.Tiled[T] {
	if r.height == 1 { // which needs no mask
		return a.Slice(0, i, i+1).Tiled(1, r.width)
	}
	return a.Chunk(0, i, r.height).Tiled(r.height, r.width)
}

// columns returns a itself, in a way that shows the compiler which columns need no mask.
func (r rows[T]) columns(a tile.Array[T]) tile.Array[T] {
	return a.Slice(a.Rank()-1, 0, max(fromEnd(a, 1), r.least))
}

// secondPass stores what apply makes of each tile of a block's rows, given the first of its columns.
type secondPass[W any] func(apply func(x tile.Tile[W], first int) tile.Tile[W])

// firstPass shows each tile of the block's rows to gather, with the number of its columns that are not padding.
func firstPass[T tile.Float, W precision[W]](r rows[T], b tile.Block, pad T, gather func(x tile.Tile[W], n int)) secondPass[W] {
	load := func(i, j int) tile.Tile[W] { return tile.As[W](r.piece(b, r.x, i, true).Pad(pad).Load(0, j)) }
	if r.long {
		n, count := fromEnd(r.x, 1), r.tiles(b, r.x).Count(1)
		for j := range count {
			gather(load(0, j), min(r.width, n-j*r.width))
		}
		return func(apply func(tile.Tile[W], int) tile.Tile[W]) {
			for j := count - 1; j >= 0; j-- { // backward, to start with what is still in the cache
				r.result(b, 0).Store(tile.As[T](apply(load(0, j), j*r.width)), 0, j)
			}
		}
	}
	var held [mostPieces]tile.Tile[W]
	for i := range r.pieces {
		held[i] = load(i, 0)
	}
	for i := r.pieces - 1; i >= 0; i-- { // the sides, while the body is on its way
		gather(held[i], r.piece(b, r.x, i, true).columns)
	}
	return func(apply func(tile.Tile[W], int) tile.Tile[W]) {
		for i := range r.pieces {
			out := r.result(b, i)
			out.Store(tile.As[T](apply(held[i], out.first)), 0, 0)
		}
	}
}

// result returns the i-th piece of out. Without the branches of its masks, the assembler works on all of a long row at once, and spills.
func (r rows[T]) result(b tile.Block, i int) piece[T] { return r.piece(b, r.out, i, r.height > 1) }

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
	arguments := append(make([]overlap.Argument, 0, 4), overlap.Out("out", out), overlap.Reusable("x", x))
	for i, v := range vectors {
		name := [...]string{"weight", "bias"}[i]
		if err := checkVector(op, name, v, x); err != nil {
			return err
		}
		arguments = append(arguments, overlap.Reusable(name, v))
	}
	return checkApart(op, arguments...)
}

func checkVector[T any](op, name string, v, x tile.Array[T]) error {
	if v.Rank() != 1 || v.Dim(0) != fromEnd(x, 1) {
		return fmt.Errorf("ops.%s: x is %s, so %s must be [%d], but it is %s", op, describe(x), name, fromEnd(x, 1), describe(v))
	}
	return nil
}
