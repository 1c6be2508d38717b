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
)

// wire stands in for NCCL between cpu devices. Like NCCL's, its calls return at once and go on in the background.
type wire struct {
	device   *gotile.Device
	rank     int
	mail     [][]chan []byte // by sender and receiver
	cut      *atomic.Bool    // by any rank's end
	arrivals [][]byte        // where the call in progress puts each rank's data
	next     int
}

func memory(address uint64, bytes int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), bytes)
}

func (w *wire) start(to, from uint64, bytes, step int) error {
	err := w.device.Sync()
	for rank, box := range w.mail[w.rank] {
		box <- slices.Clone(memory(from+uint64(rank*step), bytes))
	}
	w.arrivals, w.next = slices.Collect(slices.Chunk(memory(to, len(w.mail)*bytes), bytes)), 0
	return err
}

func (w *wire) AllGather(to, from uint64, bytes int) error { return w.start(to, from, bytes, 0) }
func (w *wire) AllToAll(to, from uint64, bytes int) error  { return w.start(to, from, bytes, bytes) }
func (w *wire) Abort()                                     { w.cut.Store(true) }
func (w *wire) Close()                                     { w.cut.Store(true) }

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
func wired(t *testing.T, size int) []*peer.Group {
	groups, cut := local(t, "cpu", size), new(atomic.Bool)
	mail := series(size, func(int) []chan []byte { return series(size, func(int) chan []byte { return make(chan []byte, 2) }) })
	onEach(t, groups, func(g *peer.Group) error {
		return g.LinkBy(&wire{device: g.Device(), rank: g.Rank(), mail: mail, cut: cut})
	})
	return groups
}

func TestRanksAgreeThroughTheLink(t *testing.T) {
	onEach(t, wired(t, 3), func(g *peer.Group) error {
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

func TestTheLinkGivesUp(t *testing.T) {
	groups := wired(t, 3)
	groups[0].SetTimeout(50 * time.Millisecond)
	late := errors.Join(refused(groups[0].Barrier(), "did not arrive within 50ms"), refused(groups[0].Barrier(), "did not arrive"),
		refused(groups[1].Barrier(), "has died, left", "connection closed"))

	groups = wired(t, 2)
	time.AfterFunc(10*time.Millisecond, func() { groups[0].Close() })
	if err := errors.Join(late, refused(groups[0].Barrier(), "closed")); err != nil {
		t.Error(err)
	}
}
