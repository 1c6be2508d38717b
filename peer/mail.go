package peer

import (
	"cmp"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// mail is the transport between the ranks of one machine: kernels that store into each other's mailboxes.
type mail struct {
	*Group
	mailbox
	geometry
	srcScratch, dstScratch scratch
	audit                  tile.Kernel // follows each collective, unless it is nil
	release                func()
}

// useMemory makes the collectives go through the given buffer of each rank, which all of them map.
func (g *Group) useMemory(m memory, size geometry, boxes []*view.Buffer) error {
	g.memory = m
	return g.useMail(size, func(rank int) (*view.Buffer, int) { return boxes[rank], 0 }, func() { m.release(boxes) })
}

// useHost makes the collectives go through a file in the host's memory, for the given reason.
func (g *Group) useHost(f *os.File, size geometry, why error) error {
	boxes, err := g.engine().MapFile(f, g.size*size.bytes())
	if g.whyNot = why; err != nil {
		return err
	}
	return g.useMail(size, func(rank int) (*view.Buffer, int) { return boxes, rank * size.bytes() }, func() { discard(boxes) })
}

func (g *Group) useMail(size geometry, boxOf func(rank int) (b *view.Buffer, offset int), release func()) (err error) {
	m := &mail{Group: g, geometry: size, release: release}
	for rank := range g.size {
		b, offset := boxOf(rank)
		m.flags.words = append(m.flags.words, engine.ArrayOf[int](flat(b, offset, size.flagBytes(), 8)))
		slots := flat(b, offset+size.flagBytes(), size.bytes()-size.flagBytes(), 1)
		m.slots = append(m.slots, engine.ArrayOf[byte](slots).Reshape(size.slotCount(), size.slotBytes()))
	}
	g.transport = m
	if m.states, err = gotile.New[int](g.device, size.channels); err == nil && g.engine().GPU() == nil {
		m.audit = auditOf(bufferOf(m.states))
	}
	return err
}

// auditOf is for cpu and sim, which skip the kernels that are cancelled before they start. The rank's next collective would then
// meet the others' last. A Call is never skipped: this one leaves the first channel in use, if no kernel has moved it on.
func auditOf(states *view.Buffer) tile.Kernel {
	state, last := *(**atomic.Int64)(unsafe.Pointer(&states.Address)), new(atomic.Int64)
	audit := func(uintptr) error {
		if now := state.Load(); last.Swap(now) == now {
			state.Or(1)
		}
		return nil
	}
	return engine.Call{Command: &device.Call{Queue: audit}, Buffers: []*view.Buffer{states}}
}

func (m *mail) onCPU() bool { return m.device.Info().Target == "" }

// sever spares the work that waits for no rank, which on cpu and sim may go on long after the last meeting.
// On a GPU that is short, and a kernel that waits could hold up a new stream.
func (m *mail) sever() bool {
	if m.engine().GPU() != nil {
		return false
	}
	s, err := m.device.NewStream()
	if err != nil {
		return false
	}
	return cmp.Or(s.Launch(severance{m.flags.words[m.rank]}), s.Close()) == nil
}

func (m *mail) close() {
	for _, slots := range m.slots {
		engine.Excuse(bufferOf(slots), m.ended()) // to graphs, which the group cannot refuse itself
	}
	m.release()
	discard(bufferOf(m.states), m.srcScratch.buffer.Load(), m.dstScratch.buffer.Load())
}
