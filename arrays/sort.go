package arrays

import (
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Sort sets dst to src, sorted along the last axis. The sort is stable. dst may be src.
// For another axis, pass views that have it last.
func Sort[K tile.Number](q gotile.Queue, dst, src tile.Array[K], order Order) error {
	return run(q, "Sort", func(c *call) {
		checkSort(named(c, "dst", dst), named(c, "src", src))
		sortBy(c, sorting[K, uint8]{dstKeys: dst, keys: src}, order)
	})
}

// SortByKey is like [Sort], and moves each value with its key. dstKeys may be keys, and dstValues values.
func SortByKey[K tile.Number, V any](q gotile.Queue, dstKeys tile.Array[K], dstValues tile.Array[V], keys tile.Array[K], values tile.Array[V], order Order) error {
	return run(q, "SortByKey", func(c *call) {
		outKeys, outValues, inKeys, inValues := named(c, "dstKeys", dstKeys), named(c, "dstValues", dstValues), named(c, "keys", keys), named(c, "values", values)
		checkSort(outKeys, inKeys)
		inValues.needShape(inKeys.shape)
		checkSort(outValues, inValues)
		apart(outKeys, outValues)
		apart(outKeys, inValues)
		apart(outValues, inKeys)
		if sizeOf[V]() <= 16 || keys.Len() == 0 {
			sortBy(c, sorting[K, V]{dstKeys, keys, dstValues, values}, order)
			return
		}
		index := temporary[int](c, inKeys.shape...) // large values are moved once
		sortBy(c, sorting[K, int]{dstKeys, keys, index, positions[int](c, keys)}, order)
		produce(c, dstValues, gathered[V, int]{copied(c, values), index, index.Rank() - 1})
	})
}

// ArgSort sets dst to the indices along the last axis that [Sort] would take its elements from.
func ArgSort[I tile.Integer, K tile.Number](q gotile.Queue, dst tile.Array[I], src tile.Array[K], order Order) error {
	return run(q, "ArgSort", func(c *call) {
		out, in := named(c, "dst", dst), named(c, "src", src)
		checkSort(out, in)
		apart(out, in)
		needIndices(out, lineLength(src))
		sortBy(c, sorting[K, I]{temporary[K](c, in.shape...), src, dst, positions[I](c, src)}, order)
	})
}

func checkSort[Out, In any](dst argument[Out], src argument[In]) {
	src.needAxis(0)
	dst.needShape(src.shape)
	apartOrSame(dst, src)
}

// positions returns each element's index in its line.
func positions[I tile.Integer](c *call, like view) tile.Array[I] {
	if slices.Contains(shapeOf(like), 0) { // with no lines, one may be of any length
		return temporary[I](c, shapeOf(like)...)
	}
	index := temporary[I](c, like.Dim(like.Rank()-1))
	tabulate(c, index, conversion[int, I]{})
	return index.Broadcast(shapeOf(like)...)
}

// A sorting is the arrays of a sort along the last axis. The values may be zero Arrays.
// The outputs may have shorter lines than the inputs, and then get the first elements.
type sorting[K tile.Number, V any] struct {
	dstKeys, keys     tile.Array[K]
	dstValues, values tile.Array[V]
}

func (s sorting[K, V]) hasValues() bool { return s.values.Rank() > 0 }

// sortBy hands the keys on as words, with the fewest axes.
func sortBy[K tile.Number, V any](c *call, s sorting[K, V], order Order) {
	switch {
	case s.keys.Len() == 0:
	case sizeOf[K]() == 1:
		sortLines(c, asWords[uint8](s), rankingOf[uint8, K](order))
	case sizeOf[K]() == 2:
		sortLines(c, asWords[uint16](s), rankingOf[uint16, K](order))
	case sizeOf[K]() == 4:
		sortLines(c, asWords[uint32](s), rankingOf[uint32, K](order))
	default:
		sortLines(c, asWords[uint64](s), rankingOf[uint64, K](order))
	}
}

func asWords[W word, K tile.Number, V any](s sorting[K, V]) sorting[W, V] {
	return sorting[W, V]{tile.Reinterpret[W](s.dstKeys), tile.Reinterpret[W](s.keys), s.dstValues, s.values}
}

// shortLine is the longest that a block sorts as a tile.
const shortLine = 1024

func sortLines[W word, V any](c *call, s sorting[W, V], by ranking[W]) {
	views := []view{s.dstKeys, s.keys}
	if s.hasValues() {
		views = append(views, s.dstValues, s.values)
	}
	batch := merged(0, s.keys.Rank()-1, views...)
	s = sorting[W, V]{inLines(s.dstKeys, batch), inLines(s.keys, batch), inLines(s.dstValues, batch), inLines(s.values, batch)}
	if lineLength(s.keys) > shortLine {
		radixSort(c, s, by)
		return
	}
	room := max(ceilPowerOfTwo(lineLength(s.keys)), 1024)
	var hints tile.Hints
	few := 0
	if s.keys.Len() <= room*c.info.Multiprocessors { // few blocks end sooner with more warps each
		hints.Warps = 8
	} else if wanted := ceilPowerOfTwo(lineLength(s.dstKeys)); wanted <= min(16, lineLength(s.keys)/8) {
		few = wanted
	}
	c.launch(tileSorter[W, V]{s, by, tileShape(s.keys, room, len(batch), room), few, hints})
}

type tileSorter[W word, V any] struct {
	sorting[W, V]
	by    ranking[W]
	shape extents `tile:"const"` // of a tile, which has whole lines
	few   int     `tile:"const"` // if not 0, no more of a line are wanted
	hints tile.Hints
}

func (k tileSorter[W, V]) Hints() tile.Hints { return k.hints }

func (k tileSorter[W, V]) Grid() tile.Grid { return tile.Blocks(tileCount(k.keys, k.shape)) }

func (k tileSorter[W, V]) Run(b tile.Block) {
	p := placeOf(k.keys, k.shape, b.ID(0))
	last, keys := p.rank-1, load(p, k.keys)
	// Padding ranks last, and the sort is stable, so it stays at the end.
	ranks := inside(p, keys, ^W(0), func(bits W, _ tile.Coord) W { return k.by.Apply(bits) })
	from := k.order(ranks)
	store(p, k.dstKeys, gathered[W, int32]{src: k.keys, axis: last}.pick(p, from))
	if k.hasValues() {
		store(p, k.dstValues, gathered[V, int32]{src: k.values, axis: last}.pick(p, from))
	}
}

// order returns where the elements of the sorted lines come from.
func (k tileSorter[W, V]) order(ranks tile.Tile[W]) tile.Tile[int32] {
	last := ranks.Rank() - 1
	if k.few > 0 {
		_, places := tile.Map(ranks, func(rank W) W { return ^rank }).TopK(last, k.few)
		return tile.As[int32](places)
	}
	sorted := zip(ranks, tile.As[int32](tile.Iota(last, k.shape[:last+1]...))).Sort(last, func(x, y pair[W, int32]) bool { return x.a < y.a })
	return tile.Map(sorted, func(v pair[W, int32]) int32 { return v.b })
}
