package cuda

import (
	"errors"
	"fmt"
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
	return s.equip()
}

func (g *gpu) WrapStream(handle uintptr) (device.Stream, error) {
	const perThread = 2
	if handle == perThread {
		return nil, errors.New("the per-thread default stream cannot be wrapped, since goroutines change threads")
	}
	return (&stream{gpu: g, handle: handle, foreign: true}).equip()
}

func (s *stream) equip() (_ device.Stream, err error) {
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

// launchNeedsContext is set once the driver has refused a launch from a thread without the stream's context.
var launchNeedsContext atomic.Bool

func (s *stream) Do(c device.Command) error {
	// A stream knows its context, so a launch can save a call into the driver.
	if _, ok := c.(*device.Launch); ok && !s.foreign && !launchNeedsContext.Load() {
		v := visits.Get().(*visit)
		err := v.do(c, s.handle)
		if visits.Put(v); err == nil {
			return nil
		}
		launchNeedsContext.Store(true)
	}
	v := s.enter()
	defer v.leave()
	return v.do(c, s.handle)
}

// do queues c on a stream. What c points to is on the heap, as it came in an interface.
func (v *visit) do(c device.Command, stream uintptr) error {
	switch c := c.(type) {
	case *device.Launch:
		m := c.Module.(*Module)
		v.params = v.params[:0]
		for _, p := range c.Params {
			v.params = append(v.params, &p[0])
		}
		if m.early {
			v.config = launchConfig{
				grid: [3]uint32{uint32(c.CTAs), 1, 1}, block: [3]uint32{uint32(m.threads), 1, 1}, shared: uint32(m.shared),
				stream: stream, attributes: &startsEarly, count: 1,
			}
			return v.call(cuLaunchKernelEx, uintptr(unsafe.Pointer(&v.config)), m.function, uintptr(unsafe.Pointer(&v.params[0])), 0)
		}
		return v.call(cuLaunchKernel, m.function, uintptr(c.CTAs), 1, 1, uintptr(m.threads), 1, 1, uintptr(m.shared),
			stream, uintptr(unsafe.Pointer(&v.params[0])), 0)
	case *device.Copy:
		return copyRun(c.Host, c.Device.Address, c.ToHost, stream)
	case *device.Upload:
		// The driver has taken pageable memory by the time it returns.
		return copyRun(c.Data, c.To.Address, false, stream)
	case *device.Move:
		return v.call(cuMemcpyDtoDAsync, uintptr(c.To.Address), uintptr(c.From.Address), uintptr(c.From.Bytes), stream)
	case *device.Zero:
		return v.call(cuMemsetD8Async, uintptr(c.Address), 0, uintptr(c.Bytes), stream)
	case *graph:
		return v.call(cuGraphLaunch, c.handle, stream)
	}
	panic(fmt.Sprintf("cuda: unknown command %T", c))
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

// relaxed is the CUstreamCaptureMode that forbids no call.
const relaxed = 2

var errCapturing = errors.New("nothing can wait for a stream that is being captured")

func (s *stream) Capturing() bool {
	// The legacy stream cannot be captured, and the owner may have destroyed a closed one.
	if !s.foreign || s.handle == 0 || s.Closed() {
		return false
	}
	v := s.enter()
	defer v.leave()
	return v.call(cuStreamIsCapturing, s.handle, uintptr(unsafe.Pointer(&v.answer))) == nil && v.answer != 0
}

func (g *gpu) Aside(f func() error) error {
	v := g.enter()
	defer v.leave()
	v.answer = relaxed
	exchange := func() error { return v.call(cuExchangeCaptureMode, uintptr(unsafe.Pointer(&v.answer))) }
	if err := exchange(); err != nil {
		return err
	}
	defer exchange()
	return f()
}

type graph struct {
	*gpu
	handle uintptr
}

// NewGraph captures on a stream that nothing else sees, and in relaxed mode,
// so that no other call in the process is affected.
func (g *gpu) NewGraph(commands []device.Command) (device.Graph, error) {
	v := g.enter()
	defer v.leave()
	var stream, captured uintptr
	if err := cuStreamCreate.call(uintptr(unsafe.Pointer(&stream)), nonBlocking); err != nil {
		return nil, err
	}
	defer cuStreamDestroy.call(stream)
	err := cuStreamBeginCapture.call(stream, relaxed)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(commands) && err == nil; i++ {
		err = v.do(commands[i], stream)
	}
	err = errors.Join(err, cuStreamEndCapture.call(stream, uintptr(unsafe.Pointer(&captured))))
	if captured != 0 {
		defer cuGraphDestroy.call(captured)
	}
	if err != nil {
		return nil, err
	}
	made := &graph{gpu: g}
	if err := cuGraphInstantiateWithFlags.call(uintptr(unsafe.Pointer(&made.handle)), captured, 0); err != nil {
		return nil, err
	}
	return made, nil
}

func (g *graph) Close() error { return g.call(cuGraphExecDestroy, g.handle) }
