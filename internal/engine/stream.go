package engine

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// Queue takes work: a Stream runs it, a Recorder keeps it.
type Queue interface {
	Launch(k tile.Kernel) error
	Sync() error
	Device() *Device
	// do queues a command that uses the given buffers, which are held.
	do(c device.Command, buffers ...*view.Buffer) error
	replay(g *Graph) error
}

// Stream has no exported field, since gotile.Stream is declared as one.
type Stream struct {
	device  *Device
	queue   device.Stream
	foreign bool // another library owns queue

	syncing sync.Mutex // taken before mu, and kept while waiting
	fault   error      // collected, and not yet returned
	spare   []origin   // the room of the log before last, which the next one reuses
	logged  atomic.Int32

	mu             sync.Mutex
	closed         bool
	seen           uint64 // the Device.allocated that queue has waited for
	status, prints device.Memory
	log            log
	graphs         map[*Graph]*instance
	graphIDs       uint32
	captured       captured

	encoder encoder
	maps    tensorMaps
	// One table serves all launches, since each upload comes after the last one's kernel.
	table    device.Memory
	uploaded []byte
	upload   device.Upload
}

var errStreamClosed = errors.New("gotile: the stream is closed")

// NewStream returns a stream that is ordered with no other.
func (d *Device) NewStream() (*Stream, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	queue, err := d.backend.NewStream()
	if err != nil {
		return nil, branded(err)
	}
	return d.addStream(queue, false)
}

func (d *Device) addStream(queue device.Stream, foreign bool) (_ *Stream, err error) {
	s := &Stream{device: d, queue: queue, foreign: foreign, graphs: map[*Graph]*instance{}}
	if s.status, err = s.alloc(statusBytes, true); err != nil {
		queue.Close()
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams[s] = true
	return s, nil
}

func (s *Stream) Device() *Device { return s.device }

// Handle is the driver's name for the stream, or 0.
func (s *Stream) Handle() uintptr {
	if s.queue == nil {
		return 0
	}
	return s.queue.Handle()
}

// lock takes mu, if the stream is open.
func (s *Stream) lock() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return errStreamClosed
	}
	return nil
}

func (s *Stream) Launch(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	return s.launch(copied.kernel)
}

func (s *Stream) launch(k tile.Kernel) error {
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	if s.queue.Capturing() {
		return s.device.backend.Aside(func() error { return s.launchCaptured(k) })
	}
	l, err := s.device.prepare(k)
	if err != nil {
		return err
	}
	defer l.args.Release()
	s.boundLog()
	return s.submit(&l)
}

// Run is Launch and Sync with no other Sync in between, so that the caller gets its own fault.
func (s *Stream) Run(k tile.Kernel) error {
	copied := standInFor(k)
	defer copied.release()
	return s.run(copied.kernel)
}

func (s *Stream) run(k tile.Kernel) error {
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	l, err := s.device.prepare(k)
	if err != nil {
		return err
	}
	defer l.args.Release()
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if err := s.submit(&l); err != nil {
		return err
	}
	return s.sync()
}

func (s *Stream) submit(l *launch) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.mu.Unlock()
	if l.blocks() > 0 {
		held := 0
		defer func() {
			for _, v := range l.args.Views[:held] {
				allocationOf(v.Buffer).drop()
			}
		}()
		for _, v := range l.args.Views {
			if err := s.use(allocationOf(v.Buffer)); err != nil {
				return refuse(l.value, "%v", err)
			}
			held++
		}
		if err := s.queueLaunch(l); err != nil {
			return err
		}
	}
	s.device.launches.Add(1)
	return nil
}

