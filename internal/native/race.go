//go:build race

package native

// minWorkers gives the first blocks a goroutine each. Nothing then orders them,
// so the race detector finds their races however they happen to be scheduled.
const minWorkers = 256

// A seat is made of channels here, because the race detector keeps kilobytes for good of each real coroutine that has ended.
type seat struct{ wake chan struct{} }

func newSeat(body func()) *seat {
	start := make(chan struct{})
	s := &seat{start}
	go func() {
		<-start
		body()
		close(s.wake)
	}()
	return s
}

func (s *seat) taker() func() bool { return s.take }

func (s *seat) take() bool {
	other, own := s.wake, make(chan struct{})
	s.wake = own
	close(other)
	<-own
	return true
}
