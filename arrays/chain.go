package arrays

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// A chain gives each tile of a line the total of all tiles before it, within one launch. It is
// a look-back whose grouping is fixed, so that sums of floats are the same on every run.
//
// Tiles come in windows. Each posts its own total, but the last of a window posts that of the whole line
// so far. A tile so needs only the posts of its own window and the one before those, and reads them all at once.
type chain[T any] struct {
	op      Op[T]
	tickets tile.Array[uint64]
	posts   tile.Array[uint64] // [tile, line, word]: see post
	values  tile.Array[T]      // [tile, line], for a T that does not fit in the words
	several bool               `tile:"const"` // there are more lines than a block has
	pause   uint32             // in nanoseconds, before a block first looks at the posts
	window  int                `tile:"const"` // 0 if a line is one tile
}

// chainRoom returns how many elements of a size a block takes, of n in all. Large tiles wait
// less often, but a small array is done sooner in tiles that reach all multiprocessors.
func chainRoom(c *call, n, size int) int {
	room := roomFor(32<<10, size)
	if !c.serial() && n < room*c.info.Multiprocessors && room > compactors {
		room /= 2
	}
	return room
}

// newChain takes the number of tiles in a line, of lines, and of those in a block.
func newChain[T any](c *call, op Op[T], tiles, lines, together int) chain[T] {
	if tiles == 1 {
		return chain[T]{op: op}
	}
	// The windows wait for each other in turn, so each must keep the whole device busy for a while.
	window := min(ceilPowerOfTwo(c.info.Multiprocessors), max(256/together, 32))
	if c.serial() { // whose sums must not depend on the number of cores
		window = 8
	}
	window = min(window, roomFor(16<<10, together*sizeOf[T]()))
	_, halves := bitsOf(*new(T))
	words := zeroed(c, 1+tiles*lines*max(halves, 1))
	ch := chain[T]{op: op, tickets: words.Index(0, words.Len()-1), posts: words.Slice(0, 0, words.Len()-1).Reshape(tiles, lines, max(halves, 1)), several: lines > together, window: window}
	// On a full device, blocks that look too soon or too widely only hold up the posts.
	if tiles > 16*c.info.Multiprocessors {
		ch.pause, ch.window = 1500, min(window, 128)
	}
	if halves == 0 {
		ch.values = temporary[T](c, tiles, lines)
	}
	return ch
}

// A link is a block's part in a chain: the i-th tile of some lines, from first on.
type link[T any] struct {
	chain[T]
	b              tile.Block
	board          tile.Array[T] // shared: a row for each post that it reads, and one for its own
	turn, i, first int
}

// takeTicket numbers the blocks in the order in which they start, since one may wait only for those that have.
func takeTicket(tickets tile.Array[uint64]) int {
	return int(tile.AtomicAdd(tickets.Ptr(), 1, tile.Relaxed) & math.MaxInt32)
}

// link gives the block its turn. Tile i of all lines comes before tile i+1.
func (ch chain[T]) link(b tile.Block, lines int) link[T] {
	if ch.window == 0 {
		return link[T]{chain: ch, turn: b.ID(0)}
	}
	l := link[T]{chain: ch, b: b, board: tile.Shared[T](b, ch.window+1, lines)}
	l.turn = takeTicket(ch.tickets)
	if l.i = l.turn; ch.several {
		across := ch.posts.Dim(1) / lines
		l.i, l.first = l.turn/across, l.turn%across*lines
	}
	return l
}

func (l link[T]) closes() bool { return l.i%l.window == l.window-1 }

// announce takes the tile's totals, as soon as they are known.
func (l link[T]) announce(totals tile.Tile[T]) {
	if l.window > 0 && !l.closes() {
		l.postAll(totals)
	}
}

// before takes them again, and waits for those of all earlier tiles.
func (l link[T]) before(totals tile.Tile[T]) tile.Tile[T] {
	lines := totals.Dim(0)
	if l.window == 0 {
		return tile.Full(l.op.Identity(), lines)
	}
	l.b.Threads(l.window*lines, func(t tile.Thread) {
		row, column, v := t.ID()/lines, t.ID()%lines, l.op.Identity()
		if from := l.i - l.i%l.window - 1 + row; from >= 0 && from < l.i {
			v = l.await(from, l.first+column)
		}
		l.board.Set(v, row, column)
	})
	before := l.board.Tiled(l.window, lines).Load(0, 0).Reduce(0, l.op.Apply).Reshape(lines)
	if l.closes() {
		l.postAll(tile.Map2(before, totals, l.op.Apply))
	}
	return before
}

func (l link[T]) postAll(totals tile.Tile[T]) {
	lines := totals.Dim(0)
	if lines == 1 {
		l.post(totals.Item(), l.i, l.first)
		return
	}
	l.board.Index(0, l.window).Tiled(lines).Store(totals, 0)
	l.b.Threads(lines, func(t tile.Thread) { l.post(l.board.At(l.window, t.ID()), l.i, l.first+t.ID()) })
}

// posted marks a word that is written. Its low half may hold half of a number, which then needs no fence.
const posted = 1 << 32

func (ch chain[T]) post(v T, i, line int) {
	bits, halves := bitsOf(v)
	if halves == 0 {
		ch.values.Set(v, i, line)
		tile.AtomicStore(ch.posts.Ptr(i, line, 0), posted)
	}
	for half := range halves {
		tile.AtomicStore(ch.posts.Ptr(i, line, half), posted|bits>>(32*half)&math.MaxUint32, tile.Relaxed)
	}
}

func (ch chain[T]) await(i, line int) T {
	if ch.pause > 0 {
		sleep(ch.pause)
	}
	_, halves := bitsOf(*new(T))
	low, high := ch.posts.Ptr(i, line, 0), ch.posts.Ptr(i, line, max(halves-1, 0))
	if halves == 0 {
		for tile.AtomicLoad(low) == 0 {
		}
		return ch.values.At(i, line)
	}
	for {
		a, b := tile.AtomicLoad(low, tile.Relaxed), uint64(posted)
		if halves == 2 {
			b = tile.AtomicLoad(high, tile.Relaxed)
		}
		if a&b&posted != 0 {
			return fromBits[T](a&math.MaxUint32 | b<<32)
		}
		sleep(200)
	}
}

//gotile:ptx "nanosleep.u32 $0;"
func sleep(nanoseconds uint32) {}

// bitsOf returns the bits of a number, and how many halves of a word they take. For other types that is 0.
func bitsOf[T any](v T) (bits uint64, halves int) {
	switch v := any(v).(type) {
	case float32:
		return uint64(math.Float32bits(v)), 1
	case int32:
		return uint64(v), 1
	case uint32:
		return uint64(v), 1
	case float64:
		return math.Float64bits(v), 2
	case int64:
		return uint64(v), 2
	case int:
		return uint64(v), 2
	case uint64:
		return v, 2
	}
	return 0, 0
}

func fromBits[T any](bits uint64) (v T) {
	switch v := any(&v).(type) {
	case *float32:
		*v = math.Float32frombits(uint32(bits))
	case *int32:
		*v = int32(bits)
	case *uint32:
		*v = uint32(bits)
	case *float64:
		*v = math.Float64frombits(bits)
	case *int64:
		*v = int64(bits)
	case *int:
		*v = int(bits)
	case *uint64:
		*v = bits
	}
	return v
}
