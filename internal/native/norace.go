//go:build !race

package native

import "iter"

const minWorkers = 1

// A seat is iter.Pull, whose next and yield both change places with the goroutine that is in the other.
// Threads can so hand over to each other directly, in half the switches that a scheduler between them would take.
type seat struct {
	next   func() (struct{}, bool)
	yield  func(struct{}) bool
	inNext bool
}

func newSeat(body func()) *seat {
	s := new(seat)
	s.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		s.yield = yield
		body()
	})
	return s
}

func (s *seat) take() {
	if s.inNext = !s.inNext; s.inNext {
		s.next()
	} else {
		s.yield(struct{}{})
	}
}
