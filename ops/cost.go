package ops

import (
	"math"

	"github.com/gotile/gotile/tile"
)

// problem is count products [m,k]·[k,n], for a card.
type problem struct {
	card
	factors
	results  [][2]int // m and n of each, or of a fair sample
	k, count int
	whole    bool // K may not be split
}

// Rough times on Hopper, in nanoseconds. They only rank ways of doing one job. A row is 128 bytes of a factor, along K.
const (
	sumTime    = 0.0185  // of tensor cores, to add a row to a sum
	blockTime  = 270     // to start and end a block,
	storeTime  = 0.044   // to store each of its sums,
	turnTime   = 0.031   // and more for a transposed one
	rowTime    = 1.4     // to bring a row into a multiprocessor
	copyTime   = 3       // more, where threads copy it
	edgeTime   = 1.9     // more, for a row that lies past the factor's edge
	cacheTime  = 0.0147  // of L2, which all share, to serve a row
	sharedTime = 0.0015  // the same for one that neighbouring blocks ask for together
	memoryTime = 0.036   // of memory, to serve a row
	againTime  = 0.0074  // the same for a row that is served to several blocks, far apart, or lies past an edge
	aloneTime  = 0.83    // the same for a block that has memory to itself
	writeTime  = 0.00054 // of memory, to take a sum
	joinTime   = 1300    // for a block to hand on its part,
	partTime   = 0.163   // and each sum of that
	foldTime   = 0.047   // for the last block to add a sum
	pairTime   = 800     // for pairs to start and end together
)

// Shares of those times.
const (
	idleShare      = 0.19  // more for memory, times the share of multiprocessors that idle
	multicastShare = 0.16  // less to bring in a row that goes to a pair,
	coolShare      = 0.015 // and less for its products, as the card then draws less power
)

// load is the work of a problem under some tiling, with K in one part.
type load struct {
	blocks, sums int
	// These count the rows of a step: of all factors; of all blocks, those that neighbours share and
	// those that are read again; and of one block, those past an edge.
	rows, shared, again, beyond float64
}

func (p problem) load(t tiling) load {
	var blocks, sums, rows, shared, again, beyond int
	for _, r := range p.results {
		m, n := r[0], r[1]
		if t.transposed {
			m, n = n, m
		}
		down, across := tile.CeilDiv(m, t.m), tile.CeilDiv(n, t.n)
		if t.pairs {
			down += down % 2
		}
		blocks, sums, rows, beyond = blocks+down*across, sums+m*n, rows+m+n, beyond+down*across*(max(0, t.m-m)+max(0, t.n-n))
		if across > 1 && t.m > t.n {
			shared += down * across * t.m
		} else {
			shared += down * across * t.n
		}
		if across > 1 && (t.m <= t.n || down > 1) {
			again += down * across * min(t.m, t.n)
		}
	}
	all := func(sampled int) int { return tile.CeilDiv(sampled*p.count, len(p.results)) }
	return load{all(blocks), all(sums), float64(all(rows)), float64(all(shared)), float64(all(again)), float64(beyond) / float64(blocks)}
}

// time is that of the slowest of four units, or longer where they come close, and then that of joining.
func (p problem) time(t tiling, l load, parts int) float64 {
	blocks, sums, steps := l.blocks*parts, float64(t.m*t.n), float64(t.depth(p.k, parts)*p.size)/128
	waves := float64(tile.CeilDiv(blocks, p.multiprocessors))

	products := steps*(sums+float64(p.fetch*(t.m+t.n)))*sumTime*p.slowness + blockTime + sums*storeTime
	if t.transposed {
		products += sums * turnTime
	}
	rows := t.m + t.n
	if p.bAlongN && !t.transposed || p.aAlongM && t.transposed { // a row along n takes as long as the lines that it lies in
		line := 128 / p.size
		rows += 2 * (line - min(line, t.n&-t.n))
	}
	intake, time := steps*(float64(rows)*rowTime+l.beyond*edgeTime), 0.0
	if p.copied {
		intake += steps * float64(rows) * copyTime
	} else if t.pairs {
		products, intake, time = products*(1-coolShare), intake-steps*float64(t.n)*rowTime*multicastShare, pairTime
	}
	cache := steps * float64(parts) * ((float64(l.blocks*(t.m+t.n))-l.shared)*cacheTime + l.shared*sharedTime)

	// Two multiprocessors share a way to memory, so the blocks that are left over for the second of each come last.
	each, left := float64(p.k*p.size)/128/float64(blocks), blocks%max(1, p.multiprocessors/2)
	reading := each * (l.rows*memoryTime + (l.again+l.beyond*float64(l.blocks))*againTime)
	memory := reading*float64(blocks-left) + max(reading*float64(left), each*l.rows*aloneTime*float64(min(left, 1)))
	memory += memory*idleShare*(1-float64(blocks)/waves/float64(p.multiprocessors)) + float64(l.sums)*writeTime

	time += softMax(waves*products, waves*intake, cache, memory)
	if parts > 1 {
		time += waves*(joinTime+sums*partTime) + float64(parts)*sums*foldTime
	}
	return time
}

// softMax is the norm of the eighth power.
func softMax(times ...float64) (sum float64) {
	for _, t := range times {
		t *= t
		t *= t
		sum += t * t
	}
	return math.Sqrt(math.Sqrt(math.Sqrt(sum)))
}

// bestParts tries parts that fill half a wave, one or two.
func (p problem) bestParts(t tiling) (parts int, least float64) {
	const mostParts = 32
	l, tried := p.load(t), 1
	parts, least = 1, p.time(t, l, 1)
	for _, halfWaves := range [...]int{1, 2, 4} {
		if n := min(halfWaves*p.multiprocessors/2/l.blocks, mostParts); n > tried && t.splits && !p.whole {
			tried, n = n, tile.CeilDiv(max(p.k, 1), t.depth(p.k, n))
			if time := p.time(t, l, n); time < least {
				parts, least = n, time
			}
		}
	}
	return parts, least
}
