package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
)

// depth is how far the host may run ahead of a stream, as on a GPU.
const depth = 1024

// A stream has a goroutine only while it has work.
type stream struct {
	device *Device
	alarm  []byte // kernels can reach it
	closed atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	steps   []func() // the first is running
	done    uint64
	failure *device.Failure
	context context.Context // of the kernels queued since the last Cancel
	cancel  context.CancelFunc
}

func (d *Device) NewStream() (device.Stream, error) {
	s := &stream{device: d, alarm: device.Aligned(int(unsafe.Sizeof(abi.Signals{})))}
	s.changed.L = &s.mu
	s.context, s.cancel = context.WithCancel(context.Background())
	device.Map(s.alarm)
	return s, nil
}

func (s *stream) queue(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.steps) >= depth {
		s.changed.Wait()
	}
	if s.steps = append(s.steps, f); len(s.steps) == 1 {
		go s.work(f)
	}
}

func (s *stream) work(f func()) {
	for f != nil {
		f()
		s.mu.Lock()
		s.done++
		f, s.steps[0], s.steps = nil, nil, s.steps[1:]
		if len(s.steps) > 0 {
			f = s.steps[0]
		}
		s.changed.Broadcast()
		s.mu.Unlock()
	}
}

// mark returns a call that waits for the work queued so far.
func (s *stream) mark() func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.done + uint64(len(s.steps))
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for s.done < end {
			s.changed.Wait()
		}
	}
}

func (s *stream) Wait() error           { s.mark()(); return nil }
func (s *stream) Closed() bool          { return s.closed.Load() }
func (s *stream) Signals() *abi.Signals { return (*abi.Signals)(unsafe.Pointer(&s.alarm[0])) }
func (s *stream) Capturing() bool       { return false }
func (s *stream) Handle() uintptr       { return 0 }

func (s *stream) Close() error {
	s.mark()()
	device.Unmap(s.alarm)
	s.closed.Store(true)
	return nil
}

func (s *stream) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.steps) > 0
}

// Cancel needs no flag, and so ends even the kernels that never look at one.
func (s *stream) Cancel(device.Memory) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	s.context, s.cancel = context.WithCancel(context.Background())
	return nil
}

func (s *stream) WaitFor(other device.Stream) error {
	o, ok := other.(*stream)
	if !ok {
		return errors.New("a cpu or sim stream cannot wait for a GPU: call Sync on the other queue")
	}
	s.queue(o.mark())
	return nil
}

func (s *stream) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.failure; f != nil {
		s.failure = nil
		return f
	}
	return nil
}

// note keeps the error of a kernel, if it has one.
func (s *stream) note(id uint32, err error) {
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = &device.Failure{Err: err, First: id}
	}
	s.failure.Last = id
	s.Signals().Alarm.Store(1)
}

func (s *stream) Alloc(bytes int, _ bool) (device.Memory, error) {
	return s.device.alloc(bytes, device.Pooled)
}

func (s *stream) Free(m device.Memory) error {
	s.queue(func() { s.device.Release(m) })
	return nil
}

func (s *stream) Do(c device.Command) error {
	s.queue(s.bind(c))
	return nil
}

func (s *stream) Time(c device.Command) (took time.Duration, _ error) {
	f := s.bind(c)
	s.queue(func() {
		start := time.Now()
		f()
		took = time.Since(start)
	})
	err := s.Wait()
	return took, err
}

// bind returns the call that carries out c on s, unless s is cancelled first.
func (s *stream) bind(c device.Command) func() {
	f := s.device.stepOf(c)
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx := s.context
	return func() { f(ctx, s) }
}

// A step is a command, with its own copy of what the caller may reuse.
type step func(context.Context, *stream)

func (d *Device) stepOf(c device.Command) step {
	switch c := c.(type) {
	case *device.Native:
		own := *c
		return func(ctx context.Context, s *stream) { s.note(own.ID, own.Run(ctx)) }
	case *device.Call:
		return func(context.Context, *stream) { c.Queue(0) } // the library reports its failures, as it must on a GPU
	case *device.Launch:
		own := *c
		own.Params = make([][]byte, len(c.Params))
		for i, p := range c.Params {
			own.Params[i] = bytes.Clone(p)
		}
		return func(ctx context.Context, s *stream) {
			s.note(own.ID, own.Module.(device.HostModule).Simulate(ctx, &own))
		}
	case *device.Copy:
		own := *c
		return func(context.Context, *stream) { d.Copy(&own) }
	case *device.Upload:
		return move(c.To.Host, bytes.Clone(c.Data))
	case *device.Move:
		return move(c.To.Host, c.From.Host)
	case *device.Zero:
		data := c.Host
		return func(context.Context, *stream) { clear(data) }
	case graph:
		return c.run
	}
	panic(fmt.Sprintf("host: unknown command %T", c))
}

func move(to, from []byte) step {
	return func(context.Context, *stream) { copy(to, from) }
}

type graph []step

func (d *Device) NewGraph(commands []device.Command) (device.Graph, error) {
	g := make(graph, len(commands))
	for i, c := range commands {
		g[i] = d.stepOf(c)
	}
	return g, nil
}

// run goes on after a fault, as a GPU does.
func (g graph) run(ctx context.Context, s *stream) {
	for _, f := range g {
		f(ctx, s)
	}
}

func (graph) Close() error { return nil }
