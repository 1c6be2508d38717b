package peer_test

import (
	"errors"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// pass hands a rank's row, plus 1, to the next. Blocks signal and threads wait for the rows, and the other way round for the room.
type pass struct {
	Row     tile.Array[int]
	Inboxes []tile.Array[int]
	Signals peer.Signals
	Rank    int
}

func (pass) Grid() tile.Grid { return tile.Blocks(1) }

func (k pass) Run(b tile.Block) {
	const filled, emptied, threads = 0, 1, 5
	size, row := len(k.Inboxes), k.Row.Tiled(512)
	k.Inboxes[(k.Rank+1)%size].Tiled(512).Store(row.Load(0).Add(tile.Full(1, 1)), 0)
	k.Signals.Signal((k.Rank+1)%size, filled)
	b.Threads(1, func(tile.Thread) { k.Signals.Wait(filled, 1) })
	row.Store(k.Inboxes[k.Rank].Tiled(512).Load(0), 0)
	b.Threads(threads, func(tile.Thread) { k.Signals.Signal((k.Rank+size-1)%size, emptied) })
	k.Signals.Wait(emptied, threads)
}

func newPass(g *peer.Group) pass {
	row := must(gotile.FromSlice(g.Device(), series(500, func(i int) int { return 1000*g.Rank() + i })))
	return pass{row, must(peer.Symmetric[int](g, 500)), must(peer.NewSignals(g, 2)), g.Rank()}
}

// rings sends each row twice round, and one rank further.
func rings(g *peer.Group) (err error) {
	k, dev, steps := newPass(g), g.Device(), 2*g.Size()+1
	step := must(dev.Capture(func(q gotile.Queue) error { return q.Launch(k) }))
	for range steps {
		err = errors.Join(err, step.Launch(dev))
	}
	from := (g.Rank() + g.Size() - 1) % g.Size()
	return expect("ring", errors.Join(err, g.Barrier(), step.Close()), k.Row, func(i int) int { return 1000*from + i + steps })
}

func TestSignals(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) { onEach(t, local(t, name, 3), rings) })
}

func TestASignalDoesNotCome(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, kernels := local(t, name, 2), make([]pass, 2)
		onEach(t, groups, func(g *peer.Group) error {
			kernels[g.Rank()] = newPass(g)
			return nil
		})
		kernels[0].Signals = kernels[0].Signals.Within(100 * time.Millisecond)
		// The second rank has all the signals that it needs, but one may follow the first's fault.
		check(t, refused(groups[0].Device().Run(kernels[0]), "a signal did not come"), usable(groups[0].Device()),
			groups[1].Device().Launch(kernels[1]), refused(groups[1].Barrier(), "a signal did not come"), refused(groups[0].Barrier(), "rank 1 has failed"))
	})
}

func TestBadSignals(t *testing.T) {
	onEach(t, local(t, "cpu", 2), func(g *peer.Group) error {
		_, negative := peer.NewSignals(g, -1)
		_, unequal := peer.NewSignals(g, g.Rank())
		k := newPass(g)
		k.Signals = must(peer.NewSignals(g, 0))
		few := g.Device().Run(k)
		k.Signals = peer.Signals{}
		return errors.Join(refused(negative, "-1 counters"), refused(unequal, "disagree"), refused(few, "out of range"), refused(g.Device().Run(k), "out of range"))
	})
}
