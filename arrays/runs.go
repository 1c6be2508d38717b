package arrays

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// ReduceByKey combines the values of each run of equal keys, in row-major order. It lists the runs' keys
// and their results as [Unique] does, in two arrays of one shape. To group all equal keys, use [SortByKey] first.
func ReduceByKey[K comparable, V any](q gotile.Queue, dstKeys tile.Array[K], dstValues tile.Array[V], count tile.Array[int], keys tile.Array[K], values tile.Array[V], op Op[V]) error {
	return run(q, "ReduceByKey", func(c *call) {
		outKeys, outValues, counter := named(c, "dstKeys", dstKeys), named(c, "dstValues", dstValues), named(c, "count", count)
		inKeys, inValues := named(c, "keys", keys), named(c, "values", values)
		inValues.needShape(inKeys.shape)
		checkSelect(outKeys, counter, inKeys)
		checkSelect(outKeys, counter, inValues)
		checkSelect(outValues, counter, inKeys)
		checkSelect(outValues, counter, inValues)
		outValues.needShape(outKeys.shape)
		apart(outValues, outKeys)
		checkFunction(outKeys, "op", op)
		checkFunction(outValues, "op", op)
		checkFunction(counter, "op", op)
		if keys.Len() == 0 {
			fill(c, count, 0)
			return
		}
		size := roomFor(32<<10, sizeOf[K]()+sizeOf[segment[V]]())
		chain := newChain(c, segmented[V]{op}, tile.CeilDiv(keys.Len(), size), 1, 1)
		c.launch(runReducer[K, V]{dstKeys, flat(c, keys), dstValues, flat(c, values), count.Reshape(), chain, size, c.serial()})
	})
}

// A segment sums up some neighbours: how many runs start among them, and the value of the last so far.
type segment[V any] struct {
	starts int
	value  V
}

func segmentOf[V any](starts bool, v V) segment[V] {
	if starts {
		return segment[V]{1, v}
	}
	return segment[V]{0, v}
}

type segmented[V any] struct{ op Op[V] }

func (s segmented[V]) Apply(a, b segment[V]) segment[V] {
	if b.starts == 0 {
		b.value = s.op.Apply(a.value, b.value)
	}
	return segment[V]{a.starts + b.starts, b.value}
}

func (s segmented[V]) Identity() segment[V] { return segment[V]{0, s.op.Identity()} }

type runReducer[K comparable, V any] struct {
	dstKeys, keys     tile.Array[K]
	dstValues, values tile.Array[V]
	count             tile.Array[int]
	chain             chain[segment[V]]
	size              int  `tile:"const"` // of a tile
	serial            bool `tile:"const"`
}

func (k runReducer[K, V]) Grid() tile.Grid { return k.keys.Tiled(k.size).Grid() }

func (k runReducer[K, V]) Run(b tile.Block) {
	link := k.chain.link(b, 1)
	var total segment[V]
	if k.serial {
		total = k.reduceInTurn(link)
	} else {
		total = k.reduceTile(link)
	}
	if link.turn == b.Count(0)-1 {
		k.count.Set(total.starts)
	}
}

// reduceInTurn is reduceTile in plain loops.
func (k runReducer[K, V]) reduceInTurn(link link[segment[V]]) segment[V] {
	keys, values, op := k.keys, k.values, k.chain.op
	n, first := keys.Dim(0), link.turn*k.size
	startsRun := func(i int) bool { return i == 0 || i == n || !equal(keys.At(i-1), keys.At(i)) }
	sum, end := op.Identity(), min(first+k.size, n)
	for i := first; i < end; i++ {
		sum = op.Apply(sum, segmentOf(startsRun(i), values.At(i)))
	}
	link.announce(tile.Full(sum, 1))
	sum = link.before(tile.Full(sum, 1)).Item()
	for i, starts, room := first, startsRun(first), k.dstKeys.Dim(0); i < end; i++ {
		if sum = op.Apply(sum, segmentOf(starts, values.At(i))); starts && sum.starts <= room {
			k.dstKeys.Set(keys.At(i), sum.starts-1)
		}
		if starts = startsRun(i + 1); starts && sum.starts <= room {
			k.dstValues.Set(sum.value, sum.starts-1)
		}
	}
	return sum
}

// reduceTile stores the keys of the runs that start in a tile, and the values of those that end there. It returns the total up to its end.
func (k runReducer[K, V]) reduceTile(link link[segment[V]]) segment[V] {
	p, op := placeOf(k.keys, extents{k.size}, link.turn), k.chain.op
	keys := load(p, k.keys)
	// edges marks the keys that differ from their neighbour on one side.
	edges := func(side int) tile.Tile[bool] {
		start := link.turn*k.size + side
		return inside(p, zip(keys, k.keys.Tiled(k.size).LoadAt(start)), false, func(v pair[K, K], at tile.Coord) bool {
			return start+at[0] < 0 || start+at[0] >= p.dims[0] || !equal(v.a, v.b)
		})
	}
	starts, ends := edges(-1), edges(1)
	sums := inside(p, zip(starts, load(p, k.values)), op.Identity(), func(v pair[bool, V], _ tile.Coord) segment[V] { return segmentOf(v.a, v.b) }).Scan(0, op.Apply)
	total := sums.Extract(0, k.size-1, 1)
	link.announce(total)
	before := link.before(total)
	sums = tile.Map2(before, sums, op.Apply)
	run, nowhere := tile.Map(sums, func(s segment[V]) int { return s.starts - 1 }), tile.Full(-1)
	k.dstKeys.Scatter(keys, tile.Where(starts, run, nowhere))
	k.dstValues.Scatter(tile.Map(sums, func(s segment[V]) V { return s.value }), tile.Where(ends, run, nowhere))
	return op.Apply(before.Item(), total.Item())
}
