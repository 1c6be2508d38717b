package ops

import (
	"slices"

	"github.com/gotile/gotile/tile"
)

// Rows of an odd length do not start on 16 bytes, and would be moved by elements. If they lie end to end, and a block has
// just one, that is peeled: it is taken in three pieces, which are its body of whole sectors and the few elements on each side.

const (
	vectorBytes, sectorBytes = 16, 32
	mostPieces               = 3
)

// peel makes the arrays flat, if that pays. It suits kernels that need nothing else for each column.
func (r rows[T]) peel(others ...*tile.Array[T]) rows[T] {
	arrays := append(append(make([]*tile.Array[T], 0, 3), &r.out, &r.x), others...)
	hasGaps := func(a *tile.Array[T]) bool { return a.Rank() != 2 || a.Stride(0) != r.length || a.Stride(1) != 1 }
	if r.height > 1 || r.long || r.length*sizeOf[T]()%vectorBytes == 0 || slices.ContainsFunc(arrays, hasGaps) {
		return r
	}
	r.pieces, r.sector = mostPieces, sectorBytes/sizeOf[T]()
	for _, a := range arrays {
		*a = a.Reshape(a.Len())
	}
	return r
}

// A piece is so many columns of a block's rows, from the first on.
type piece[T any] struct {
	tile.Tiled[T]
	first, columns int
}

// piece returns the i-th of out or an input. With bare set, the compiler is shown which columns need no mask.
func (r rows[T]) piece(b tile.Block, a tile.Array[T], i int, bare bool) piece[T] {
	if r.pieces == 1 {
		if bare {
			a = r.columns(a)
		}
		return piece[T]{r.tiles(b, a), 0, max(fromEnd(r.x, 1), r.least)}
	}
	length, fewest := min(max(r.length, r.least), r.width), 0
	if bare {
		fewest = r.least - 2*r.sector
	}
	start := b.ID(0) * length
	first, width := (start+r.sector-1)&-r.sector, r.sector
	columns := min(max((start+length)&-r.sector-first, fewest), r.width) // bounded, so that the pieces are seen to lie apart, and need no barriers
	switch i {
	case 0: // or its loads would wait for those of the sides
		width = r.width
	case 1:
		first, columns = start, first-start
	default:
		first, columns = first+columns, start+length-first-columns
	}
	return piece[T]{a.Slice(0, first, first+columns).Broadcast(1, columns).Tiled(1, width), first - start, columns}
}
