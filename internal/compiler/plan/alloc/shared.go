package alloc

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Shared deals out shared memory: first what the kernel needs, then stages for the
// channels, then more buffers for staged stores. Scratch may grow into what is left.
func Shared(k plan.Kernel) {
	stores, scratch := k.StagedStores(), k.ScratchWants()
	perBuffer := min(len(stores), 1) * k.Warps() * plan.ChunkBytes
	deepen(k)
	room := k.ChannelRoom() + k.StagingWants() - k.ChannelBytes(1)
	staging := perBuffer * countBuffers(stores, room/max(perBuffer, 1))
	room -= staging

	offset := abi.AlignUp(layOut(k, staging), ir.TileAlign)
	bytes := min(max(scratch, plan.ReserveBytes), k.SharedLimit(1)-offset)
	if len(k.Producers()) > 0 {
		bytes = min(bytes, scratch+max(room, 0))
	}
	k.Declare(ir.Buffer, ir.BufferAttr{Use: ir.Scratch, Bytes: bytes, Offset: offset})
}

// deepen gives each channel its stages.
func deepen(k plan.Kernel) {
	stages, room := k.StagesThatFit(), k.ChannelRoom()
	// Past a depth that hides latency, room is better spent on the next block's first tiles.
	outer := 0
	for _, op := range k.Channels() {
		if !k.InLoop(op) && k.Blocks().Persistent {
			outer += ir.Attr[ir.ChannelAttr](op).StageBytes()
		}
	}
	outer = abi.AlignUp(outer, ir.TileAlign)
	for outer > 0 && k.Hints.Stages <= 0 && stages > plan.EnoughStages && k.ChannelBytes(stages)+outer > room {
		stages--
	}
	doubles := outer > 0 && k.ChannelBytes(stages)+outer <= room
	for _, op := range k.Channels() {
		ir.Edit(op, func(c *ir.ChannelAttr) {
			if k.InLoop(op) {
				c.Stages = max(c.Stages, stages)
			} else if doubles {
				c.Stages = max(c.Stages, 2)
			}
		})
	}
}

// countBuffers gives each staged store up to a buffer a batch, and returns the most that one has.
func countBuffers(stores []*ir.Op, limit int) int {
	most := 1
	for _, op := range stores {
		staged := *ir.Attr[ir.AccessAttr](op).Staged
		batches := len(plan.Batches(op))
		for staged.Buffers = 1; staged.Buffers < batches && 2*staged.Buffers <= limit; {
			staged.Buffers *= 2
		}
		ir.Edit(op, func(a *ir.AccessAttr) { a.Staged = &staged })
		most = max(most, staged.Buffers)
	}
	return most
}

// giveMailboxes gives one to each Reduce that can use one, from an offset on, and returns the bytes that they take.
func giveMailboxes(k plan.Kernel, offset int) int {
	const most = 16 << 10
	bytes := ir.MailboxHeader // none lies at 0
	for _, op := range k.Code().Collect(ir.Reduce) {
		if !plan.Exchanges(op) || slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Kind().Size() < 4 }) {
			continue
		}
		if plan.MailboxSlots(op) > 1 && slices.Contains(op.Args[0].Type.Layout().Warp, 0) {
			continue // a warp that sends nothing could fall behind, and miss a turn
		}
		_, size := plan.ExchangedBytes(op)
		if size *= plan.MailboxSlots(op); bytes+size <= most {
			ir.Edit(op, func(a *ir.Along) { a.Mailbox = offset + bytes })
			bytes += ir.MailboxHeader + size
		}
	}
	return bytes
}

// layOut gives all but scratch its offset, the most aligned first, and returns the bytes that they take.
func layOut(k plan.Kernel, staging int) (next int) {
	take := func(bytes int) int { next += bytes; return next - bytes }
	buffer := func(use ir.Use, bytes int) {
		k.Declare(ir.Buffer, ir.BufferAttr{Use: use, Bytes: bytes, Offset: take(bytes)})
	}
	for _, op := range k.Body.Collect(ir.Buffer) {
		ir.Edit(op, func(b *ir.BufferAttr) { b.Offset = take(b.Bytes) })
	}
	for use, bytes := range [...]int{ir.ProducerScratch: k.ProducerScratch(), ir.Staging: staging} {
		if bytes > 0 {
			buffer(ir.Use(use), bytes)
		}
	}
	alignOf := func(op *ir.Op) int { return ir.Attr[ir.ChannelAttr](op).Align() }
	for _, op := range slices.SortedStableFunc(slices.Values(k.Channels()), func(x, y *ir.Op) int { return alignOf(y) - alignOf(x) }) {
		ir.Edit(op, func(c *ir.ChannelAttr) { c.Offset = take(c.Stages * c.StageBytes()) })
	}
	for _, op := range k.Channels() {
		ir.Edit(op, func(c *ir.ChannelAttr) { c.Barriers = take(16 * c.Stages) })
	}
	if k.Blocks().Tickets {
		buffer(ir.Ticket, 32)
	}
	if k.Span() > 1 {
		buffer(ir.Mailboxes, giveMailboxes(k, next))
	}
	for _, op := range k.Code().Collect(ir.Shared) {
		next = max(next, ir.SharedAlign) // no array has the address of nil
		ir.Edit(op, func(b *ir.BufferAttr) { b.Offset = take(abi.AlignUp(b.Bytes, ir.SharedAlign)) })
	}
	k.Recipe.SharedBytes = max(next, k.LeastShared())
	return next
}
