package peer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// wire stands in for NCCL between cpu devices. Like NCCL's, its calls return at once
// and go on in the background, unless it is blocking, as under NCCL_COMM_BLOCKING=1.
type wire struct {
	rank     int
	blocking bool
	inCall   atomic.Bool
	mail     [][]chan []byte // by sender and receiver
	cut      *atomic.Bool    // by any rank's end
	arrivals [][]byte        // where the call in progress puts each rank's data
	next     int
}

func memory(address uint64, bytes int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), bytes)
}

// start sends each rank its part, and has each rank's put where arrival says.
func (w *wire) start(from uint64, bytes, step int, arrival func(rank int) []byte) error {
	w.inCall.Store(true)
	defer w.inCall.Store(false)
	for rank, box := range w.mail[w.rank] {
		box <- slices.Clone(memory(from+uint64(rank*step), bytes))
	}
	w.arrivals, w.next = series(len(w.mail), arrival), 0
	for w.blocking {
		if busy, err := w.Busy(); !busy {
			return err
		}
		time.Sleep(100 * time.Microsecond)
	}
	return nil
}

func parts(to uint64, bytes int) func(int) []byte {
	return func(rank int) []byte { return memory(to+uint64(rank*bytes), bytes) }
}

func (w *wire) AllGather(to, from uint64, bytes int) error {
	return w.start(from, bytes, 0, parts(to, bytes))
}
func (w *wire) AllToAll(to, from uint64, bytes int) error {
	return w.start(from, bytes, bytes, parts(to, bytes))
}

func (w *wire) Fork(uintptr) error { return nil }
func (w *wire) Join(uintptr) error { return nil }
func (w *wire) Wait() error        { return nil }
func (w *wire) Close()             { w.Abort() }

func (w *wire) Abort() {
	if w.cut.Store(true); w.inCall.Load() {
		panic("NCCL would free what the call still uses")
	}
}

func (w *wire) Broadcast(to, from uint64, bytes, root int) error {
	return w.start(from, bytes, 0, func(rank int) []byte {
		if rank != root {
			return make([]byte, bytes)
		}
		return memory(to, bytes)
	})
}

func (w *wire) AllReduce(to, from uint64, count int, t cuda.SumType) error {
	return errors.New("the wire cannot add")
}

func (w *wire) Busy() (bool, error) {
	for ; w.next < len(w.arrivals); w.next++ {
		cut := w.cut.Load()
		select {
		case data := <-w.mail[w.next][w.rank]:
			if to := w.arrivals[w.next]; copy(to, data) != max(len(to), len(data)) {
				return false, fmt.Errorf("%d bytes came for %d", len(data), len(to))
			}
		default:
			if cut {
				return false, errors.New("connection closed")
			}
			return true, nil
		}
	}
	return false, nil
}

// wired returns ranks that have nothing but a wire between them.
func wired(t *testing.T, size int, blocking bool) []*peer.Group {
	groups, cut := local(t, "cpu", size), new(atomic.Bool)
	mail := series(size, func(int) []chan []byte { return series(size, func(int) chan []byte { return make(chan []byte, 2) }) })
	onEach(t, groups, func(g *peer.Group) error {
		return g.LinkBy(func() (peer.Communicator, error) {
			return &wire{rank: g.Rank(), blocking: blocking, mail: mail, cut: cut}, nil
		})
	})
	return groups
}

func TestRanksAgreeThroughTheLink(t *testing.T) {
	onEach(t, wired(t, 3, false), func(g *peer.Group) error {
		_, apart := peer.Symmetric[int](g, 1)
		var long error
		if g.Rank() == 1 { // its message takes a second round
			_, long = peer.Symmetric[int](g, slices.Repeat([]int{1 << 40}, 40)...)
		} else if long = g.Barrier(); !strings.HasPrefix(fmt.Sprint(long), "peer: Barrier: on rank 1: ") {
			return fmt.Errorf("got %v", long)
		}
		a := must(gotile.FromSlice(g.Device(), series(3, func(i int) int { return 10*g.Rank() + i })))
		return errors.Join(refused(apart, "several machines"), refused(long, "40"), mistakes(g), sums[int16](g, 50),
			expect("AllToAll", peer.AllToAll(g, a, a), a, func(i int) int { return 10*i + g.Rank() }))
	})
}

