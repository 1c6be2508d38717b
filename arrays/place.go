package arrays

import (
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/gotile/gotile/tile"
)

// extents is a number for each axis.
type extents = [tile.MaxRank]int

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

func ceilPowerOfTwo(n int) int  { return 1 << bits.Len(uint(max(n, 1)-1)) }
func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

// roomFor returns how many elements of a size fit in so many bytes of registers.
func roomFor(bytes, size int) int { return floorPowerOfTwo(bytes / max(size, 4)) }

// tileShape returns a tile of at most room elements for a. It takes up to reach along
// one axis, and then as much as it can of each axis, from the fastest to the slowest.
func tileShape(a view, room, axis, reach int) (shape extents) {
	const least = 256 // smaller tiles are no quicker, and would each be compiled
	size := 1
	grow := func(axis, extent int) {
		size /= max(shape[axis], 1)
		shape[axis] = max(shape[axis], min(ceilPowerOfTwo(extent), room/size))
		size *= shape[axis]
	}
	grow(axis, min(a.Dim(axis), reach))
	order := fastestFirst(a)
	for _, axis := range order {
		grow(axis, a.Dim(axis))
	}
	grow(order[0], shape[order[0]]*least/size)
	return shape
}

// fastestFirst returns a's axes by rising distance between neighbours. Those that never move come last.
func fastestFirst(a view) (axes []int) {
	var distances []int
	for axis := range a.Rank() {
		distance := max(a.Stride(axis), -a.Stride(axis))
		if distance == 0 || a.Dim(axis) == 1 {
			distance = math.MaxInt - axis
		}
		axes, distances = append(axes, axis), append(distances, distance)
	}
	slices.SortFunc(axes, func(i, j int) int { return cmp.Compare(distances[i], distances[j]) })
	return axes
}

// tileCount returns the number of tiles that cover a.
func tileCount(a view, shape extents) int {
	count := 1
	for axis := range a.Rank() {
		count *= tile.CeilDiv(a.Dim(axis), shape[axis])
	}
	return count
}

// A place is where a block's tile lies, in arrays of one shape. The rest of this file is kernel code.
type place struct {
	rank               int
	shape, index, dims extents
}

// placeOf returns that of a's i-th tile, in row-major order.
func placeOf[T any](a tile.Array[T], shape extents, i int) place {
	p := place{rank: a.Rank(), shape: shape}
	for axis := p.rank - 1; axis > 0; axis-- {
		p.dims[axis] = a.Dim(axis)
		count := tile.CeilDiv(a.Dim(axis), shape[axis])
		p.index[axis], i = i%count, i/count
	}
	p.index[0], p.dims[0] = i, a.Dim(0)
	return p
}

func load[T any](p place, a tile.Array[T]) tile.Tile[T] {
	return a.Tiled(p.shape[:p.rank]...).Load(p.index[:p.rank]...)
}

// store takes a tile of any shape, and puts it at p's tile index.
func store[T any](p place, a tile.Array[T], x tile.Tile[T]) {
	for axis := range p.rank {
		p.shape[axis] = x.Dim(axis)
	}
	a.Tiled(p.shape[:p.rank]...).Store(x, p.index[:p.rank]...)
}

// locate turns an element's coordinates in the tile into those in the array.
func (p place) locate(at tile.Coord) (index extents) {
	for axis := range p.rank {
		index[axis] = p.index[axis]*p.shape[axis] + at[axis]
	}
	return index
}

// ordinal returns an element's row-major index in the array.
func (p place) ordinal(at tile.Coord) (i int) {
	for axis := range p.rank {
		i = i*p.dims[axis] + p.index[axis]*p.shape[axis] + at[axis]
	}
	return i
}

// inside returns f of each element that lies in the array, and pad for the rest. A user's function might fault on those.
func inside[A, R any](p place, x tile.Tile[A], pad R, f func(v A, at tile.Coord) R) tile.Tile[R] {
	room, whole := extents{}, true
	for axis := range p.rank {
		room[axis] = p.dims[axis] - p.index[axis]*p.shape[axis]
		whole = whole && room[axis] >= p.shape[axis]
	}
	if whole {
		return tile.MapIndex(x, f)
	}
	return tile.MapIndex(x, func(v A, at tile.Coord) R {
		for axis := range p.rank {
			if at[axis] >= room[axis] {
				return pad
			}
		}
		return f(v, at)
	})
}
