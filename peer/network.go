package peer

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// network is all that joins ranks on several machines. It is the group's
// member as well as its transport, so agreement travels the same way as arrays.
type network struct {
	*Group
	*link
}

// linkBy makes NCCL the way to the other ranks. It returns when all of them have started their communicators.
func (g *Group) linkBy(start func() (communicator, error)) error {
	n := network{g, newLink(start)}
	g.member, g.transport = n, n
	g.memory, g.whyNot = nil, errors.New("they are on several machines")
	return n.do(g.timeout, func(communicator) error { return nil }, func() {})
}

// gather gives all of out to each rank, and scatter gives each its own part. Both fill in with one part from each.
func (n network) gather(in, out tile.Array[byte]) error {
	return n.carry(in, out, func(c communicator, to, from uint64) error { return c.AllGather(to, from, out.Len()) })
}

func (n network) scatter(in, out tile.Array[byte]) error {
	return n.carry(in, out, func(c communicator, to, from uint64) error { return c.AllToAll(to, from, out.Len()/n.size) })
}

func (network) close() {}

// carry makes one call of NCCL, after the device's queued work.
func (n network) carry(in, out tile.Array[byte], call func(c communicator, to, from uint64) error) error {
	takeBack, err := n.engine().Lend(bufferOf(in), bufferOf(out))
	if err != nil {
		return err
	} else if err := n.device.Sync(); err != nil {
		takeBack()
		return err
	}
	return n.do(n.timeout, func(c communicator) error { return call(c, operandOf(in).address(), operandOf(out).address()) }, takeBack)
}

// Exchange gathers parts of any lengths. NCCL needs the same size from every rank, whatever
// call each believes it is in, so they start with a fixed one, and go again if a part did not fit.
func (n network) Exchange(part []byte) ([][]byte, error) {
	const header, firstSlot = 4, 256 // bytes of a part's length, and of its room in the first round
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

func (n network) gatherBytes(own []byte) (all []byte, err error) {
	if err := n.ended(); err != nil {
		return nil, err
	}
	err = n.withScratch(n.size*len(own), len(own), func(in, out tile.Array[byte]) error {
		if err := gotile.Write(out, own); err != nil {
			return err
		} else if err := n.gather(in, out); err != nil {
			return err
		}
		all, err = gotile.ToSlice(in)
		return err
	})
	return all, err
}
