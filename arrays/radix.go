package arrays

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/tile"
)

// The sort is by bytes, from the least. One launch counts the digits of all passes, and then each pass is one
// launch, in which a tile learns from those before it where its keys go (Adinets and Merrill's Onesweep).

const (
	radix        = 256 // also the threads of a block: each looks after one digit
	mostRows     = 24  // of keys, one for each thread, in a tile
	sortingWarps = radix / tile.WarpSize
)

func radixSort[W word, V any](c *call, s sorting[W, V], by ranking[W]) {
	passes, shape := sizeOf[W](), shapeOf(s.keys)
	k := radixPass[W, V]{by: by, serial: c.serial()}
	size := sizeOf[W]()
	if s.hasValues() {
		size += sizeOf[V]()
	}
	if k.rows = min(48<<10/radix/size, mostRows, 4*tile.CeilDiv(lineLength(s.keys), 4*radix)); k.serial {
		k.rows = 512 // so that the ledger costs little
	}
	lines := lineCount(s.keys)
	k.tiles = tile.CeilDiv(lineLength(s.keys), k.rows*radix)

	words := zeroed(c, lines*(passes+k.tiles)*radix+passes)
	tickets, words := words.Slice(0, words.Len()-passes, words.Len()), words.Slice(0, 0, words.Len()-passes).Reshape(lines, passes+k.tiles, radix)
	counts, starts := words.Slice(1, 0, passes), temporary[uint64](c, lines, passes, radix)
	countBins(c, counts.Reshape(lines, passes*radix), s.keys, digits[W]{by, passes})
	scan(c, starts, counts, folding[uint64, uint64]{same[uint64]{}, Add[uint64]{}}, same[uint64]{}, 2, 1)
	k.posts = words.Slice(1, passes, passes+k.tiles)

	// The passes write to a spare and to the outputs in turn, if those have room.
	spare := func() (to sorting[W, V]) {
		if to.dstKeys = temporary[W](c, shape...); s.hasValues() {
			to.dstValues = temporary[V](c, shape...)
		}
		return to
	}
	targets := [2]sorting[W, V]{spare(), s}
	if passes > 2 && s.dstKeys.Len() < s.keys.Len() {
		targets[1] = spare()
	}
	k.sorting = s
	for k.pass = range passes {
		to := targets[k.pass%2]
		if k.pass%2 == 1 && k.pass == passes-1 {
			to = s
		}
		k.dstKeys, k.dstValues, k.starts, k.tickets = to.dstKeys, to.dstValues, starts.Index(1, k.pass), tickets.Index(0, k.pass)
		c.launch(k)
		k.keys, k.values = to.dstKeys, to.dstValues
	}
	if passes == 1 { // which cannot work in place
		last, n := len(shape)-1, lineLength(s.dstKeys)
		if mapTo(c, s.dstKeys, k.keys.Slice(last, 0, n), same[W]{}); s.hasValues() {
			mapTo(c, s.dstValues, k.values.Slice(last, 0, n), same[V]{})
		}
	}
}

// digits is the binner with a bin for each digit of each pass.
type digits[W word] struct {
	by     ranking[W]
	passes int `tile:"const"`
}

func (d digits[W]) each() int                { return d.passes }
func (d digits[W]) bin(bits W, pass int) int { return pass*radix + d.by.digit(bits, pass) }

func (r ranking[W]) digit(key W, pass int) int {
	return int(uint8(r.Apply(key) >> (pass * 8 & (bits.Len64(uint64(^W(0))) - 1))))
}

type radixPass[W word, V any] struct {
	sorting[W, V]
	by          ranking[W]
	starts      tile.Array[uint64] // [line, digit]
	posts       tile.Array[uint64] // [line, tile, digit]: see ledger
	tickets     tile.Array[uint64]
	pass, tiles int
	rows        int  `tile:"const"` // the keys of a thread
	serial      bool `tile:"const"`
}

