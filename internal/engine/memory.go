package engine

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/view"
)

// allocation is the Owner of a view.Buffer. Its memory goes back once it is
// freed, no call holds it, and the streams that used it have come that far.
type allocation struct {
	device *Device
	memory device.Memory // read it only while holding
	buffer weak.Pointer[view.Buffer]
	serial uint64    // a stream must wait for this much of Device.allocs; 0 if ready at once
	peers  []*Device // the other devices that can reach it

	holds     atomic.Int64
	freed     atomic.Bool           // it takes no new holds
	excuse    atomic.Pointer[error] // for that, if it is not the user who has freed it
	releasing sync.Mutex
	released  atomic.Bool // its memory has gone back

	users   atomic.Pointer[[]*Stream] // replaced, never changed, so that a launch takes no lock
	fenced  []*Stream                 // under releasing: wrapped users that Device.frees has waited for, since it was freed
	foreign bool                      // another library owns it
	exposed atomic.Bool               // others know its address, so that work on any stream may use it
	overrun atomic.Bool               // a kernel that could not be stopped may write it at any time
	own     lineage                   // unless it is exposed
}

var (
	errFreed     = errors.New("the array was freed: call Free only after the last use of all its views")
	errOverrun   = errors.New("a cancelled kernel is in a loop that Go cannot end, and may yet write the array: make another")
	errZeroArray = errors.New("the array is a zero value: make one with gotile.New or gotile.FromSlice")
)

// unowned stands for a Buffer that no device made, which serves only to compile.
var unowned allocation

func allocationOf(b *view.Buffer) *allocation {
	if b != nil {
		switch owner := b.Owner.(type) {
		case *allocation:
			return owner
		case *Loan:
			return owner.allocation
		}
	}
	return &unowned
}

// adopt makes a Buffer of memory.
func (d *Device) adopt(m device.Memory, peers []*Device) *view.Buffer {
	a := &allocation{device: d, memory: m, peers: peers, foreign: m.Origin == device.Foreign}
	a.exposed.Store(m.Origin == device.Foreign || m.Origin == device.Imported)
	b := &view.Buffer{Address: m.Address, Bytes: m.Bytes, Owner: a}
	a.buffer = weak.Make(b)
	if m.Origin == device.Pooled {
		a.serial = d.allocated.Add(1)
	}
	d.bytes.Add(counted(m))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.allocations[a] = true
	runtime.AddCleanup(b, (*allocation).freeInBackground, a)
	return b
}

// counted is m's share of Stats.BytesInUse.
func counted(m device.Memory) int64 {
	if m.Origin == device.Pooled || m.Origin == device.Shared {
		return int64(m.Bytes)
	}
	return 0
}

// freeInBackground is also the cleanup of a's Buffer.
func (a *allocation) freeInBackground() {
	if a.released.Load() {
		return
	}
	go func() { // freeing may wait, and cleanups share one goroutine
		if a.memory.Origin == device.Pooled && a.device.GPU() != nil {
			// One collection may find thousands, and each that waited inside the driver would take a thread.
			a.device.sweeping.Lock()
			defer a.device.sweeping.Unlock()
		}
		if a.device.enter() == nil {
			defer a.device.leave()
			a.freed.Store(true)
			a.release(true)
		}
	}()
}

// awaitSweep queues behind the unreachable arrays, so that allocation cannot outrun their release.
func (d *Device) awaitSweep() {
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
}

func (a *allocation) usableOn(d *Device) error {
	switch {
	case a.device == nil:
		return errZeroArray
	case a.device != d && !slices.Contains(a.peers, d):
		return fmt.Errorf("the array belongs to another device (%s), not to this one (%s): copy it over with gotile.ToSlice and gotile.FromSlice", a.device.name, d.name)
	case a.freed.Load():
		return a.errFreed()
	case a.overrun.Load():
		return errOverrun
	}
	return nil
}

func (a *allocation) errFreed() error {
	if excuse := a.excuse.Load(); excuse != nil {
		return *excuse
	}
	return errFreed
}

// hold keeps the memory until drop, for work on user, if that is not nil.
func (a *allocation) hold(user *Stream) error {
	if a.holds.Add(1); a.freed.Load() {
		a.drop()
		return a.errFreed()
	} else if user != nil {
		a.addUser(user)
	}
	return nil
}

