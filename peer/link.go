package peer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/gotile/gotile/internal/device/cuda"
)

// communicator is a [cuda.Comm].
type communicator interface {
	AllGather(to, from uint64, bytes int) error
	AllToAll(to, from uint64, bytes int) error
	Broadcast(to, from uint64, bytes, root int) error
	AllReduce(to, from uint64, count int, t cuda.SumType) error
	Fork(stream uintptr) error
	Join(stream uintptr) error
	Busy() (bool, error)
	Wait() error
	Abort()
	Close()
}

// A link puts a bound on every wait for a communicator. Any call of NCCL may block, and none may be
// aborted while it does. So one thread makes them all, and the group can walk away from that thread.
type link struct {
	requests chan request
	over     context.Context
	end      context.CancelCauseFunc
	linger   func() // waits a while for the thread to end the communicator, the first time
}

type request struct {
	call    func(communicator) error
	then    func(communicator) error // if set, it follows once the call is queued, and nothing waits for that to run
	release func()                   // if set, once NCCL can no longer touch the call's memory
	done    chan struct{}
}

// patience is how long a group that is over waits for NCCL, which may itself wait for other ranks.
var patience = 5 * time.Second

// newLink calls sever before it ends the communicator.
func newLink(start func() (communicator, error), sever func()) *link {
	l, ended := &link{requests: make(chan request)}, make(chan struct{})
	l.over, l.end = context.WithCancelCause(context.Background())
	l.linger = sync.OnceFunc(func() {
		select {
		case <-ended:
		case <-time.After(patience):
		}
	})
	go func() {
		runtime.LockOSThread() // for good: what NCCL has left with the thread ends with it
		defer close(ended)
		if comm, err := start(); err != nil {
			l.end(lost(err))
		} else {
			l.serve(comm, sever)
		}
	}()
	return l
}

func (l *link) Over() context.Context { return l.over }

// Fail closes NCCL's connections, which is all that the other ranks learn.
func (l *link) Fail(reason string) {
	l.end(errors.New(reason))
	l.linger()
}

func (l *link) giveUp(timeout time.Duration) {
	l.end(fmt.Errorf("a rank has died or did not arrive within %v", timeout))
}

// check finds the errors that NCCL has met in the background.
func (l *link) check(timeout time.Duration) error {
	nothing := func(communicator) error { return nil }
	return l.do(timeout, request{call: nothing, then: nothing})
}

// do makes one call of NCCL. After an error the group is over.
func (l *link) do(timeout time.Duration, r request) error {
	defer time.AfterFunc(timeout, func() { l.giveUp(timeout) }).Stop()
	if r.done = make(chan struct{}); r.release == nil {
		r.release = func() {}
	}
	select {
	case l.requests <- r:
	case <-l.over.Done():
		r.release()
	}
	select {
	case <-r.done:
		return nil
	case <-l.over.Done():
		l.linger()
		return context.Cause(l.over)
	}
}

func (l *link) serve(comm communicator, sever func()) {
	for {
		select {
		case <-l.over.Done():
			sever()
			comm.Close()
			return
		case r := <-l.requests:
			if err := l.complete(comm, r); err != nil {
				l.end(err)
				sever()
				comm.Abort()
				r.release()
				return
			}
			r.release()
			close(r.done)
		}
	}
}

// complete makes a call, and polls until NCCL has queued it and, if that is wanted, the device has run it.
func (l *link) complete(comm communicator, r request) error {
	const firstPause, longestPause = 20 * time.Microsecond, 2 * time.Millisecond
	if err := r.call(comm); err != nil {
		return lost(err)
	}
	var ran chan error // nil until the call is queued
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if busy, err := comm.Busy(); err != nil {
			return lost(err)
		} else if !busy && r.then != nil {
			return r.then(comm)
		} else if !busy && ran == nil {
			ran = make(chan error, 1)
			go func() { ran <- comm.Wait() }()
		}
		select {
		case err := <-ran:
			return err
		case <-l.over.Done():
			return context.Cause(l.over)
		case <-time.After(pause):
		}
	}
}

func lost(err error) error {
	return fmt.Errorf("a rank has died, left or cannot be reached (NCCL_DEBUG=WARN tells more): %w", err)
}
