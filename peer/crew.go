package peer

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// A crew is how a block copies and sums arrays of [vectors, elements].
type crew[T tile.Number] interface {
	// copy does some jobs of up to most vectors, in any order. Each takes as many as both of its ends have.
	copy(b tile.Block, jobs, most int, ends func(job int) (to, from tile.Array[T]))
	// sum adds the terms from first up to end in that order, so that all ranks and all runs get the same bits.
	sum(b tile.Block, to tile.Array[T], first, end int, term func(n int) tile.Array[T])
}

// summable is what a crew may add as.
type summable interface {
	tile.Integer | float32 | float64
}

// byTiles suits the cpu device. Its vectors have one element.
type byTiles[T tile.Number, Acc summable] struct{}

func (byTiles[T, Acc]) copy(_ tile.Block, jobs, _ int, ends func(int) (to, from tile.Array[T])) {
	for job := range jobs {
		to, from := ends(job)
		tiles := to.Slice(0, 0, min(to.Dim(0), from.Dim(0))).Index(1, 0).Tiled(perTile)
		for i := range tiles.Count(0) {
			tiles.Store(from.Index(1, 0).Tiled(perTile).Load(i), i)
		}
	}
}

func (byTiles[T, Acc]) sum(_ tile.Block, to tile.Array[T], first, end int, term func(int) tile.Array[T]) {
	tiles := to.Index(1, 0).Tiled(perTile)
	for i := range tiles.Count(0) {
		tiles.Store(sumOfTiles[T, Acc](i, first, end, func(n int) tile.Array[T] { return term(n).Slice(0, 0, to.Dim(0)).Index(1, 0) }), i)
	}
}

// byWarps suits a GPU, which waits long for each load. All jobs are under way at once, and a thread loads a batch before it stores.
type byWarps[T tile.Number, Acc summable] struct {
	vector int `tile:"const"`
}

// A batch is the vectors of one thread, which lie a warp apart.
type batch[T any] [copied][vectorBytes]T

const (
	copied, summed = 8, 4 // vectors of a batch
	vectorBytes    = 16
)

func (c byWarps[T, Acc]) copy(b tile.Block, jobs, most int, ends func(int) (to, from tile.Array[T])) {
	spread(b, jobs, most, copied, func(job, at int) {
		to, from := ends(job)
		if n := min(to.Dim(0), from.Dim(0)); at < n {
			x := c.load(from.Slice(0, 0, n), copied, at)
			c.store(to.Slice(0, 0, n), &x, copied, at)
		}
	})
}

func (c byWarps[T, Acc]) sum(b tile.Block, to tile.Array[T], first, end int, term func(int) tile.Array[T]) {
	spread(b, 1, to.Dim(0), summed, func(_, at int) {
		if at >= to.Dim(0) {
			return
		}
		var total batch[Acc]
		c.each(summed, func(i, e int) { total[i][e] = tile.Convert[Acc](math.Copysign(0, -1)) }) // which changes no term
		load := func(n int) batch[T] { return c.load(term(n).Slice(0, 0, to.Dim(0)), summed, at) }
		add := func(x batch[T]) {
			c.each(summed, func(i, e int) { total[i][e] += tile.Convert[Acc](x[i][e]) })
		}
		for n := first; n < end; n += 2 {
			x, y := load(n), load(min(n+1, end-1))
			if add(x); n+1 < end {
				add(y)
			}
		}
		var x batch[T]
		c.each(summed, func(i, e int) { x[i][e] = tile.Convert[T](total[i][e]) })
		c.store(to, &x, summed, at)
	})
}

// spread gives each thread a job, and the place of a batch of so many vectors among the most that a job has.
func spread(b tile.Block, jobs, most, vectors int, do func(job, at int)) {
	perWarp := vectors * tile.WarpSize
	b.Threads(jobs*tile.CeilDiv(most, perWarp)*tile.WarpSize, func(t tile.Thread) {
		warp := uint32(t.Warp())
		do(int(warp%uint32(jobs)), int(warp/uint32(jobs))*perWarp+t.Lane())
	})
}

// each calls f for the elements of so many vectors of a batch.
func (c byWarps[T, Acc]) each(vectors int, f func(i, e int)) {
	for i := range vectors {
		for e := range c.vector {
			f(i, e)
		}
	}
}

// load has no branch between its loads: past the end of a, it takes its first vector again.
func (c byWarps[T, Acc]) load(a tile.Array[T], vectors, at int) (x batch[T]) {
	c.each(vectors, func(i, e int) {
		place := at + i*tile.WarpSize
		if place >= a.Dim(0) {
			place = at
		}
		x[i][e] = a.At(place, e)
	})
	return x
}

func (c byWarps[T, Acc]) store(a tile.Array[T], x *batch[T], vectors, at int) {
	for i := range vectors {
		if place := at + i*tile.WarpSize; place < a.Dim(0) {
			for e := range c.vector {
				a.Set(x[i][e], place, e)
			}
		}
	}
}
