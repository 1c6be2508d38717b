// Package peer joins devices into a group of ranks, whose kernels can read and
// write each other's arrays.
//
// [Symmetric], [Group.Barrier] and the collectives must be called by every rank, in
// the same order and with the same shapes and element type. Each first waits for the
// work queued on the rank's device, and returns when it is done itself. If ranks
// disagree, or one has bad arguments or a Fault, all get an error, and the group stays
// usable. If a rank dies, closes its group, or keeps another waiting for a minute
// (or $GOTILE_PEER_TIMEOUT, such as "10m"), the others get an error and the group is over.
package peer

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/rendezvous"
	"github.com/gotile/gotile/internal/view"
)

// Group is one rank's view of a group.
type Group struct {
	device     *gotile.Device
	rank, size int
	timeout    time.Duration
	member     member

	local *localGroup // if the ranks are goroutines
	link  *link       // if they are on several machines

	mu     sync.Mutex
	closed bool
	// What each call of Symmetric made, by rank. Other processes may use it after this one forgets it.
	kept [][]*view.Buffer
	// What the collectives use within a machine, by rank.
	flags, staging []*view.Buffer
	epoch          uint64
}

// A member is a rank's end of the short messages by which a group agrees on each call.
type member interface {
	// Exchange gives part to every rank, and returns theirs by rank. After an error the group is over.
	Exchange(part []byte) ([][]byte, error)
	// Fail ends the group, unless it is over already. Any goroutine may call it.
	Fail(reason string)
	// Err says why the group is over, or is nil.
	Err() error
}

// localGroup is what the ranks of one process share.
type localGroup struct {
	devices []*engine.Device
	offers  []*view.Buffer // of the allocation in progress
}

// Local returns a group for each device, by rank. Give each to a goroutine of its own.
// The devices are of one kind: open "cpu" or "sim" several times to test many ranks anywhere.
func Local(devices ...*gotile.Device) ([]*Group, error) {
	timeout, err := timeoutFromEnvironment()
	if err != nil {
		return nil, err
	} else if len(devices) == 0 {
		return nil, errors.New("peer: Local needs at least one device")
	}
	local := &localGroup{offers: make([]*view.Buffer, len(devices))}
	for rank, d := range devices {
		if first := slices.Index(devices, d); first != rank {
			return nil, fmt.Errorf("peer: ranks %d and %d have the same Device: open one for each", first, rank)
		}
		local.devices = append(local.devices, (*engine.Device)(d))
	}
	groups := make([]*Group, len(devices))
	for rank, member := range rendezvous.Local(len(devices), timeout) {
		for other, d := range local.devices {
			if err := local.devices[rank].Reach(d); err != nil {
				return nil, fmt.Errorf("peer: ranks %d and %d: %w", rank, other, err)
			}
		}
		groups[rank] = &Group{device: devices[rank], rank: rank, size: len(devices), timeout: timeout, member: member, local: local}
	}
	return groups, nil
}

// Rank returns this rank's number, from 0.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return g.size }

// Device returns this rank's device.
func (g *Group) Device() *gotile.Device { return g.device }

func (g *Group) engine() *engine.Device { return (*engine.Device)(g.device) }

// Barrier returns when the work that every rank has queued on its device is done and visible.
func (g *Group) Barrier() error {
	return g.together("Barrier", "", nil, func() error { return nil })
}

// Close ends the group. Call Barrier first if other ranks' kernels may still use this rank's
// symmetric arrays. Between machines, call Close before the process exits: it gives NCCL
// a few seconds to finish sending. Otherwise it waits for no other rank.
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
	g.release(g.flags)
	g.release(g.staging)
	g.closed, g.kept, g.flags, g.staging = true, nil, nil, nil
	return nil
}

// together runs body, if every rank is here for the same call and none has found a mistake.
func (g *Group) together(call, details string, mistake error, body func() error) (err error) {
	if g == nil || g.member == nil {
		return fmt.Errorf("peer: %s needs a group from Join or Local", call)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return fmt.Errorf("peer: %s: the group is closed", call)
	}
	calls, err := share(g, call+details, errors.Join(mistake, g.device.Sync()))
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

// abandon ends the group after an error that the other ranks cannot know of.
func (g *Group) abandon(err error) error {
	if err != nil {
		g.member.Fail(fmt.Sprintf("rank %d has failed: %.*s", g.rank, mostErrorText, err))
	}
	return err
}
