package peer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/rendezvous"
	"github.com/gotile/gotile/internal/view"
)

// Local returns a group for each device, by rank. Give each to a goroutine of its own.
// The devices are of one kind: open "cpu" or "sim" several times to test many ranks anywhere.
func Local(devices ...*gotile.Device) ([]*Group, error) {
	return local(devices, (*engine.Device).Reach)
}

func local(devices []*gotile.Device, reach func(from, to *engine.Device) error) ([]*Group, error) {
	timeout, err := rendezvous.Timeout()
	if err != nil {
		return nil, fmt.Errorf("peer: %w", err)
	} else if len(devices) == 0 {
		return nil, errors.New("peer: Local needs at least one device")
	}
	var engines []*engine.Device
	for rank, d := range devices {
		if first := slices.Index(devices, d); first != rank {
			return nil, fmt.Errorf("peer: ranks %d and %d have the same Device: open one for each", first, rank)
		}
		engines = append(engines, (*engine.Device)(d))
	}
	var whyNot error
	for rank, from := range engines {
		for other, to := range engines {
			if err := reach(from, to); errors.As(err, new(cuda.Unreachable)) {
				whyNot = cmp.Or(whyNot, between(rank, other, err))
			} else if err != nil {
				return nil, fmt.Errorf("peer: %w", between(rank, other, err))
			}
		}
	}
	groups := make([]*Group, len(devices))
	for rank, member := range rendezvous.Local(len(devices), timeout) {
		groups[rank] = &Group{device: devices[rank], rank: rank, size: len(devices), timeout: timeout, member: member}
	}
	if err := connectLocal(groups, engines, whyNot); err != nil {
		return nil, fmt.Errorf("peer: %w", err)
	}
	return groups, nil
}

// connectLocal gives each rank its mailbox: in its own memory, unless there is a reason why not.
func connectLocal(groups []*Group, engines []*engine.Device, whyNot error) (err error) {
	cards, size := make([]string, len(groups)), geometry{len(groups), mostChannels}
	for rank, e := range engines {
		if cards[rank], err = e.Card(); err != nil {
			return err
		}
	}
	for _, g := range groups {
		if err := g.shareCard(cards); err != nil {
			return err
		}
		size.channels = min(size.channels, g.channelsAmong(cards))
	}
	if whyNot != nil {
		f, err := rendezvous.NewFile(len(groups) * size.overPCIe().bytes())
		if err != nil {
			return err
		}
		defer f.Close()
		for _, g := range groups {
			if err := g.useHost(f, size.overPCIe(), whyNot); err != nil {
				return err
			}
		}
		return nil
	}
	boxes, offers := make([]*view.Buffer, len(groups)), make([]*view.Buffer, len(groups))
	for rank, e := range engines {
		if boxes[rank], err = e.NewShared(size.bytes(), engines); err != nil {
			return err
		}
	}
	for _, g := range groups {
		err = cmp.Or(err, g.useMemory(localMemory{g, engines, offers}, size, boxes))
	}
	return err
}

func between(rank, other int, err error) error {
	return fmt.Errorf("between ranks %d and %d, %w", rank, other, err)
}

// localMemory serves the ranks of one process, which hold the very same Buffers.
type localMemory struct {
	*Group
	devices []*engine.Device
	offers  []*view.Buffer // of the allocation in progress, by rank
}

func (g localMemory) allocate(bytes int) (buffers []*view.Buffer, err error) {
	own, err := g.engine().NewShared(bytes, g.devices)
	g.offers[g.rank] = own
	if err = g.confirm(err); err == nil {
		buffers = slices.Clone(g.offers)
		err = g.confirm(nil)
	}
	if err != nil {
		discard(own)
		return nil, err
	}
	g.offers[g.rank] = nil // every rank has its copy
	return buffers, nil
}

func (g localMemory) release(buffers []*view.Buffer) {
	if buffers != nil {
		discard(buffers[g.rank])
	}
}

func (localMemory) forgetFreed() {}