func (s *Stream) queueLaunch(l *launch) error {
	if l.recipe == nil {
		return s.queue.Do(l.native())
	}
	if size := l.tableBytes(); size > s.table.Bytes {
		table, err := s.alloc(2*size, false)
		if err != nil {
			return err
		}
		s.free(s.table)
		s.table, s.uploaded = table, s.uploaded[:0]
	}
	e := &s.encoder
	if err := e.encode(s, l, s.log.add(l), s.table.Address); err != nil {
		return err
	}
	s.logged.Add(1)
	if len(e.table) > 0 && !bytes.Equal(e.table, s.uploaded) {
		s.upload = device.Upload{To: s.table, Data: e.table}
		if err := s.queue.Do(&s.upload); err != nil {
			return branded(err)
		}
		s.uploaded, e.table = e.table, s.uploaded
	}
	return branded(s.queue.Do(&e.command))
}

// use holds a for work that s is about to queue. The caller then drops it.
func (s *Stream) use(a *allocation) error {
	if err := a.hold(s.queue); err != nil {
		return err
	}
	if a.serial > s.seen {
		s.seen = s.device.allocated.Load()
		if err := s.queue.WaitFor(s.device.allocs); err != nil {
			a.drop()
			return err
		}
	}
	return nil
}

// using calls queue with the stream locked and the buffers held.
func (s *Stream) using(buffers []*view.Buffer, queue func() error) error {
	if err := s.lock(); err != nil {
		return err
	}
	defer s.mu.Unlock()
	held := 0
	defer func() {
		for _, b := range buffers[:held] {
			allocationOf(b).drop()
		}
	}()
	for _, b := range buffers {
		if err := s.use(allocationOf(b)); err != nil {
			return branded(err)
		}
		held++
	}
	return queue()
}

func (s *Stream) do(c device.Command, buffers ...*view.Buffer) error {
	return s.using(buffers, func() error { return branded(s.queue.Do(c)) })
}

// WaitFor holds s's later work back until the work queued on other so far is done.
func (s *Stream) WaitFor(other Queue) error {
	o, ok := other.(*Stream)
	if !ok {
		return errors.New("gotile: a stream cannot wait for work that is only being captured")
	}
	for _, each := range []*Stream{s, o} {
		if err := each.device.enter(); err != nil {
			return err
		}
		defer each.device.leave()
	}
	if err := o.lock(); err != nil {
		return err
	}
	o.mu.Unlock()
	return s.using(nil, func() error { return branded(s.queue.WaitFor(o.queue)) })
}

// Close is Sync, and then releases the stream.
func (s *Stream) Close() error {
	if s.device.enter() != nil {
		return nil // its device's Close has closed it
	}
	defer s.device.leave()
	return s.close()
}

func (s *Stream) close() error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.lock() != nil {
		return nil
	}
	s.closed = true
	s.mu.Unlock()
	fault := s.sync()

	s.mu.Lock()
	for g := range s.graphs {
		s.forget(g)
	}
	s.free(append(s.captured.tables, s.status, s.prints, s.table)...)
	s.captured = captured{}
	err := s.queue.Close()
	s.mu.Unlock()
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	delete(s.device.streams, s)
	if fault != nil {
		return fault
	}
	return branded(err)
}

// alloc returns memory for the stream's own use.
func (s *Stream) alloc(bytes int, zero bool) (device.Memory, error) {
	d, on := s.device, s.queue
	if s.foreign {
		on = d.allocs // a capture of s must not record the allocation
	}
	m, err := d.retrying(bytes, func() (device.Memory, error) { return on.Alloc(bytes, zero) })
	if err == nil && s.foreign {
		err = branded(on.Wait())
	}
	return m, err
}

// free gives up the stream's own memory. It can fail only with the device, which the next Sync reports.
func (s *Stream) free(memories ...device.Memory) {
	for _, m := range memories {
		if m.Address != 0 {
			s.queue.Free(m)
		}
	}
}

// branded marks an error of a lower layer as gotile's.
func branded(err error) error {
	if err == nil {
		return nil
	}
	return &brandedError{err}
}

type brandedError struct{ error }

func (e *brandedError) Error() string { return "gotile: " + e.error.Error() }
func (e *brandedError) Unwrap() error { return e.error }
