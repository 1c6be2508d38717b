package verify

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

const barrierBytes = 8

// A piece is the shared memory that an Op declares.
type piece struct {
	op                   *ir.Op
	offset, bytes, align int
}

// SharedMemory checks that buffers, stages and their barriers are aligned, apart, within the
// target's shared memory, and large enough for the tiles that pass through them.
func SharedMemory(k plan.Kernel) error {
	var previous piece
	for _, p := range pieces(k) {
		switch end := p.offset + p.bytes; {
		case p.offset < 0 || p.offset%p.align != 0:
			return broken(p.op, "offset %d is not a multiple of %d", p.offset, p.align)
		case p.offset < previous.offset+previous.bytes:
			return broken(p.op, "it overlaps %v", previous.op)
		case end > k.SharedLimit(1):
			return broken(p.op, "it ends at %d, and a CTA has %d bytes", end, k.SharedLimit(1))
		case end > k.Recipe.SharedBytes && ir.Attr[ir.BufferAttr](p.op).Use != ir.Scratch: // lowering adds what it uses of that
			return broken(p.op, "it ends at %d, and the launch asks for %d bytes", end, k.Recipe.SharedBytes)
		}
		previous = p
	}
	if k.Recipe.SharedBytes < k.LeastShared() {
		return broken(k.Consumer(), "more CTAs could share a multiprocessor than have room in its tensor memory")
	}
	scratch, staging := k.Buffer(ir.Scratch), k.Buffer(ir.Staging)
	for op := range k.Code().Code() {
		buffer, needs := scratch, 0
		if staged := ir.Attr[ir.AccessAttr](op).Staged; staged != nil {
			buffer, needs = staging, k.Warps()*max(1, staged.Buffers)*len(plan.Batches(op)[0])*staged.ChunkBytes()
		} else if op.Code == ir.Stash {
			if needs = plan.StashBytes(op.Results...); plan.BufferOf(op) != nil {
				buffer = ir.Attr[ir.BufferAttr](plan.BufferOf(op).Def)
			}
		}
		if buffer.Double {
			needs *= 2
		}
		if needs > buffer.Bytes {
			return broken(op, "it needs %d bytes, and its buffer has %d", needs, buffer.Bytes)
		}
	}
	return nil
}

// pieces lists all that is not empty, by offset.
func pieces(k plan.Kernel) (all []piece) {
	for _, op := range k.Channels() {
		c := ir.Attr[ir.ChannelAttr](op)
		all = append(all, piece{op, c.Offset, c.Stages * c.StageBytes(), c.Align()}, piece{op, c.Barriers, 2 * c.Stages * barrierBytes, barrierBytes})
	}
	for _, op := range k.Body.Collect(ir.Buffer, ir.Shared) {
		b, align := ir.Attr[ir.BufferAttr](op), ir.TileAlign
		if b.Use == ir.SharedArray || b.Use == ir.Ticket || b.Use == ir.Mailboxes {
			align = ir.SharedAlign
		}
		all = append(all, piece{op, b.Offset, b.Bytes, align})
	}
	all = slices.DeleteFunc(all, func(p piece) bool { return p.bytes == 0 })
	slices.SortStableFunc(all, func(p, q piece) int { return p.offset - q.offset })
	return all
}
