// Package peer joins devices into a group of ranks, whose kernels can read and
// write each other's arrays.
//
// [Symmetric], [NewSignals], [Group.Barrier] and the collectives must be called by every rank, in
// the same order and with the same shapes and element type. Each first waits for the
// work queued on the rank's device, and returns when it is done itself. If ranks
// disagree, or one has bad arguments or a Fault, all get an error, and the group stays
// usable. If a rank dies, closes its group, or keeps another waiting for a minute
// (or $GOTILE_PEER_TIMEOUT, such as "10m"), the others get an error and the group is over.
// A call that is waiting for the rank's kernels then ends them.
//
// The functions whose names end in Async only queue their collective, and can be captured.
// A rank's collectives must run one after another, in the same order as the other ranks'. If ranks
// disagree or one is late, the queue's Sync returns a Fault, and so it does for every later collective.
package peer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/engine"
)

// Group is one rank's view of a group.
type Group struct {
	device     *gotile.Device
	rank, size int
	timeout    time.Duration
	member     member

	memory    memory // nil if the ranks cannot map each other's
	whyNot    error  // says why they cannot
	transport transport

	mu        sync.Mutex
	closed    bool
	symmetric bool // the user has such arrays, so that a kernel may be waiting for another rank
}

// A member is a rank's end of the short messages by which a group agrees on each call.
type member interface {
	// Exchange gives part to every rank, and returns theirs by rank. After an error the group is over.
	Exchange(part []byte) ([][]byte, error)
	// Fail ends the group, unless it is over already. Any goroutine may call it.
	Fail(reason string)
	// Over is done when the group is, and its cause says why.
	Over() context.Context
}

// Rank returns this rank's number, from 0.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return g.size }

// Device returns this rank's device.
func (g *Group) Device() *gotile.Device { return g.device }

func (g *Group) engine() *engine.Device { return (*engine.Device)(g.device) }

// Close ends the group. Between machines, call it before the process exits: it gives NCCL
// a few seconds to finish sending. Otherwise it waits for no other rank, and for no kernel.
func (g *Group) Close() error {
	if g == nil || g.member == nil {
		return nil
	}
	g.member.Fail(fmt.Sprintf("rank %d has closed its group", g.rank))
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil
	}
	g.closed = true
	g.transport.close()
	g.tidy()
	return nil
}

// together runs body, if every rank is here for the same call and no check has found a mistake.
func (g *Group) together(call, details string, check, body func() error) (err error) {
	if g == nil || g.member == nil {
		return fmt.Errorf("peer: %s needs a group from Join or Local", call)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return fmt.Errorf("peer: %s: the group is closed", call)
	}
	g.tidy()
	errQueued := g.awaitQueue()
	calls, err := share(g, call+details, errors.Join(check(), errQueued))
	if other := slices.IndexFunc(calls, func(c string) bool { return c != calls[0] }); other >= 0 {
		err = fmt.Errorf("the ranks disagree: rank 0 calls %s, and rank %d calls %s", calls[0], other, calls[other])
	} else if err == nil {
		err = body()
	}
	if err != nil {
		return fmt.Errorf("peer: %s: %w", call, err)
	}
	return nil
}

// awaitQueue waits for the user's work, and ends its kernels if the group ends first. The
// wait has a time limit only where a kernel could be waiting for another rank.
func (g *Group) awaitQueue() error {
	if g.symmetric {
		limit := time.AfterFunc(g.timeout, func() {
			if !g.engine().Main().MayWait() {
				return
			}
			g.member.Fail(fmt.Sprintf("the kernels of rank %d did not end within %v (GOTILE_PEER_TIMEOUT): one may be waiting for another rank", g.rank, g.timeout))
		})
		defer limit.Stop()
	}
	err := g.endIfGivenUp(g.device.SyncContext(g.member.Over()))
	if why := g.ended(); why != nil && !errors.Is(err, why) {
		return errors.Join(why, err)
	}
	return err
}

// endIfGivenUp ends the group if err is the fault of a kernel that has raised an alarm, and adds what the host knows.
func (g *Group) endIfGivenUp(err error) error {
	if f, ok := errors.AsType[*gotile.Fault](err); ok {
		switch strings.TrimPrefix(f.Message, diag.Panic) {
		case lateText:
			return g.abandon(fmt.Errorf("rank %d did not arrive within %v: %w", f.Thread, g.timeout, err))
		case severedText:
			return errors.Join(g.ended(), err)
		case unsignalledText, mismatchedText, interruptedText:
			return g.abandon(err)
		}
	}
	return err
}

// ended says why the group is over, or is nil.
func (g *Group) ended() error { return context.Cause(g.member.Over()) }

func (g *Group) tidy() {
	if g.memory != nil {
		g.memory.forgetFreed()
	}
}

// abandon ends the group after an error that the other ranks cannot know of.
func (g *Group) abandon(err error) error {
	if err != nil {
		g.member.Fail(fmt.Sprintf("rank %d has failed: %.*s", g.rank, mostErrorText, err))
	}
	return err
}
