package cuda

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
)

type stream struct {
	*gpu
	owner   *Device
	handle  uintptr
	foreign bool
	binding sync.Mutex
	bound   atomic.Pointer[events]
	alarm   []byte
	uploads uploads

	life   sync.RWMutex // held by waiters, whom the owner's Close does not know of
	closed atomic.Bool
}

// Flags of cuStreamCreate and cuEventCreate.
const nonBlocking, noTiming = 1, 2

// alarmBytes gives each alarm a line of the cache.
const alarmBytes = 128

func (d *Device) NewStream() (device.Stream, error) { return d.newStream(d) }

// NewStream returns a stream that is no Device's.
func (g *gpu) NewStream() (device.Stream, error) { return g.newStream(nil) }

func (g *gpu) newStream(owner *Device) (device.Stream, error) {
	handle, err := g.takeStream()
	if err != nil {
		return nil, err
	}
	return (&stream{gpu: g, owner: owner, handle: handle}).finishOpening()
}

func (d *Device) WrapStream(handle uintptr) (device.Stream, error) {
	const perThread = 2
	if handle == perThread {
		return nil, errors.New("the per-thread default stream cannot be wrapped, since goroutines change threads")
	}
	return (&stream{gpu: d.gpu, owner: d, handle: handle, foreign: true}).finishOpening()
}

func (s *stream) finishOpening() (_ device.Stream, err error) {
	if !s.Capturing() {
		_, err = s.events()
	}
	if err == nil {
		s.alarm, err = s.alarms.take(s.gpu)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	clear(s.alarm)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[s] = true
	return s, nil
}

func (s *stream) Handle() uintptr       { return s.handle }
func (s *stream) Signals() *abi.Signals { return (*abi.Signals)(unsafe.Pointer(&s.alarm[0])) }
func (s *stream) Closed() bool          { return s.closed.Load() }
func (s *stream) Failure() error        { return nil }

func (s *stream) Close() (err error) {
	if !s.foreign {
		err = s.Wait()
	}
	s.mu.Lock()
	delete(s.streams, s)
	s.mu.Unlock()
	s.life.Lock()
	defer s.life.Unlock()
	s.closed.Store(true)
	s.closeUploads()
	if e := s.bound.Load(); e != nil {
		e.destroy()
	}
	if !s.foreign {
		s.call(cuStreamDestroy, s.handle)
	}
	if s.alarm != nil {
		s.alarms.put(s.alarm)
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
	return s.ask(cuStreamSynchronize, s.handle)
}

func (s *stream) Busy() bool {
	s.life.RLock()
	defer s.life.RUnlock()
	return !s.Closed() && !s.Capturing() && isCode(s.ask(cuStreamQuery, s.handle), errNotReady)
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
	event, err := o.mark()
	if err != nil {
		return err
	}
	return s.call(cuStreamWaitEvent, s.handle, event, 0)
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
	if err := errors.Join(v.call(cuEventRecord, events[0], s.handle), s.Do(c), v.call(cuEventRecord, events[1], s.handle), s.Wait()); err != nil {
		return 0, err
	}
	var milliseconds float32
	err := cuEventElapsedTime.call(uintptr(unsafe.Pointer(&milliseconds)), events[0], events[1])
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
