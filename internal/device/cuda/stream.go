package cuda

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
)

type stream struct {
	*gpu
	handle  uintptr
	foreign bool
	event   uintptr // recorded for whoever waits
	mailbox []byte

	life   sync.RWMutex // held by waiters, whom the owner's Close does not know of
	closed atomic.Bool
}

// Flags of cuStreamCreate and cuEventCreate.
const nonBlocking, noTiming = 1, 2

func (g *gpu) NewStream() (device.Stream, error) {
	s := &stream{gpu: g}
	if err := g.call(cuStreamCreate, uintptr(unsafe.Pointer(&s.handle)), nonBlocking); err != nil {
		return nil, err
	}
	return s.finishOpening()
}

func (g *gpu) WrapStream(handle uintptr) (device.Stream, error) {
	const perThread = 2
	if handle == perThread {
		return nil, errors.New("the per-thread default stream cannot be wrapped, since goroutines change threads")
	}
	return (&stream{gpu: g, handle: handle, foreign: true}).finishOpening()
}

func (s *stream) finishOpening() (_ device.Stream, err error) {
	if err = s.call(cuEventCreate, uintptr(unsafe.Pointer(&s.event)), noTiming); err == nil {
		s.mailbox, err = s.takeMailbox()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *stream) Handle() uintptr { return s.handle }
func (s *stream) Mailbox() []byte { return s.mailbox }
func (s *stream) Closed() bool    { return s.closed.Load() }
func (s *stream) Failure() error  { return nil }

func (s *stream) Close() error {
	err := s.Wait()
	s.life.Lock()
	defer s.life.Unlock()
	s.closed.Store(true)
	if s.event != 0 {
		s.call(cuEventDestroy, s.event)
	}
	if !s.foreign {
		s.call(cuStreamDestroy, s.handle)
	}
	if s.mailbox != nil {
		s.returnMailbox(s.mailbox)
	}
	return err
}

func (s *stream) Wait() error {
	s.life.RLock()
	defer s.life.RUnlock()
	if s.Closed() {
		return nil
	} else if s.Capturing() {
		return errCapturing
	}
	v := s.enter()
	defer v.leave()
	return v.call(cuStreamSynchronize, s.handle)
}

func (s *stream) WaitFor(other device.Stream) error {
	o, ok := other.(*stream)
	if !ok {
		return errors.New("a GPU cannot wait for a cpu or sim stream: call Sync on the other queue")
	}
	o.life.RLock()
	defer o.life.RUnlock()
	if o.Closed() {
		return nil
	} else if o.Capturing() {
		return errCapturing
	}
	// Another waiter may record again in between, which only makes the wait longer.
	if err := o.call(cuEventRecord, o.event, o.handle); err != nil {
		return err
	}
	return s.call(cuStreamWaitEvent, s.handle, o.event, 0)
}

func (s *stream) Time(c device.Command) (time.Duration, error) {
	v := s.enter()
	defer v.leave()
	var events [2]uintptr
	for i := range events {
		if err := cuEventCreate.call(uintptr(unsafe.Pointer(&events[i])), 0); err != nil {
			return 0, err
		}
		defer cuEventDestroy.call(events[i])
	}
	if err := errors.Join(v.call(cuEventRecord, events[0], s.handle), v.do(c, s.handle), v.call(cuEventRecord, events[1], s.handle), s.Wait()); err != nil {
		return 0, err
	}
	var milliseconds float32
	err := cuEventElapsedTime.call(uintptr(unsafe.Pointer(&milliseconds)), events[0], events[1])
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
