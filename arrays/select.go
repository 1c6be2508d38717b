package arrays

import (
	"math/bits"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Select copies the elements of src for which keep holds to the start of dst, in row-major order, and sets
// count, an array of one element, to their number. dst has one axis, and the rest of it stays as it is.
// If it is too short, it gets the first that fit, and count is still that of all. An element has at most 128 bytes.
func Select[T any](q gotile.Queue, dst tile.Array[T], count tile.Array[int], src tile.Array[T], keep Func[T, bool]) error {
	return run(q, "Select", func(c *call) {
		out, counter := named(c, "dst", dst), named(c, "count", count)
		checkSelect(out, counter, named(c, "src", src))
		checkFunction(out, "keep", keep)
		checkFunction(counter, "keep", keep)
		compact(c, dst, count, flat(c, src), byValue[T]{keep})
	})
}

// Compress is like [Select], for the elements where mask, which broadcasts to src's shape, is true.
func Compress[T any](q gotile.Queue, dst tile.Array[T], count tile.Array[int], src tile.Array[T], mask tile.Array[bool]) error {
	return run(q, "Compress", func(c *call) {
		out, counter, in, flags := named(c, "dst", dst), named(c, "count", count), named(c, "src", src), named(c, "mask", mask)
		mask = flags.broadcast(in.shape)
		checkSelect(out, counter, in)
		checkSelect(out, counter, flags)
		compact(c, dst, count, flat(c, src), byMask[T]{flat(c, mask)})
	})
}

// Unique is like [Select], for the first of each run of equal elements, as slices.Compact is. To be rid of all repeats, sort first.
func Unique[T comparable](q gotile.Queue, dst tile.Array[T], count tile.Array[int], src tile.Array[T]) error {
	return run(q, "Unique", func(c *call) {
		checkSelect(named(c, "dst", dst), named(c, "count", count), named(c, "src", src))
		src = flat(c, src)
		compact(c, dst, count, src, byRun[T]{src})
	})
}

// checkSelect checks a list and its length against an input.
func checkSelect[T, In any](dst argument[T], count argument[int], in argument[In]) {
	dst.c.need(dst.Rank() == 1, "%s needs one axis, but it is %v", dst.name, dst.shape)
	dst.c.need(count.Len() == 1, "count needs one element, but it is %v", count.shape)
	apart(dst, count)
	apart(dst, in)
	apart(count, in)
}

// A chooser says which elements stay.
type chooser[T any] interface {
	// among returns the test for the n elements from start on, which takes an index among those and the element.
	among(start, n int) func(i int, v T) bool
}

type byValue[T any] struct{ keep Func[T, bool] }

func (c byValue[T]) among(_, _ int) func(int, T) bool {
	return func(_ int, v T) bool { return c.keep.Apply(v) }
}

type byMask[T any] struct{ mask tile.Array[bool] }

func (c byMask[T]) among(start, n int) func(int, T) bool {
	mask := c.mask.Slice(0, start, c.mask.Len()).Slice(0, 0, n)
	return func(i int, _ T) bool { return mask.At(i) }
}

type byRun[T comparable] struct{ src tile.Array[T] }

func (c byRun[T]) among(start, n int) func(int, T) bool {
	skip := 1 - min(start, 1) // the first element of all has none before it
	earlier := c.src.Slice(0, start-1+skip, c.src.Len()).Slice(0, 0, n)
	return func(i int, v T) bool { return i-skip < 0 || i-skip >= n || !equal(earlier.At(i-skip), v) }
}

func compact[T any](c *call, dst tile.Array[T], count tile.Array[int], src tile.Array[T], chooser chooser[T]) {
	const largest = 128 // a tile has an element for each thread, at least
	c.need(sizeOf[T]() <= largest, "an element has %d bytes, and the limit is %d: select indices, and use Gather", sizeOf[T](), largest)
	if src.Len() == 0 {
		fill(c, count, 0)
		return
	}
	size := chainRoom(c, src.Len(), sizeOf[T]())
	c.launch(compactor[T]{dst, src, count.Reshape(), chooser, newChain(c, Add[int64]{}, tile.CeilDiv(src.Len(), size), 1, 1), size, c.serial()})
}

const compactors = 256 // the threads of a block

type compactor[T any] struct {
	dst, src tile.Array[T]
	count    tile.Array[int]
	chooser  chooser[T]
	chain    chain[int64]
	size     int  `tile:"const"` // of a tile
	serial   bool `tile:"const"`
}

func (k compactor[T]) Grid() tile.Grid { return k.src.Tiled(k.size).Grid() }

// Run has each warp pack its share of the tile in shared memory, and copy that out once the block knows its place.
func (k compactor[T]) Run(b tile.Block) {
	const warps = compactors / tile.WarpSize
	share := k.size / warps
	packed, counts := tile.Shared[T](b, warps, share), tile.Shared[int32](b, warps)
	link := k.chain.link(b, 1)
	src := k.src.Chunk(0, link.turn, k.size)
	switch start := link.turn * k.size; {
	case k.serial:
		k.packInTurn(packed, counts, src, start)
	case src.Dim(0) == k.size: // a constant length needs no masks
		k.packInWarps(b, packed, counts, src.Slice(0, 0, k.size), start)
	default:
		k.packInWarps(b, packed, counts, src, start)
	}

	total := tile.As[int64](counts.Tiled(warps).Load(0).Sum(0))
	link.announce(total)
	before := int(link.before(total).Item())
	if link.turn == b.Count(0)-1 {
		k.count.Set(before + int(total.Item()))
	}
	dst := k.dst.Slice(0, min(before, k.dst.Len()), k.dst.Len())
	b.Threads(compactors, func(t tile.Thread) {
		start := 0
		for warp := range warps {
			if count := int(counts.At(warp)); warp < t.Warp() {
				start += count
			}
		}
		out := dst.Slice(0, min(start, dst.Len()), dst.Len()).Chunk(0, 0, share)
		for i, end := t.Lane(), min(int(counts.At(t.Warp())), out.Dim(0)); i < end; i += tile.WarpSize {
			out.Set(packed.At(t.Warp(), i), i)
		}
	})
}

func (k compactor[T]) packInTurn(packed tile.Array[T], counts tile.Array[int32], src tile.Array[T], start int) {
	keeps, share := k.chooser.among(start, src.Dim(0)), packed.Dim(1)
	for warp := range counts.Dim(0) {
		count := 0
		for i, end := warp*share, min((warp+1)*share, src.Dim(0)); i < end; i++ {
			if v := src.At(i); keeps(i, v) {
				packed.Set(v, warp, count)
				count++
			}
		}
		counts.Set(int32(count), warp)
	}
}

func (k compactor[T]) packInWarps(b tile.Block, packed tile.Array[T], counts tile.Array[int32], src tile.Array[T], start int) {
	n, share := src.Dim(0), packed.Dim(1)
	keeps := k.chooser.among(start, n)
	b.Threads(compactors, func(t tile.Thread) {
		own, first, lower := packed.Index(0, t.Warp()), t.Warp()*share+t.Lane(), uint32(1)<<t.Lane()-1
		var held [tile.WarpSize]T // all loads start before the first vote
		for row := range share / tile.WarpSize {
			if i := first + row*tile.WarpSize; i < n {
				held[row] = src.At(i)
			}
		}
		count := uint32(0)
		for row := range share / tile.WarpSize {
			i := first + row*tile.WarpSize
			stays := i < n && keeps(i, held[row])
			votes := t.Ballot(stays)
			if to := own.Ptr(int(count+uint32(bits.OnesCount32(votes&lower))) & (share - 1)); stays {
				*to = held[row]
			}
			count += uint32(bits.OnesCount32(votes))
		}
		if t.Lane() == 0 {
			counts.Set(int32(count), t.Warp())
		}
	})
}
