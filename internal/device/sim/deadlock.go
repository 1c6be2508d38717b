package sim

import (
	"fmt"
	"hash/maphash"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// watchdog tells a launch that spins for ever from one that computes for long:
// the first comes back to a state that it was in, having written nothing.
type watchdog struct {
	quiet      int // rounds since a thread changed global memory or exited
	nextSample int
	sample     uint64
	stuckSince time.Time
	patience   time.Duration // how long what was read since the sample may take to change
}

// Only another launch can end a true spin. One of another rank, which is
// awaited at system scope, may first have to be compiled.
var devicePatience, systemPatience = 2 * time.Second, 2 * time.Minute

const (
	firstSample = 2048
	sampleGap   = 1024 // long enough for every lane to have had a turn
	longestSpin = 64   // in rounds
)

func (l *launch) watch() {
	if l.quiet++; l.quiet == 1 {
		l.nextSample, l.stuckSince = firstSample, time.Time{}
	}
	if l.quiet%256 == 0 {
		runtime.Gosched()
	}
	switch age := l.quiet - l.nextSample; {
	case age == 0:
		l.sample, l.patience = l.fingerprint(), 0
	case age < sampleGap:
	case l.fingerprint() == l.sample:
		if l.stuckSince.IsZero() {
			l.stuckSince = time.Now()
		}
		if time.Since(l.stuckSince) >= l.patience {
			l.failDeadlock()
		}
		time.Sleep(5 * time.Millisecond)
		l.nextSample = l.quiet + 1
	case age == sampleGap+longestSpin:
		l.nextSample, l.stuckSince = 2*l.quiet, time.Time{}
	}
}

var fingerprintSeed = maphash.MakeSeed()

func (l *launch) fingerprint() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	for _, c := range l.clusters {
		for _, t := range c.ctas {
			h.Write(t.shared)
			for _, w := range t.warps {
				h.Write(bytesOf(w.registers))
				h.Write(bytesOf(w.predicates))
				h.Write(bytesOf(w.paths))
				h.Write(w.local)
			}
		}
	}
	return h.Sum64()
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// failDeadlock lists where the warps of the oldest cluster are.
func (l *launch) failDeadlock() {
	running := slices.DeleteFunc(slices.Clone(l.clusters), func(c *cluster) bool { return c.running == 0 })
	oldest := slices.MinFunc(running, func(a, b *cluster) int { return a.ctas[0].id - b.ctas[0].id })
	var detail strings.Builder
	var culprit *warp
	var culpritPath path
	for _, t := range oldest.ctas {
		var places []int32
		warpsAt := map[int32][]string{}
		for _, w := range t.warps {
			for _, p := range w.whereabouts() {
				if culprit == nil {
					culprit, culpritPath = w, p
				}
				name := fmt.Sprint(w.index)
				if p.lanes != allLanes {
					name += fmt.Sprintf(" (lanes %#08x)", p.lanes)
				}
				if warpsAt[p.pc] == nil {
					places = append(places, p.pc)
				}
				warpsAt[p.pc] = append(warpsAt[p.pc], name)
			}
		}
		for _, pc := range places {
			fmt.Fprintf(&detail, "\n\tCTA %d, warp %s: %s", t.id, strings.Join(warpsAt[pc], ", "), l.describe(pc))
		}
	}
	culprit.pc = culpritPath.pc
	culprit.fail(culpritPath.lanes, Deadlock, "no thread can go on%s", detail.String())
}

func (w *warp) whereabouts() []path {
	if w.asleep {
		return []path{{w.sleptAt, w.live}}
	}
	return w.paths
}
