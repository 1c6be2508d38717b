package engine

import (
	"slices"
	"sync"
)

// parking holds the unreachable arrays that a wrapped stream may still use.
type parking struct {
	mu          sync.Mutex
	allocations []*allocation
}

// park leaves a with each wrapped stream that may still use it, and reports whether there is one. It needs a.releasing.
func (a *allocation) park(streams []*Stream) (parked bool) {
	for _, s := range streams {
		if !s.foreign || slices.Contains(a.fenced, s) {
			continue
		}
		s.parked.mu.Lock()
		// What the owner itself queues is not counted.
		if settled := s.settled.Load(); settled < s.queued.Load() || a.exposed.Load() && settled != forEver {
			s.parked.allocations, parked = append(s.parked.allocations, a), true
		}
		s.parked.mu.Unlock()
	}
	return parked
}

// handOver lets the parked arrays go after the work queued so far. It is for a call of the user's on s, outside a capture.
func (s *Stream) handOver() {
	if !s.foreign || s.borrowed {
		return
	}
	s.parked.mu.Lock()
	parked := s.parked.allocations
	s.parked.allocations = nil
	s.parked.mu.Unlock()
	if parked == nil {
		return
	}
	s.device.frees.WaitFor(s.queue) // it can fail only with the device
	for _, a := range parked {
		a.releasing.Lock()
		a.fenced = append(a.fenced, s)
		a.releasing.Unlock()
		a.freeInBackground()
	}
}
