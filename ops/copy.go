package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// Copy sets each element of dst to that of src, converted as by [tile.Convert].
// The two have one shape. dst may be src, also under another type.
func Copy[To, From tile.Number](q gotile.Queue, dst tile.Array[To], src tile.Array[From]) error {
	if !sameShape(dst, src) {
		return fmt.Errorf("ops.Copy: dst and src need one shape, but dst is %s and src is %s", describe(dst), describe(src))
	}
	if err := checkApart("Copy", overlap.Out("dst", dst), overlap.Reusable("src", src)); err != nil || dst.Len() == 0 {
		return err
	}
	order := slowestFirst(dst)
	var k copier[To, From]
	k.dst, k.src = merge(dst.Permute(order[:dst.Rank()]...), src.Permute(order[:dst.Rank()]...), dst.Rank())

	// A tile runs far along the fastest axis of each array, and fills up from the other fast ones.
	rank, room := k.dst.Rank(), 16384/max(sizeOf[To](), sizeOf[From](), 4)
	if rank > 0 {
		if across := slowestFirst(k.src)[rank-1]; across != rank-1 {
			k.shape[across] = tileExtent(k.dst.Dim(across), 1, 64)
			room /= k.shape[across]
		}
	}
	for axis := rank - 1; axis >= 0; axis-- {
		if k.shape[axis] == 0 {
			k.shape[axis] = tileExtent(k.dst.Dim(axis), 1, room)
			room /= k.shape[axis]
		}
	}
	return q.Launch(k)
}

// slowestFirst returns a's axes by falling distance between neighbours. Those that never move come first.
func slowestFirst[T any](a tile.Array[T]) [tile.MaxRank]int {
	distance := func(axis int) int {
		if stride := a.Stride(axis); stride != 0 && a.Dim(axis) > 1 {
			return max(stride, -stride)
		}
		return math.MaxInt
	}
	axes := [...]int{0, 1, 2, 3, 4, 5, 6, 7}
	slices.SortStableFunc(axes[:a.Rank()], func(i, j int) int { return cmp.Compare(distance(j), distance(i)) })
	return axes
}

type copier[To, From tile.Number] struct {
	dst   tile.Array[To]
	src   tile.Array[From]
	shape [tile.MaxRank]int `tile:"const"` // of a tile
}

func (k copier[To, From]) Grid() tile.Grid {
	blocks := 1
	for axis := range k.dst.Rank() {
		blocks *= tile.CeilDiv(k.dst.Dim(axis), k.shape[axis])
	}
	return tile.Blocks(blocks)
}

func (k copier[To, From]) Run(b tile.Block) {
	rank := k.dst.Rank()
	dst, src := k.dst.Tiled(k.shape[:rank]...), k.src.Tiled(k.shape[:rank]...)
	var index [tile.MaxRank]int
	rest := b.ID(0)
	for axis := rank - 1; axis > 0; axis-- {
		index[axis], rest = rest%dst.Count(axis), rest/dst.Count(axis)
	}
	index[0] = rest
	dst.Store(tile.As[To](src.Load(index[:rank]...)), index[:rank]...)
}
