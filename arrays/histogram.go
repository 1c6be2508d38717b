package arrays

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Histogram cuts the range from lo up to hi into bins of equal width, one for each element of counts, which has one axis.
// It sets each to the number of src's elements in that bin. A bin holds its lower edge and not its upper one, so
// hi itself is not counted, nor is NaN. An element v, taken as a float64, goes to bin (v-lo)·bins/(hi-lo), rounded down.
func Histogram[T tile.Number](q gotile.Queue, counts tile.Array[int], src tile.Array[T], lo, hi float64) error {
	return run(q, "Histogram", func(c *call) {
		out := named(c, "counts", counts)
		c.need(counts.Rank() == 1 && counts.Len() > 0, "counts needs one axis, with an element for each bin, but it is %v", out.shape)
		bins := float64(counts.Len())
		c.need(lo < hi && !math.IsInf(lo, 0) && !math.IsInf(hi, 0), "the range needs finite ends with lo < hi, but it is from %v to %v", lo, hi)
		c.need(!math.IsInf((hi-lo)*bins, 0), "the range from %v to %v is too wide: its width times the bins overflows a float64", lo, hi)
		apart(out, named(c, "src", src))
		if fill(c, counts, 0); src.Len() > 0 {
			countBins(c, counts, flat(c, src), evenBins[T]{lo, hi, bins, hi-lo == bins})
		}
	})
}

// A binner puts each element into some bins.
type binner[T any] interface {
	// each is a constant: how many bins an element goes to.
	each() int
	// bin returns the i-th of those, or -1 for none.
	bin(v T, i int) int
}

type evenBins[T tile.Number] struct {
	lo, hi, bins float64
	unit         bool `tile:"const"` // a bin is 1 wide
}

func (evenBins[T]) each() int { return 1 }

func (e evenBins[T]) bin(v T, _ int) int {
	x := tile.Convert[float64](v)
	if !(x >= e.lo && x < e.hi) {
		return -1
	}
	if x -= e.lo; !e.unit {
		x = x * e.bins / (e.hi - e.lo)
	}
	return min(int(x), int(e.bins)-1) // rounding may reach the upper edge
}

// countBins adds the counts of each line of src to that line of counts.
func countBins[T any, C int | uint64](c *call, counts tile.Array[C], src tile.Array[T], binner binner[T]) {
	k := counter[T, C]{counts: counts, src: src, binner: binner, serial: c.serial()}
	if bins := lineLength(counts); bins <= mostPrivate {
		k.private = max(ceilPowerOfTwo(bins), 256)
	}
	// A block counts enough to pay for handing on its bins, as long as there are blocks for all multiprocessors.
	k.span = countStep * min(max(src.Len()/countStep/(8*max(c.info.Multiprocessors, 1)), 1), 32)
	c.launch(k)
}

const (
	mostPrivate = 8192
	counters    = 256 // the threads of a block
	countRows   = 16  // the loads that each has in flight
	countStep   = counters * countRows
)

type counter[T any, C int | uint64] struct {
	counts  tile.Array[C]
	src     tile.Array[T]
	binner  binner[T]
	span    int  // the elements of a block
	private int  `tile:"const"` // the bins that a block has in shared memory, or 0 if they would not fit
	serial  bool `tile:"const"`
}

func (k counter[T, C]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(lineLength(k.src), k.span), lineCount(k.src))
}

func (k counter[T, C]) Run(b tile.Block) {
	src, counts := line(k.src, b.ID(1)).Chunk(0, b.ID(0), k.span), line(k.counts, b.ID(1))
	private := tile.Shared[int32](b, max(k.private, 1))
	count := func(v T) {
		for i := range k.binner.each() {
			switch bin := k.binner.bin(v, i); {
			case bin < 0:
			case k.private == 0:
				tile.AtomicAdd(counts.Ptr(bin), 1, tile.Relaxed)
			default:
				tile.AtomicAdd(private.Ptr(bin&(k.private-1)), 1, tile.Relaxed)
			}
		}
	}
	if k.serial && k.private > 0 {
		var own [mostPrivate]int32
		binner, each := k.binner, k.binner.each()
		for i := range src.Len() {
			v := src.At(i)
			for j := range each {
				if bin := binner.bin(v, j); bin >= 0 {
					own[bin]++
				}
			}
		}
		private.Tiled(k.private).Store(tile.Map(tile.Iota(0, k.private), func(bin int) int32 { return own[bin] }), 0)
	} else {
		for step := range tile.CeilDiv(src.Len(), countStep) {
			part := src.Chunk(0, step, countStep)
			b.Threads(counters, func(t tile.Thread) {
				var held [countRows]T
				for row := range countRows {
					if i := row*counters + t.ID(); i < part.Dim(0) {
						held[row] = part.At(i)
					}
				}
				for row := range countRows {
					if row*counters+t.ID() < part.Dim(0) {
						count(held[row])
					}
				}
			})
		}
	}
	if k.private > 0 {
		counts.Tiled(k.private).AtomicAdd(tile.As[C](private.Tiled(k.private).Load(0)), 0)
	}
}
