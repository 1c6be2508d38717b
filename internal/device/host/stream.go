package host

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gotile/gotile/internal/device"
)

// depth is how far the host may run ahead of a stream, as on a GPU.
const depth = 1024

// A stream has a goroutine only while it has work.
type stream struct {
	device  *Device
	mailbox [device.MailboxBytes]byte
	closed  atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	steps   []step // the first is running
	done    uint64
	failure error
}

type step func() error

func (d *Device) NewStream() (device.Stream, error) {
	s := &stream{device: d}
	s.changed.L = &s.mu
	return s, nil
}

func (s *stream) queue(f step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.steps) >= depth {
		s.changed.Wait()
	}
	if s.steps = append(s.steps, f); len(s.steps) == 1 {
		go s.work(f)
	}
}

func (s *stream) work(f step) {
	for f != nil {
		err := f()
		s.mu.Lock()
		if s.failure == nil {
			s.failure = err
		}
		s.done++
		f, s.steps[0], s.steps = nil, nil, s.steps[1:]
		if len(s.steps) > 0 {
			f = s.steps[0]
		}
		s.changed.Broadcast()
		s.mu.Unlock()
	}
}

// mark returns a step that waits for the work queued so far.
func (s *stream) mark() step {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.done + uint64(len(s.steps))
	return func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for s.done < end {
			s.changed.Wait()
		}
		return nil
	}
}

func (s *stream) Wait() error     { return s.mark()() }
func (s *stream) Close() error    { defer s.closed.Store(true); return s.Wait() }
func (s *stream) Closed() bool    { return s.closed.Load() }
func (s *stream) Mailbox() []byte { return s.mailbox[:] }
func (s *stream) Capturing() bool { return false }
func (s *stream) Handle() uintptr { return 0 }

func (s *stream) WaitFor(other device.Stream) error {
	o, ok := other.(*stream)
	if !ok {
		return errors.New("a cpu or sim stream cannot wait for a GPU: call Sync on the other queue")
	}
	s.queue(o.mark())
	return nil
}

func (s *stream) Failure() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err, s.failure = s.failure, nil
	return err
}

func (s *stream) Alloc(bytes int, _ bool) (device.Memory, error) {
	return s.device.alloc(bytes, device.Pooled)
}

func (s *stream) Free(m device.Memory) error {
	s.queue(func() error { return s.device.Release(m) })
	return nil
}

func (s *stream) Do(c device.Command) error {
	s.queue(s.device.stepOf(c))
	return nil
}

func (s *stream) Time(c device.Command) (took time.Duration, _ error) {
	f := s.device.stepOf(c)
	s.queue(func() error {
		start := time.Now()
		defer func() { took = time.Since(start) }()
		return f()
	})
	err := s.Wait()
	return took, err
}

// stepOf copies what the caller may reuse.
func (d *Device) stepOf(c device.Command) step {
	switch c := c.(type) {
	case device.Native:
		return step(c)
	case *device.Launch:
		module, ctas, params := c.Module.(device.HostModule), c.CTAs, make([][]byte, len(c.Params))
		for i, p := range c.Params {
			params[i] = bytes.Clone(p)
		}
		return func() error { return module.Run(ctas, params) }
	case *device.Copy:
		own := *c
		return func() error { return d.Copy(&own) }
	case *device.Upload:
		return move(c.To.Host, bytes.Clone(c.Data))
	case *device.Move:
		return move(c.To.Host, c.From.Host)
	case *device.Zero:
		data := c.Host
		return func() error { clear(data); return nil }
	case graph:
		return c.run
	}
	panic(fmt.Sprintf("host: unknown command %T", c))
}

func move(to, from []byte) step {
	return func() error { copy(to, from); return nil }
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
func (g graph) run() (first error) {
	for _, f := range g {
		if err := f(); first == nil {
			first = err
		}
	}
	return first
}

func (graph) Close() error { return nil }