func (k radixPass[W, V]) Hints() tile.Hints { return tile.Hints{Occupancy: 3} }

func (k radixPass[W, V]) Grid() tile.Grid { return tile.Blocks(lineCount(k.keys) * k.tiles) }

// Run narrows the arrays to one line, and its inputs to one tile of that.
func (k radixPass[W, V]) Run(b tile.Block) {
	turn := takeTicket(k.tickets)
	l, i := turn/k.tiles, turn%k.tiles
	s := sorting[W, V]{dstKeys: line(k.dstKeys, l), keys: line(k.keys, l).Chunk(0, i, k.rows*radix)}
	if k.hasValues() { // the slices show the compiler that values are as many as keys
		s.dstValues, s.values = line(k.dstValues, l).Slice(0, 0, s.dstKeys.Dim(0)), line(k.values, l).Chunk(0, i, k.rows*radix).Slice(0, 0, s.keys.Dim(0))
	}
	posts := k.posts.Index(0, l).Slice(1, 0, radix)
	ledger := ledger{posts, posts.Index(0, i), k.starts.Index(0, l).Slice(0, 0, radix), i, uint64(2*k.pass + 1)}
	if k.serial {
		k.moveInTurn(s, ledger)
	} else {
		k.moveInWarps(b, s, ledger)
	}
}

// moveInTurn is a plain counting sort.
func (k radixPass[W, V]) moveInTurn(s sorting[W, V], ledger ledger) {
	var next [radix]int
	by, pass, keys, values, dstKeys, dstValues, hasValues := k.by, k.pass, s.keys, s.values, s.dstKeys, s.dstValues, s.hasValues()
	for i := range keys.Dim(0) {
		next[by.digit(keys.At(i), pass)]++
	}
	for digit, count := range next {
		ledger.post(digit, count)
	}
	for digit, count := range next {
		next[digit] = ledger.settle(digit, count)
	}
	room := dstKeys.Dim(0)
	for i := range keys.Dim(0) {
		key := keys.At(i)
		digit := by.digit(key, pass)
		if to := next[digit]; to < room {
			if dstKeys.Set(key, to); hasValues {
				dstValues.Set(values.At(i), to)
			}
		}
		next[digit]++
	}
}

// moveInWarps sorts the tile by its digit in shared memory, so that it is written in runs.
func (k radixPass[W, V]) moveInWarps(b tile.Block, s sorting[W, V], ledger ledger) {
	size, n := k.rows*radix, s.keys.Dim(0)
	staged := sorting[W, V]{keys: tile.Shared[W](b, size)}
	if s.hasValues() {
		staged.values = tile.Shared[V](b, size)
	}
	next, sums, shifts := tile.Shared[uint32](b, sortingWarps, radix), tile.Shared[uint32](b, sortingWarps), tile.Shared[int](b, radix)
	b.Threads(radix, func(t tile.Thread) {
		// A warp has neighbouring rows of 32 keys. Padding has the last digit, and so stays at the end.
		own, first := next.Index(0, t.Warp()), t.Warp()*k.rows*tile.WarpSize+t.Lane()
		var keys [mostRows]W
		var values [mostRows]V
		var digits [mostRows]uint32
		var places [mostRows]uint32
		for row := range k.rows {
			if i := first + row*tile.WarpSize; i < n {
				keys[row] = s.keys.At(i)
			}
		}
		for row := range k.rows {
			if digits[row] = uint32(k.by.digit(keys[row], k.pass)); first+row*tile.WarpSize >= n {
				digits[row] = radix - 1
			}
			tile.AtomicAdd(own.Ptr(int(digits[row])), 1, tile.Relaxed)
		}
		t.Sync()

		var count uint32
		for warp := range sortingWarps {
			count += next.At(warp, t.ID())
		}
		ledger.post(t.ID(), int(count))
		start := sumBefore(t, count, sums)
		for warp, sum := 0, start; warp < sortingWarps; warp++ {
			ahead := next.At(warp, t.ID())
			next.Set(sum, warp, t.ID())
			sum += ahead
		}
		t.Sync()

		for row := range k.rows {
			places[row] = min(claim(t, own, digits[row]), uint32(size-1))
			staged.keys.Set(keys[row], int(places[row]))
			if i := first + row*tile.WarpSize; s.hasValues() && i < n {
				values[row] = s.values.At(i)
			}
		}
		for row := range k.rows {
			if s.hasValues() {
				staged.values.Set(values[row], int(places[row]))
			}
		}
		shifts.Set(ledger.settle(t.ID(), int(count))-int(start), t.ID())
	})
	b.Threads(radix, func(t tile.Thread) {
		for row := range k.rows {
			i := row*radix + t.ID()
			key := staged.keys.At(i)
			if to := shifts.At(k.by.digit(key, k.pass)) + i; i < n && to >= 0 && to < s.dstKeys.Dim(0) {
				if s.dstKeys.Set(key, to); s.hasValues() {
					s.dstValues.Set(staged.values.At(i), to)
				}
			}
		}
	})
}

