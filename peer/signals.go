package peer

import (
	"time"

	"github.com/gotile/gotile/tile"
)

// Signals are counters, a set on each rank, by which the kernels of different ranks wait for each other.
// Make them a field of a kernel, and call their methods in block code or in a Threads body. A wait takes away
// what it has waited for, so a step that signals as often as it waits can be captured and replayed.
//
// A block that waits keeps its place on the GPU. Where ranks share one, wait in a launch of few blocks.
type Signals struct {
	words   []tile.Array[int] // by rank: an alarm, then the counters
	rank    int
	timeout int64 // in nanoseconds
}

// Within returns the same counters, whose waits give up after d in place of the group's timeout. It is for the host.
func (s Signals) Within(d time.Duration) Signals {
	s.timeout = int64(d)
	return s
}

// Signal adds 1 to counter i of a rank. What the caller has stored so far, in any
// rank's memory, is visible after the Wait that counts this signal.
func (s Signals) Signal(rank, i int) { tile.AtomicAdd(s.word(rank, i), 1, tile.System) }

// Wait returns when this rank's counter i has reached n, and takes n from it. One block or thread
// at a time may wait on a counter. If the timeout passes first, that is a fault,
// and so is every Wait on these Signals from then on, on any rank.
func (s Signals) Wait(i, n int) {
	counter := s.word(s.rank, i)
	s.until(unsignalled, func() bool { return tile.AtomicLoad(counter, tile.System) >= n })
	s.heedAlarm() // launches go on after a fault, so a rank that has given up may have signalled since
	tile.AtomicAdd(counter, -n, tile.System|tile.Relaxed)
}

func (s Signals) word(rank, i int) *int {
	words := s.words[rank]
	return words.Slice(0, 1, words.Len()).Ptr(i)
}

// until spins until ready says so, or gives up for the given cause.
func (s Signals) until(cause int, ready func() bool) {
	const patience = 64 // trips between two looks at the alarm and the clock
	start := int64(0)
	for trip := 0; !ready(); trip++ {
		if trip == 0 {
			start = tile.Now()
		} else if trip%patience == 0 {
			if s.heedAlarm(); tile.Now()-start > s.timeout {
				s.giveUp(cause)
			}
		}
	}
}

// The causes of an alarm, and the messages of their faults.
const (
	unsignalled = iota + 1
	late
	mismatched
	interrupted
	severed

	unsignalledText = "peer: a signal did not come in time"
	lateText        = "peer: a rank did not come to a collective within GOTILE_PEER_TIMEOUT"
	mismatchedText  = "peer: the ranks disagree: they have queued different collectives, or arrays of different shapes or types"
	severedText     = "peer: the group has ended during a collective: a rank has died or left, or did not come within GOTILE_PEER_TIMEOUT"
	interruptedText = "peer: a rank has begun a collective before its last one ended: that was cancelled, or is on a queue that this one does not wait for"
)

func (s Signals) alarm() int {
	return tile.AtomicLoad(s.words[s.rank].Ptr(0), tile.System|tile.Relaxed)
}

func (s Signals) heedAlarm() {
	if cause := s.alarm(); cause != 0 {
		fault(cause)
	}
}

// giveUp tells every rank, so that none waits out its own time, and faults. An earlier cause stands.
func (s Signals) giveUp(cause int) {
	s.heedAlarm()
	for _, words := range s.words {
		tile.AtomicStore(words.Ptr(0), cause, tile.System)
	}
	fault(cause)
}

// severance raises the alarm in a rank's own words, for the host.
type severance struct{ words tile.Array[int] }

func (severance) Grid() tile.Grid  { return tile.Blocks(1) }
func (k severance) Run(tile.Block) { tile.AtomicStore(k.words.Ptr(0), severed, tile.System) }

func fault(cause int) {
	switch cause {
	case unsignalled:
		panic(unsignalledText)
	case late:
		panic(lateText)
	case mismatched:
		panic(mismatchedText)
	case severed:
		panic(severedText)
	}
	panic(interruptedText)
}