func TestQueuedCallsCrossTheLink(t *testing.T) {
	onEach(t, wired(t, 3, false), func(g *peer.Group) error { return drawn[int16](g, 1, 30, 300, blocking, queued, replayed) })
}

// disagrees has the ranks queue sums of one size and two types.
func disagrees(g *peer.Group) error {
	dev, a := g.Device(), must(gotile.New[int16](g.Device(), 64))
	if g.Rank() == 0 {
		peer.AllReduceAsync(dev, g, tile.Reinterpret[uint16](a))
	} else {
		peer.AllReduceAsync(dev, g, a)
	}
	err := dev.Sync() // a rank that is behind may only see the others leave
	if refused(err, "the ranks disagree") != nil {
		return refused(err, "the group has ended")
	}
	return usable(dev)
}

// isStoodUp replays a step that the last rank leaves out.
func isStoodUp(g *peer.Group) error {
	dev, a := g.Device(), must(gotile.New[int16](g.Device(), 64))
	step := must(dev.Capture(func(q gotile.Queue) error { return peer.AllReduceAsync(q, g, a) }))
	defer step.Close()
	if err := errors.Join(step.Launch(dev), dev.Sync()); err != nil || isLast(g) {
		time.Sleep(time.Second)
		return err
	}
	g.SetTimeout(200 * time.Millisecond)
	return errors.Join(step.Launch(dev), refused(dev.Sync(), "the group has ended"), usable(dev), refused(g.Barrier(), "did not arrive within 200ms"))
}

func isLast(g *peer.Group) bool { return g.Rank() == g.Size()-1 }

func TestQueuedCallsOverTheLinkFault(t *testing.T) {
	onEach(t, wired(t, 2, false), disagrees)
	onEach(t, wired(t, 2, false), isStoodUp)
}

func TestTheLinkGivesUp(t *testing.T) {
	groups := wired(t, 3, false)
	groups[0].SetTimeout(50 * time.Millisecond)
	late := errors.Join(refused(groups[0].Barrier(), "did not arrive within 50ms"), refused(groups[0].Barrier(), "did not arrive"),
		refused(groups[1].Barrier(), "has died, left", "connection closed"))

	groups = wired(t, 2, false)
	time.AfterFunc(10*time.Millisecond, func() { groups[0].Close() })
	if err := errors.Join(late, refused(groups[0].Barrier(), "closed")); err != nil {
		t.Error(err)
	}
}

func TestABlockingLinkWorks(t *testing.T) {
	onEach(t, wired(t, 3, true), func(g *peer.Group) error { return errors.Join(mistakes(g), sums[int16](g, 50)) })
}

func TestABlockingLinkGivesUp(t *testing.T) {
	peer.SetPatience(t, 50*time.Millisecond)
	groups := wired(t, 2, true)
	first, dev := groups[0], groups[0].Device()
	first.SetTimeout(50 * time.Millisecond)
	idle := func() bool { return dev.Stats().BytesInUse <= 2*256 } // the group keeps a slot for each rank
	eventually(t, "the mailbox that the wire replaces is collected", idle)
	if err := errors.Join(refused(first.Barrier(), "did not arrive within 50ms"), first.Close(), dev.Sync()); err != nil {
		t.Error(err)
	}
	// The call is still in NCCL, which writes to its arrays when the late rank comes.
	if idle() {
		t.Error("the arrays of a call in progress were freed")
	}
	groups[1].Barrier()
	eventually(t, "the arrays are freed", idle)
}

func TestAStartThatBlocksIsGivenUp(t *testing.T) {
	peer.SetPatience(t, 50*time.Millisecond)
	g, arrive, w := local(t, "cpu", 1)[0], make(chan bool), &wire{cut: new(atomic.Bool)}
	g.SetTimeout(50 * time.Millisecond)
	err := g.LinkBy(func() (peer.Communicator, error) { <-arrive; return w, nil })
	if err := refused(err, "did not arrive within 50ms"); err != nil {
		t.Error(err)
	}
	close(arrive)
	eventually(t, "the communicator is ended", w.cut.Load)
}