// sumBefore returns the sum of v over the threads before t. sums has room for a number from each warp.
func sumBefore(t tile.Thread, v uint32, sums tile.Array[uint32]) uint32 {
	sum := v
	for step := 1; step < tile.WarpSize; step *= 2 {
		if other := tile.Shuffle(t, sum, (t.Lane()-step)&(tile.WarpSize-1)); t.Lane() >= step {
			sum += other
		}
	}
	if t.Lane() == tile.WarpSize-1 {
		sums.Set(sum, t.Warp())
	}
	t.Sync()
	for warp := range sums.Dim(0) {
		if other := sums.At(warp); warp < t.Warp() {
			sum += other
		}
	}
	return sum - v
}

// claim gives each lane the next place for its digit, in the order of the lanes.
func claim(t tile.Thread, next tile.Array[uint32], digit uint32) uint32 {
	alike := uint32(math.MaxUint32)
	for bit := range 8 {
		set := digit&(1<<bit) != 0
		votes := t.Ballot(set)
		if !set {
			votes = ^votes
		}
		alike &= votes
	}
	place := next.At(int(digit)) + uint32(bits.OnesCount32(alike&(1<<t.Lane()-1)))
	t.SyncWarp()
	if alike>>t.Lane() == 1 {
		next.Set(place+1, int(digit))
	}
	t.SyncWarp()
	return place
}

// A ledger is where the tiles of a line tell each other how many keys they have of each digit.
// A post is a number, above a byte that says what it is: counted for the tile's own count, counted+1
// for where its keys end, and less for what an earlier pass left.
type ledger struct {
	posts, own, starts tile.Array[uint64]
	tile               int
	counted            uint64
}

func (l ledger) post(digit, count int) {
	tile.AtomicStore(l.own.Ptr(digit), uint64(count)<<8|l.counted, tile.Relaxed)
}

// settle returns where the tile's keys of a digit start. It adds up the counts before its own, back to a tile that has settled.
func (l ledger) settle(digit, count int) int {
	start, i, settled := uint64(0), l.tile-1, false
	for i >= 0 && !settled {
		var posts [4]uint64 // read at once, to wait once
		for j := range posts {
			posts[j] = tile.AtomicLoad(l.posts.Ptr(max(i-j, 0), digit), tile.Relaxed)
		}
		for j := range posts {
			if posts[j]&255 < l.counted || settled || i < 0 {
				break
			}
			start, i, settled = start+posts[j]>>8, i-1, posts[j]&255 > l.counted
		}
	}
	if !settled {
		start += l.starts.At(digit)
	}
	tile.AtomicStore(l.own.Ptr(digit), (start+uint64(count))<<8|(l.counted+1), tile.Relaxed)
	return int(start)
}
