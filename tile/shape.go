package tile

import (
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/view"
)

// Reshape returns x's elements, in row-major order, in another shape that holds as many.
func (x Tile[T]) Reshape(shape ...int) Tile[T] {
	l := x.mustExist()
	if mustBeTileShape(shape); view.Count(shape) != l.count {
		diag.Fail("cannot reshape a tile of shape %v to %v", l.extents(), slices.Clone(shape))
	}
	// If only axes of extent 1 come and go, the others keep their strides.
	var strides [MaxRank]int
	old := 0
	for axis, extent := range shape {
		if extent > 1 {
			for l.shape[old] == 1 {
				old++
			}
			if l.shape[old] != extent {
				return Tile[T]{rowMajor(shape), x.flat()}
			}
			strides[axis] = l.strides[old]
			old++
		}
	}
	return Tile[T]{strided(shape, &strides), x.elements}
}

// Broadcast repeats x to fill shape, by NumPy's rule: axes line up from the
// last, and those that are missing or have extent 1 are stretched.
func (x Tile[T]) Broadcast(shape ...int) Tile[T] {
	mustBeTileShape(shape)
	l := x.mustExist()
	if !slices.Equal(l.common(rowMajor(shape)).extents(), shape) {
		diag.Fail("cannot broadcast a tile of shape %v to %v", l.extents(), slices.Clone(shape))
	}
	var strides [MaxRank]int
	copy(strides[len(shape)-l.rank:], l.strides[:l.rank])
	return Tile[T]{strided(shape, &strides), x.elements}
}

// Permute returns the tile whose axis i is x's axis axes[i].
func (x Tile[T]) Permute(axes ...int) Tile[T] {
	l := x.mustExist()
	v := view.View{Buffer: blockMemory, Layout: view.Layout{Axes: l.rank, Dims: l.shape, Strides: l.strides}}.Permute(axes)
	return Tile[T]{strided(v.Shape(), &v.Strides), x.elements}
}

// T swaps the last two axes.
func (x Tile[T]) T() Tile[T] {
	axes := lastTwoSwapped(x.mustExist().rank)
	return x.Permute(axes[:x.Rank()]...)
}

// Extract returns the i-th run of size elements along axis. i may be a run-time
// value; a run that does not lie wholly in the tile is a fault.
func (x Tile[T]) Extract(axis, i, size int) Tile[T] {
	if n := x.Dim(axis); size <= 0 || i < 0 || i >= n/size {
		diag.Fail(diag.TileExtract, i, size, n)
	}
	return x.part(axis, i*size, size)
}

func (x Tile[T]) part(axis, first, size int) Tile[T] {
	l := x.layout
	return Tile[T]{l.resized(axis, size, &l.strides), x.elements[first*l.strides[axis]:]}
}

// Concat returns x followed by y along axis. They have the same extents on all other axes.
func (x Tile[T]) Concat(axis int, y Tile[T]) Tile[T] {
	n, m := x.Dim(axis), y.Dim(axis)
	l := x.layout.resized(axis, n+m, nil)
	if !slices.Equal(l.resized(axis, m, nil).extents(), y.layout.extents()) {
		diag.Fail("Concat needs tiles that differ only on axis %d, and got %v and %v", axis, x.layout.extents(), y.layout.extents())
	}
	joined := blank[T](l)
	joined.part(axis, 0, n).set(x)
	joined.part(axis, n, m).set(y)
	return joined
}

func lastTwoSwapped(rank int) [MaxRank]int {
	if rank < 2 {
		diag.Fail("T swaps the last two axes, and the rank is only %d", rank)
	}
	axes := [...]int{0, 1, 2, 3, 4, 5, 6, 7}
	axes[rank-2], axes[rank-1] = rank-1, rank-2
	return axes
}

// blockMemory stands for the allocation behind a tile or a Shared array.
var blockMemory = new(view.Buffer)
