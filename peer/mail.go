package peer

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/gotile/gotile"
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
	m.states, err = gotile.New[int](g.device, size.channels)
	return err
}

func (m *mail) onCPU() bool { return m.device.Info().Target == "" }

func (m *mail) close() {
	for _, slots := range m.slots {
		engine.Excuse(bufferOf(slots), m.ended()) // to graphs, which the group cannot refuse itself
	}
	m.release()
	discard(bufferOf(m.states), m.srcScratch.buffer.Load(), m.dstScratch.buffer.Load())
}

// prepare loads the kernels too. Later that would have to wait for those of the ranks on the same GPU, which wait for this one's.
func (m *mail) prepare(c call) (func() error, error) {
	kernels, err := m.launchesOf(&c)
	for _, k := range kernels {
		err = cmp.Or(err, m.engine().Load(k))
	}
	return func() error {
		if err := launchAll(m.device, kernels); err != nil {
			return err
		}
		// A rank may leave once its own kernel is done, a moment before this one's is.
		const grace = time.Second
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		defer context.AfterFunc(m.member.Over(), func() { time.AfterFunc(grace, func() { cancel(m.ended()) }) })()
		return m.endIfGivenUp(m.device.SyncContext(ctx))
	}, err
}

func (m *mail) queue(q gotile.Queue, c call) error {
	kernels, err := m.launchesOf(&c)
	if err != nil {
		return err
	}
	return launchAll(q, kernels)
}

func launchAll(q gotile.Queue, kernels []tile.Kernel) (err error) {
	for i := 0; i < len(kernels) && err == nil; i++ {
		err = q.Launch(kernels[i])
	}
	return err
}