func (a *allocation) drop() error {
	if a.holds.Add(-1) != 0 || !a.freed.Load() {
		return nil
	} else if a.memory.Origin == device.Shared { // a peer's stream that has used it may be waiting for the caller's next launch
		a.freeInBackground()
		return nil
	}
	return a.release(false)
}

// free releases a now, or else at its last drop. It may be called again.
func (a *allocation) free() error {
	a.freed.Store(true)
	return a.release(false)
}

// addUser also forgets the users that have been closed.
func (a *allocation) addUser(s *Stream) {
	for {
		old := a.users.Load()
		if old != nil && slices.Contains(*old, s) {
			return
		}
		users := []*Stream{s}
		if old != nil {
			users = slices.DeleteFunc(append(users, *old...), func(s *Stream) bool { return s.queue.Closed() })
		}
		if a.users.CompareAndSwap(old, &users) {
			return
		}
	}
}

// streams returns those on which work may use a.
func (a *allocation) streams() (streams []*Stream) {
	if users := a.users.Load(); users != nil {
		streams = slices.Clone(*users)
	}
	if a.exposed.Load() {
		streams = append(streams, a.device.openStreams()...)
	}
	return streams
}

// queues returns those of the given streams, and the one that allocates a.
func (a *allocation) queues(streams []*Stream) (queues []device.Stream) {
	if a.serial != 0 {
		queues = append(queues, a.device.allocs)
	}
	for _, s := range streams {
		queues = append(queues, s.queue)
	}
	return queues
}

func waitAll(streams []device.Stream) (err error) {
	for _, s := range streams {
		err = errors.Join(err, s.Wait())
	}
	return err
}

// release gives a freed a's memory back, once. While a stream that used it is being captured, nothing
// can wait for that stream; a then stays until it is collected, memory runs out or the device closes.
//
// In the background it never touches a wrapped stream, whose owner could start a capture at any
// moment. If one may still use a, it is parked there, until the user's next call on that stream.
func (a *allocation) release(background bool) error {
	a.releasing.Lock()
	defer a.releasing.Unlock()
	if a.holds.Load() > 0 {
		return nil // the last drop comes here again
	}
	d, m, streams := a.device, a.memory, a.streams()
	if m.Origin == device.Foreign && m.Host == nil {
		streams = nil // nothing is kept of a foreign address on a GPU
	} else if background && a.park(streams) {
		return nil
	} else if background {
		streams = slices.DeleteFunc(streams, func(s *Stream) bool { return s.foreign })
	}
	queues := a.queues(streams)
	if slices.ContainsFunc(queues, device.Stream.Capturing) || a.released.Swap(true) {
		return nil
	}
	for _, s := range a.fenced {
		queues = append(queues, s.device.frees)
	}
	err := d.backend.OutsideCapture(func() error { return d.giveBack(m, queues) })
	a.memory.Host = nil // a freed array may stay reachable
	d.bytes.Add(-counted(m))
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.allocations, a)
	return prefixed(err)
}

// giveBack gives m up after the work queued so far on its users.
func (d *Device) giveBack(m device.Memory, users []device.Stream) error {
	if m.Origin != device.Pooled {
		return errors.Join(waitAll(users), d.backend.Release(m))
	}
	for _, s := range users {
		if err := d.frees.WaitFor(s); err != nil {
			return err
		}
	}
	return d.frees.Free(m)
}

func (d *Device) liveAllocations() []*allocation {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.allocations))
}

// reclaim hands the memory of freed and unreachable arrays back to the system. Go's collector feels no pressure from it.
func (d *Device) reclaim() error {
	runtime.GC()
	for _, a := range d.liveAllocations() {
		if a.freed.Load() || a.buffer.Value() == nil {
			a.free()
		}
	}
	return errors.Join(d.frees.Wait(), d.backend.Trim())
}

// retrying calls alloc, and once more after reclaim if memory runs out.
func (d *Device) retrying(bytes int, alloc func() (device.Memory, error)) (device.Memory, error) {
	m, err := alloc()
	if errors.Is(err, device.ErrOutOfMemory) && int64(bytes) <= d.info.Memory {
		if err = d.reclaim(); err == nil {
			m, err = alloc()
		}
	}
	if errors.Is(err, device.ErrOutOfMemory) {
		return m, fmt.Errorf("gotile: cannot allocate %d bytes on %s, with %d of its %d in arrays of this Device: %w",
			bytes, d.name, d.bytes.Load(), d.info.Memory, err)
	}
	return m, prefixed(err)
}
