//go:build !race

package native

import (
	"iter"
	"unsafe"
)

const minWorkers = 1

// A seat is iter.Pull, whose next and yield both change places with the goroutine that is in the other.
// Threads can so hand over to each other directly, in half the switches that a scheduler between them would take.
type seat struct{ now, later func() bool }

func newSeat(body func()) *seat {
	s := new(seat)
	// A struct{} takes no room in a call, so the two have one signature. A closure around each would cost a return: see Thread.Arrive.
	next, _ := iter.Pull(func(yield func(struct{}) bool) {
		s.now = *(*func() bool)(unsafe.Pointer(&yield))
		body()
	})
	s.now = *(*func() bool)(unsafe.Pointer(&next))
	return s
}

// taker returns the function that takes the seat, this time.
func (s *seat) taker() func() bool {
	s.now, s.later = s.later, s.now
	return s.later
}
