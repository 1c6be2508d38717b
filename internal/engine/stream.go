package engine

import (
	"cmp"
	"errors"
	"slices"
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
	// transfer queues a copy.
	transfer(c *device.Copy, to, from *view.Buffer) error
	replay(g *Graph) error
}

// Stream has no exported field, since gotile.Stream is declared as one.
type Stream struct {
	device  *Device
	queue   device.Stream
	foreign bool // another library owns queue
	// A borrowed stream is foreign, and its handle is good only during a launch. It waits for the whole GPU.
	borrowed bool

	syncing    sync.Mutex // held from a wait until its failures are taken
	cancelling sync.Mutex
	cancelled  atomic.Pointer[error] // why, while the stream is being cancelled

	// These change under mu. Commands are numbered from 1.
	queued, settled atomic.Uint64             // the last command, and the last whose failure would be among failures
	failures        atomic.Pointer[[]failure] // not yet returned by a Sync; replaced, never changed
	load            atomic.Int64              // what the log keeps alive, in launches
	reporting       atomic.Bool               // the alarm may be off, and its failure not yet among failures

	delivered lineage // of what has been copied to the host since the last Sync
	parked    parking
	inGraphs  atomic.Bool // the owner has captured a launch

	mu             sync.Mutex // kept while queueing; it guards all below
	closed         bool
	held           []*allocation  // until unlock
	written        []*view.Buffer // room for record
	inherited      []span
	seen           uint64        // the Device.allocated that queue has waited for
	status, prints device.Memory // where kernels report
	log            log
	graphs         map[*Graph]*instance
	graphIDs       uint32 // launch ids given to instances so far
	captured       captured
	workspace      workspace

	encoder encoder
	maps    tensorMaps
	// One table serves all launches, since each upload comes after the last one's kernel.
	table    device.Memory
	uploaded []byte
	upload   device.Upload
}

// ErrStreamClosed is the error of a call on a closed Stream.
var ErrStreamClosed = errors.New("gotile: the stream is closed")

// NewStream returns a stream that is ordered with no other.
func (d *Device) NewStream() (*Stream, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	queue, err := d.backend.NewStream()
	if err != nil {
		return nil, prefixed(err)
	}
	return d.addStream(&Stream{queue: queue})
}

func (d *Device) addStream(s *Stream) (_ *Stream, err error) {
	s.device, s.graphs, s.log.graphs = d, map[*Graph]*instance{}, map[*instance]span{}
	if s.status, err = s.alloc(statusBytes, true); err != nil {
		s.queue.Close()
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams[s] = true
	return s, nil
}

// Device is nil for a Stream that was never opened.
func (s *Stream) Device() *Device { return s.device }

// Handle is the driver's name for the stream, or 0.
func (s *Stream) Handle() uintptr {
	if s.queue == nil || s.queue.Closed() {
		return 0
	}
	return s.queue.Handle()
}

// lock takes mu, if the stream is open.
func (s *Stream) lock() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return ErrStreamClosed
	}
	return nil
}

// unlock undoes lock, and each use since then.
func (s *Stream) unlock() {
	for _, a := range s.held {
		a.drop() // it can fail only with the device, which the next Sync reports
	}
	clear(s.held)
	s.held = s.held[:0]
	s.mu.Unlock()
}

func (s *Stream) checkOpen() error {
	err := s.lock()
	if err == nil {
		s.unlock()
	}
	return err
}

// use keeps b's memory until unlock, and after that for the work that s has queued.
// It puts the later work of s after b's allocation.
func (s *Stream) use(b *view.Buffer) error {
	a := allocationOf(b)
	if err := a.hold(s); err != nil {
		return err
	}
	if s.held = append(s.held, a); a.serial <= s.seen {
		return nil
	}
	allocated := s.device.allocated.Load()
	if err := s.queue.WaitFor(s.device.allocs); err != nil {
		return err
	}
	s.seen = allocated
	return nil
}

// using calls queue with the stream locked and the buffers held.
func (s *Stream) using(buffers []*view.Buffer, queue func() error) error {
	if s.queue.Capturing() {
		return errCapturing
	} else if err := s.lock(); err != nil {
		return err
	}
	defer s.unlock()
	for _, b := range buffers {
		if err := s.use(b); err != nil {
			return prefixed(err)
		}
	}
	return queue()
}

func (s *Stream) transfer(c *device.Copy, to, from *view.Buffer) error {
	s.boundLog()
	return s.using([]*view.Buffer{to, from}, func() error {
		if err := s.queue.Do(c); err != nil {
			return prefixed(err)
		} else if c.Device.Bytes == to.Bytes {
			allocationOf(to).overwritten()
		}
		s.record(origin{}, []*view.Buffer{to})
		return nil
	})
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
	if err := o.checkOpen(); err != nil {
		return err
	}
	return s.using(nil, func() error { return prefixed(s.queue.WaitFor(o.queue)) })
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
	if s.capturing() {
		return errCapturing
	}
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.lock() != nil {
		return nil
	}
	s.closed = true
	s.mu.Unlock()
	fault := s.outcome(s.collect(s.wait))
	s.cancelling.Lock()
	defer s.cancelling.Unlock()
	s.mu.Lock()
	s.settled.Store(forEver)
	s.mu.Unlock()
	s.handOver()

	s.mu.Lock()
	for g := range s.graphs {
		s.forget(g)
	}
	for _, m := range append(slices.Concat(s.captured.memory, s.workspace.memory()), s.status, s.prints, s.table) {
		s.free(m)
	}
	s.held, s.captured = s.captured.held, captured{} // for unlock to drop
	err := s.queue.Close()
	s.unlock()
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	delete(s.device.streams, s)
	return cmp.Or(fault, prefixed(err))
}

// alloc returns memory for the stream's own use.
func (s *Stream) alloc(bytes int, zero bool) (m device.Memory, err error) {
	d, on := s.device, s.queue
	if s.foreign {
		on = d.allocs // a capture of s must not record the allocation
	}
	err = d.backend.OutsideCapture(func() (err error) {
		m, err = d.retrying(bytes, func() (device.Memory, error) { return on.Alloc(bytes, zero) })
		return err
	})
	if err == nil && s.foreign {
		err = prefixed(on.Wait())
	}
	return m, err
}

// free gives up the stream's own memory. It can fail only with the device, which the next Sync reports.
func (s *Stream) free(m device.Memory) {
	if m.Address == 0 {
		return
	}
	users := []device.Stream{s.queue}
	if s.settled.Load() == forEver {
		users = nil
	} else if s.queue.Capturing() {
		s.captured.memory = append(s.captured.memory, m)
		return
	}
	s.device.backend.OutsideCapture(func() error { return s.device.giveBack(m, users) })
}
