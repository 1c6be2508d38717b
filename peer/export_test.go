package peer

import (
	"slices"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/tile"
)

// SetTimeout lets a test wait long for its ranks to start, and briefly for one that it stops.
func (g *Group) SetTimeout(timeout time.Duration) { g.timeout = timeout }

// SetPatience shortens the wait for a communicator that does not end.
func SetPatience(t *testing.T, d time.Duration) {
	old := patience
	patience = d
	t.Cleanup(func() { patience = old })
}

// Communicator is what a test provides in place of NCCL.
type Communicator = communicator

// LinkBy treats g as a rank among several machines.
func (g *Group) LinkBy(start func() (Communicator, error)) error { return g.linkBy(start) }

// LocalWith is Local where the driver says why the first device cannot reach the last.
func LocalWith(why error, devices ...*gotile.Device) ([]*Group, error) {
	return local(devices, func(from, to *engine.Device) error {
		if (*gotile.Device)(from) == devices[0] && (*gotile.Device)(to) == devices[len(devices)-1] {
			return why
		}
		return from.Reach(to)
	})
}

// Exporter is what a test provides in place of the driver's sharing between processes.
type Exporter = exporter

// JoinWith is Join with such a stand-in.
func JoinWith(d *gotile.Device, e Exporter) (*Group, error) { return join(d, e) }

// SetChannels gives the groups on cpu and sim several, as GPUs have.
func SetChannels(t *testing.T, n int) {
	old := hostChannels
	hostChannels = n
	t.Cleanup(func() { hostChannels = old })
}

// Grace is how long a call that blocks goes on waiting for other ranks, once the group is over.
const Grace = grace

// Stall has the queue of a rank on cpu or sim call before and after around each collective.
func (g *Group) Stall(before, after func()) { g.transport = stalled{g.transport, before, after} }

type stalled struct {
	transport
	before, after func()
}

func (s stalled) launchesOf(c *call) ([]tile.Kernel, error) {
	step := func(f func()) []tile.Kernel {
		return []tile.Kernel{engine.Call{Command: &device.Call{Queue: func(uintptr) error { f(); return nil }}}}
	}
	kernels, err := s.transport.launchesOf(c)
	return slices.Concat(step(s.before), kernels, step(s.after)), err
}

// CheckQueues is what Local asks of the ranks on one GPU.
var CheckQueues = checkQueues
