package peer

import (
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
)

// network is all that joins ranks on several machines. It is the group's
// member as well as its transport, so agreement travels the same way as arrays.
type network struct {
	*Group
	*link
	watch                  watch
	words                  *[watchWords]atomic.Int64 // of the watch
	srcScratch, dstScratch scratch
}

// header and firstSlot are the bytes of a message's length, and of its room in the first round.
const header, firstSlot = 4, 256

// linkBy makes NCCL the way to the other ranks. It returns when all of them have started their communicators.
func (g *Group) linkBy(start func() (communicator, error)) error {
	pinned, data, err := g.engine().Pin(reflect.TypeFor[int](), watchWords)
	if err != nil {
		return err
	}
	calls, err := gotile.New[uint32](g.device, g.size, firstSlot/4)
	if err != nil {
		return err
	}
	n := &network{Group: g, watch: watch{engine.ArrayOf[int](flat(pinned, 0, pinned.Bytes, 8)), calls, g.rank}, words: (*[watchWords]atomic.Int64)(data)}
	n.link = newLink(start, func() { n.words[verdict].CompareAndSwap(0, severed) })
	g.member, g.transport = n, n
	g.memory, g.whyNot = nil, errors.New("they are on several machines")
	go n.keepWatch()
	return n.link.check(g.timeout)
}

// keepWatch ends the group if a queued collective fails or lasts too long.
func (n *network) keepWatch() {
	ticks := time.NewTicker(50 * time.Millisecond)
	defer ticks.Stop()
	for last, since := int64(0), time.Now(); n.over.Err() == nil; <-ticks.C {
		switch now := n.words[progress].Load(); {
		case n.words[verdict].Load() == mismatched:
			n.end(errors.New(strings.TrimPrefix(mismatchedText, "peer: ")))
		case now != last || now&1 == 0:
			last, since = now, time.Now()
		case time.Since(since) > n.timeout:
			n.giveUp(n.timeout)
		default:
			n.link.check(n.timeout)
		}
	}
	engine.Excuse(bufferOf(n.watch.words), n.ended()) // to graphs, which the group cannot refuse itself
	discard(bufferOf(n.watch.words))
}

func (*network) sever() bool { return false }
func (*network) close()      {}

// Exchange gathers parts of any lengths. NCCL needs the same size from every rank, whatever
// call each believes it is in, so they start with a fixed one, and go again if a part did not fit.
func (n *network) Exchange(part []byte) ([][]byte, error) {
	message := append(binary.LittleEndian.AppendUint32(nil, uint32(len(part))), part...)
	for slot := firstSlot; ; {
		padded := make([]byte, slot)
		copy(padded, message)
		all, err := n.gatherBytes(padded)
		if err != nil {
			return nil, n.abandon(err)
		}
		var parts [][]byte
		needed := slot
		for each := range slices.Chunk(all, slot) {
			end := header + int(binary.LittleEndian.Uint32(each))
			parts, needed = append(parts, each[header:min(end, slot)]), max(needed, end)
		}
		if needed == slot {
			return parts, nil
		}
		slot = needed
	}
}

func (n *network) gatherBytes(own []byte) ([]byte, error) {
	if err := n.ended(); err != nil {
		return nil, err
	}
	all, err := gotile.Empty[byte](n.device, n.size, len(own))
	if err != nil {
		return nil, err
	}
	defer gotile.Free(all)
	if err := gotile.Write(all.Index(0, n.rank), own); err != nil {
		return nil, err
	}
	takeBack, err := n.engine().Lend(bufferOf(all))
	if err != nil {
		return nil, err
	} else if err := n.device.Sync(); err != nil {
		takeBack()
		return nil, err
	}
	to := operandOf(all).address()
	gather := func(c communicator) error { return c.AllGather(to, to+uint64(n.rank*len(own)), len(own)) }
	if err := n.do(n.timeout, request{call: gather, release: takeBack}); err != nil {
		return nil, err
	}
	return gotile.ToSlice(all)
}
