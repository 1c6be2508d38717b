package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// communicator is a [cuda.Comm].
type communicator interface {
	AllGather(to, from uint64, bytes int) error
	AllToAll(to, from uint64, bytes int) error
	AllReduce(to, from uint64, count int, t cuda.SumType) error
	Busy() (bool, error)
	Abort()
	Close()
}

// A link is all that joins ranks on several machines: NCCL, with a bound on every wait.
// It is the group's member, so agreement travels the same way as arrays.
type link struct {
	group *Group
	over  context.Context
	end   context.CancelCauseFunc

	mu   sync.Mutex
	comm communicator // nil once it has been ended
}

// linkBy makes comm the way to the other ranks. It returns when all ranks have started their communicators.
func (g *Group) linkBy(comm communicator) error {
	l := &link{group: g, comm: comm}
	l.over, l.end = context.WithCancelCause(context.Background())
	g.member, g.link = l, l
	return l.do(func(communicator) error { return nil })
}

func (l *link) Err() error { return context.Cause(l.over) }

// Fail closes NCCL's connections, which is all that the other ranks learn.
func (l *link) Fail(reason string) {
	l.end(errors.New(reason))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release(communicator.Close)
}

// release does not wait long for NCCL, which may itself wait for other ranks.
func (l *link) release(how func(communicator)) {
	const patience = 5 * time.Second
	comm, done := l.comm, make(chan struct{})
	if l.comm = nil; comm == nil {
		return
	}
	go func() {
		how(comm)
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

// do makes one call of NCCL, and waits for the device. After an error the group is over.
func (l *link) do(call func(communicator) error) error {
	runtime.LockOSThread() // NCCL keeps a call in progress with its thread
	defer runtime.UnlockOSThread()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	err := call(l.comm)
	if err != nil {
		err = lost(err)
	} else if err = l.wait(); err == nil {
		return nil
	}
	l.end(err)
	l.release(communicator.Abort)
	return err
}

// wait polls until NCCL has queued its call and the device has run it.
func (l *link) wait() error {
	const firstPause, longestPause = 20 * time.Microsecond, 2 * time.Millisecond
	timeout := time.After(l.group.timeout)
	var synced chan error // nil until the call is queued
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if busy, err := l.comm.Busy(); err != nil {
			return lost(err)
		} else if !busy && synced == nil {
			synced = make(chan error, 1)
			go func() { synced <- l.group.device.Sync() }()
		}
		select {
		case err := <-synced:
			return err
		case <-l.over.Done():
			return l.Err()
		case <-timeout:
			return fmt.Errorf("a rank has died or did not arrive within %v", l.group.timeout)
		case <-time.After(pause):
		}
	}
}

func lost(err error) error {
	return fmt.Errorf("a rank has died, left or cannot be reached (NCCL_DEBUG=WARN tells more): %w", err)
}

// Exchange gathers parts of any lengths. NCCL needs the same size from every rank, whatever
// call each believes it is in, so they start with a fixed one, and go again if a part did not fit.
func (l *link) Exchange(part []byte) ([][]byte, error) {
	const header, firstSlot = 4, 256 // bytes of a part's length, and of its room in the first round
	message := append(binary.LittleEndian.AppendUint32(nil, uint32(len(part))), part...)
	for slot := firstSlot; ; {
		padded := make([]byte, slot)
		copy(padded, message)
		all, err := l.gather(padded)
		if err != nil {
			return nil, l.group.abandon(err)
		}
		var parts [][]byte
		needed := slot
		for each := range slices.Chunk(all, slot) {
			end := header + int(binary.LittleEndian.Uint32(each))
			parts, needed = append(parts, each[header:min(end, slot)]), max(needed, end)
		}
		if needed == slot {
			return parts, nil
		}
		slot = needed
	}
}

func (l *link) gather(own []byte) (all []byte, err error) {
	if err := l.Err(); err != nil {
		return nil, err
	}
	err = lend(l.group.device, l.group.size*len(own), len(own), func(in, out tile.Array[byte]) error {
		if err := gotile.Write(out, own); err != nil {
			return err
		}
		to, from := engine.ViewOf(in).Buffer.Address, engine.ViewOf(out).Buffer.Address
		if err := l.do(func(c communicator) error { return c.AllGather(to, from, len(own)) }); err != nil {
			return err
		}
		all, err = gotile.ToSlice(in)
		return err
	})
	return all, err
}
