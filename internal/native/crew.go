package native

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gotile/gotile/internal/bulk"
)

// linger is how long a goroutine spins before it lets its core sleep. To wake one takes longer than many launches do.
const linger = 100 * time.Microsecond

// A share is one call that together makes. Whoever takes it first runs it.
type share struct {
	run   func(i int)
	i     int
	taken atomic.Bool
	left  *atomic.Int32
	all   *sync.WaitGroup
}

// A helper is a goroutine that runs shares, for as long as they come soon after each other.
type helper struct{ next atomic.Pointer[share] }

var idle struct {
	sync.Mutex
	helpers []*helper
}

// together calls run(0) to run(n-1) side by side. The caller takes the first, and then those that no helper has begun.
func together(n int, run func(i int)) {
	var all sync.WaitGroup
	defer all.Wait()
	if bulk.RaceDetector { // which would take the rest for an order among them
		for i := range n {
			all.Go(func() { run(i) })
		}
		return
	}
	shares, left := make([]share, n-1), new(atomic.Int32)
	left.Store(int32(len(shares)))
	all.Add(len(shares))
	for i := range shares {
		shares[i] = share{run: run, i: i + 1, left: left, all: &all}
		offer(&shares[i])
	}
	run(0)
	for i := range shares {
		shares[i].take(func() {})
	}
	spinUntil(func() bool { return left.Load() == 0 })
}

// take runs s unless another has, and calls free before s counts as done.
func (s *share) take(free func()) {
	if !s.taken.Swap(true) {
		s.run(s.i)
		defer s.all.Done()
		defer s.left.Add(-1)
	}
	free()
}

func offer(s *share) {
	idle.Lock()
	defer idle.Unlock()
	if last := len(idle.helpers) - 1; last >= 0 {
		idle.helpers[last].next.Store(s)
		idle.helpers = idle.helpers[:last]
	} else {
		go new(helper).help(s)
	}
}

func (h *helper) help(s *share) {
	for ; s != nil; s = h.next.Swap(nil) {
		s.take(func() {
			idle.Lock()
			defer idle.Unlock()
			idle.helpers = append(idle.helpers, h)
		})
		if !spinUntil(func() bool { return h.next.Load() != nil }) {
			idle.Lock()
			idle.helpers = slices.DeleteFunc(idle.helpers, func(other *helper) bool { return other == h })
			idle.Unlock()
		}
	}
}

// spinUntil gives up once it has lingered. Meanwhile it lets any other goroutine have its core.
func spinUntil(done func() bool) bool {
	for start := time.Now(); time.Since(start) < linger; runtime.Gosched() {
		for range 2000 {
			if done() {
				return true
			}
		}
	}
	return false
}
