package peer

import "github.com/gotile/gotile/tile"

// A mailbox is the memory through which the ranks of a machine carry out collectives. It is cut into channels:
// block i of a launch uses channel i, and waits only for block i of the other ranks.
//
// A block stores into its slot on another rank, meets all ranks, and then loads from its own rank's slots. Meetings are
// counted on the device, so a launch may be replayed. Odd and even ones have slots and flags of their own: a rank that fills
// the next is at most one meeting ahead of a rank that still reads. Only loads and stores reach other ranks, so a mailbox
// may lie in the host's memory too. Its lists are the same in every launch, and so go to the device once.
type mailbox struct {
	flags  Signals            // a word for each slot
	slots  []tile.Array[byte] // by rank: [channel, parity and sender; bytes]
	states tile.Array[int]    // by channel, this rank's alone: twice its meetings so far, plus 1 while a block uses it
}

// A channel is one block's part of a mailbox.
type channel struct {
	mailbox
	block    tile.Block
	meetings int
	call     uint32            // a hash of what the rank has been asked for
	arrivals tile.Array[int32] // at the last meeting
}

func (m mailbox) open(b tile.Block, call uint32) channel {
	state := tile.AtomicOr(m.states.Ptr(b.ID(0)), 1, tile.Relaxed)
	if state&1 != 0 {
		m.flags.giveUp(interrupted)
	}
	return channel{m, b, state >> 1, call, tile.Shared[int32](b, 1)}
}

// close is left out by a block that gives up or is cancelled, whose channel is then of no more use.
func (c *channel) close() {
	tile.AtomicStore(c.states.Ptr(c.block.ID(0)), c.meetings<<1, tile.Relaxed)
}

// place is where, on any rank, a sender's slot and flag for a meeting are.
func (c *channel) place(meeting, sender int) int {
	return (c.block.ID(0)*2+meeting&1)*len(c.slots) + sender
}

// outgoing is for what another rank is to find after the next meeting.
func (c *channel) outgoing(receiver int) tile.Array[byte] {
	return c.slots[receiver].Index(0, c.place(c.meetings+1, c.flags.rank))
}

// incoming has what another rank has sent before the last meeting.
func (c *channel) incoming(sender int) tile.Array[byte] {
	return c.slots[c.flags.rank].Index(0, c.place(c.meetings, sender))
}

// meet tells every rank that this block has come, and reports whether theirs all have. The block's accesses are ordered
// before the flags' release by a barrier, and after their acquire by another. The thread of a fault is the rank that it is about.
func (c *channel) meet() bool {
	c.meetings++
	s, size, flag := c.flags, len(c.slots), c.meetings<<32|int(c.call)
	c.arrivals.Set(0, 0)
	c.block.Threads(size, func(t tile.Thread) {
		tile.AtomicStore(s.word(t.ID(), c.place(c.meetings, s.rank)), flag, tile.System)
	})
	c.block.Threads(size, func(t tile.Thread) {
		theirs, found := s.word(s.rank, c.place(c.meetings, t.ID())), 0
		s.until(late, func() bool {
			found = tile.AtomicLoad(theirs, tile.System)
			return found>>32 == flag>>32
		})
		if found != flag {
			s.giveUp(mismatched)
		}
		tile.AtomicAdd(c.arrivals.Ptr(0), 1, tile.Relaxed) // the block goes on after a thread that faults or is cancelled
	})
	return int(c.arrivals.At(0)) == size
}
