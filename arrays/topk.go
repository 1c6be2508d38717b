package arrays

import (
	"math"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// TopK sets dst to the k greatest elements along src's last axis, and index to where they are. k is the extent of that axis in
// dst and index, which otherwise have src's shape. They get the first k of a [Descending] sort: NaN comes last, and of equals the earlier first.
func TopK[K tile.Number, I tile.Integer](q gotile.Queue, dst tile.Array[K], index tile.Array[I], src tile.Array[K]) error {
	return run(q, "TopK", func(c *call) { firstK(c, dst, index, src, Descending) })
}

// BottomK is like [TopK], for the first k of an [Ascending] sort, where NaN comes first.
func BottomK[K tile.Number, I tile.Integer](q gotile.Queue, dst tile.Array[K], index tile.Array[I], src tile.Array[K]) error {
	return run(q, "BottomK", func(c *call) { firstK(c, dst, index, src, Ascending) })
}

func firstK[K tile.Number, I tile.Integer](c *call, dst tile.Array[K], index tile.Array[I], src tile.Array[K], order Order) {
	out, places, in := named(c, "dst", dst), named(c, "index", index), named(c, "src", src)
	in.needAxis(0)
	out.needAxis(0)
	k, n := lineLength(dst), lineLength(src)
	out.needShape(withExtent(in.shape, src.Rank()-1, k))
	places.needShape(out.shape)
	c.need(k <= n, "dst asks for %d elements of lines that have %d", k, n)
	needIndices(places, n)
	apart(out, places)
	apart(out, in)
	apart(places, in)
	switch s := (sorting[K, I]{dstKeys: dst, keys: src, dstValues: index}); {
	case dst.Len() == 0:
	case sizeOf[K]() == 1:
		top(c, asWords[uint8](s), rankingOf[uint8, K](order))
	case sizeOf[K]() == 2:
		top(c, asWords[uint16](s), rankingOf[uint16, K](order))
	case sizeOf[K]() == 4:
		top(c, asWords[uint32](s), rankingOf[uint32, K](order))
	default:
		top(c, asWords[uint64](s), rankingOf[uint64, K](order))
	}
}

// top finds the first k of a sort, and reads long lines only once. It cuts them into chunks, and ranks those by their
// own first elements. The first k elements all lie in the first k chunks, so what is left is two much shorter problems.
// If s has no values, they are the elements' positions.
func top[W word, I tile.Integer](c *call, s sorting[W, I], by ranking[W]) {
	k, n, last := lineLength(s.dstKeys), lineLength(s.keys), s.keys.Rank()-1
	// A small radix sort takes as long as its launches do, so two are slower than one.
	small := k > shortLine/8 && s.keys.Len() <= 1<<21
	if n <= shortLine || n < 16*k || small || s.keys.Rank() == tile.MaxRank {
		if !s.hasValues() {
			s.values = positions[I](c, s.keys)
		}
		sortLines(c, s, by)
		return
	}
	size := floorPowerOfTwo(int(math.Sqrt(float64(2 * n / k))))
	chunks, batch := n/size, shapeOf(s.keys)[:last]
	lines := func(n int) []int { return append(slices.Clip(batch), n) }

	leaders := temporary[W](c, lines(chunks)...)
	whole := s.keys.Slice(last, 0, chunks*size).Reshape(append(lines(chunks), size)...)
	reduce(reduction[W, W]{c, leaders, whole}, folding[W, W]{by, Minimum[W]{}}, Minimum[W]{}, same[W]{})
	chosen := temporary[uint64](c, lines(k)...)
	top(c, sorting[W, uint64]{dstKeys: temporary[W](c, lines(k)...), keys: leaders, dstValues: chosen}, ranking[W]{})
	sortLines(c, sorting[uint64, uint8]{dstKeys: chosen, keys: chosen}, ranking[uint64]{}) // so that equals keep their order

	rest := lines(k*size + n%size)
	from := s
	s.keys, s.values = temporary[W](c, rest...), temporary[I](c, rest...)
	from.dstKeys, from.dstValues = s.keys, s.values
	c.launch(picker[W, I]{from, chosen, size, tileShape(s.keys, 1024, last, 1024)})
	top(c, s, by)
}

// picker copies the chosen chunks of each line, and then what is left of the line after its last whole chunk.
type picker[W word, I tile.Integer] struct {
	sorting[W, I]
	chosen tile.Array[uint64]
	size   int     // of a chunk
	shape  extents `tile:"const"` // of a tile
}

func (k picker[W, I]) Grid() tile.Grid { return tile.Blocks(tileCount(k.dstKeys, k.shape)) }

func (k picker[W, I]) Run(b tile.Block) {
	p := placeOf(k.dstKeys, k.shape, b.ID(0))
	last := p.rank - 1
	from := inside(p, tile.Zeros[bool](k.shape[:p.rank]...), 0, func(_ bool, at tile.Coord) int {
		index := p.locate(at)
		i := index[last]
		if index[last] = i / k.size; index[last] < lineLength(k.chosen) {
			return int(k.chosen.At(index[:p.rank]...))*k.size + i%k.size
		}
		return i + lineLength(k.keys) - p.dims[last]
	})
	store(p, k.dstKeys, gathered[W, int]{src: k.keys, axis: last}.pick(p, from))
	if k.hasValues() {
		store(p, k.dstValues, gathered[I, int]{src: k.values, axis: last}.pick(p, from))
	} else {
		store(p, k.dstValues, tile.As[I](from))
	}
}
