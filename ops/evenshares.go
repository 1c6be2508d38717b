package ops

import "github.com/gotile/gotile/tile"

// evenShares keeps all multiprocessors at work on a product with one row of tiles, however many those are. The steps of all tiles
// are put end to end, and each worker takes an equal share: this is stream-K. Worker w leaves its part of tile j at w + j.
type evenShares struct {
	parts               tile.Array[float32] // [workers + tiles, rows, the columns of a tile]
	tiles, steps, share int
}

func newEvenShares[T any](s *steps, on card, c tile.Array[T], t tiling, steps int) evenShares {
	const fewestSteps = 4 // that are worth a part
	e := evenShares{tiles: tile.CeilDiv(c.Dim(1), t.n), steps: steps}
	e.share = max(tile.CeilDiv(e.tiles*steps, on.multiprocessors), fewestSteps)
	e.parts = temporary[float32](s, e.workers()+e.tiles, c.Dim(0), t.n)
	return e
}

func (e evenShares) workers() int { return tile.CeilDiv(e.tiles*e.steps, e.share) }

// work does the share of a worker. sums adds up the steps of tile j from first up to end.
func (e evenShares) work(w int, sums func(j, first, end int) tile.Tile[float32]) {
	from, to := w*e.share, (w+1)*e.share
	for n := int32(from / e.steps); n < int32(min(tile.CeilDiv(to, e.steps), e.tiles)); n++ { // with an int, the store gets TMA, which gains nothing and makes the producer spill
		j := int(n)
		part := sums(j, max(from-j*e.steps, 0), to-j*e.steps)
		e.parts.Index(0, w+j).Tiled(part.Dim(0), part.Dim(1)).Store(part, 0, 0)
	}
}

// sumShares adds up the parts of each tile, in the order of their workers.
type sumShares[T tile.Float] struct {
	c tile.Array[T]
	evenShares
	width int `tile:"const"`
}

const partsAtOnce, summedRows = 4, 4

func (k sumShares[T]) Grid() tile.Grid { return k.c.Tiled(summedRows, k.width).Grid() }

func (k sumShares[T]) Run(b tile.Block) {
	i, j := b.ID(0), b.ID(1)
	first, last := j*k.steps/k.share, ((j+1)*k.steps-1)/k.share
	parts, sum := k.parts.Slice(0, first+j, last+j+1).Tiled(partsAtOnce, summedRows, k.width), tile.Zeros[float32](1, summedRows, k.width)
	for n := range parts.Count(0) {
		sum = sum.Add(parts.Load(n, i, 0).Sum(0))
	}
	k.c.Tiled(summedRows, k.width).Store(tile.As[T](sum).Reshape(summedRows, k.width), i, j)
}
