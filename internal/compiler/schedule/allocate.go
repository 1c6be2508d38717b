package schedule

import (
	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

// Allocation is the map of shared memory: rings, staging, barriers, Shared arrays and scratch.
type Allocation struct {
	Staging, StagingPerWarp int
	Arrays                  map[*ir.Op]int
	// Ticket is where a CTA passes its next turn around: a full barrier, an empty one, and a word.
	Ticket int
	// Mailboxes is where the CTAs of a span send each other small tiles: barriers, then boxes.
	Mailboxes int
	// Scratch is where tiles pass between threads. Only the part that is used counts
	// towards the Recipe, and a tile larger than ScratchBytes passes in rounds.
	Scratch, ScratchBytes int
}

// A span has MailboxCount mailboxes, each used once.
const MailboxCount, MailboxBytes = 4, 1024

const (
	tileAlign    = 1024     // the period of the widest swizzle
	reserveBytes = 32 << 10 // kept from the rings, for scratch and staging
	movingBytes  = 16 << 10 // scratch that is enough to move tiles at speed
	enoughStages = 3
	maxRings     = 7
	maxStages    = 8 // so that all barriers fit in the first tileAlign bytes
)

// sharedLimit is what a CTA may have if ctas of them share a multiprocessor.
func (p *Plan) sharedLimit(ctas int) int {
	total := 100 << 10 // of the smallest GPUs that sm_80 serves
	if p.Hopper {
		total = 228 << 10
	}
	return total/ctas&^(tileAlign-1) - 1024 // the driver keeps 1 KiB of each CTA's
}

// sharedRoom is what the barriers and the Shared arrays leave of that.
func (p *Plan) sharedRoom(ctas int) int {
	arrays := 0
	for _, op := range p.collect(ir.Shared) {
		arrays += abi.AlignUp(op.Attr.(int), ir.SharedAlign)
	}
	return p.sharedLimit(ctas) - tileAlign - abi.AlignUp(arrays, tileAlign)
}

// ringBytes is the size of all rings if those in loops have the given depth.
func (p *Plan) ringBytes(stages int) (bytes int) {
	for _, r := range p.Rings {
		if bytes += r.Bytes(); r.InLoop {
			bytes += (stages - 1) * r.Bytes()
		}
	}
	return bytes
}

func (p *Plan) leastStages() int {
	if p.rotated {
		return 2
	}
	return 1
}

// scratchNeeds returns the scratch that the kernel must have.
func (p *Plan) scratchNeeds() int {
	bytes := tileAlign
	for _, product := range p.Products {
		bytes = max(bytes, product.ScratchBytes())
	}
	return bytes
}

func (p *Plan) stagingFits() bool {
	return p.ringBytes(p.leastStages())+max(p.scratchNeeds(), movingBytes)+p.Warps*chunkBytes <= p.sharedRoom(1)
}

// movesTiles reports whether tiles pass between threads other than by shuffles.
func (p *Plan) movesTiles() bool {
	for op := range blockOps(p.Body) {
		if _, ok := scheduled[Relayout](op); ok && SlotOf(op.Args[0]) == nil && !p.Layouts[op.Args[0]].SameThreads(p.Layouts[op.Result()]) {
			return true
		}
		if along, ok := op.Attr.(ir.Along); ok && Shape(op.Args[0]).Axis(along.Axis).Mask()&p.Layouts[op.Args[0]].Warp.Mask() != 0 {
			return true
		}
	}
	return false
}

// allocateShared deals out shared memory: first what the kernel needs, then depth for
// the rings, then more buffers for staged stores. Scratch may grow into what is left.
func allocateShared(p *Plan) {
	scratch := p.scratchNeeds()
	if p.movesTiles() {
		scratch = max(scratch, movingBytes)
	}
	// Occupancy is a wish: it limits only what can shrink.
	room := p.sharedRoom(max(1, p.Recipe.Occupancy)) - scratch
	room -= p.deepenRings(room - p.stagingBytes(1))
	buffers := p.countBuffers(room)
	room -= p.stagingBytes(buffers)

	a := p.layOutShared(buffers)
	a.ScratchBytes = min(max(scratch, reserveBytes), p.sharedLimit(1)-a.Scratch)
	if p.Producer != nil {
		a.ScratchBytes = max(scratch, min(a.ScratchBytes, scratch+room))
	}
	p.Shared = a
}

// deepenRings gives each ring its stages, and returns the bytes that they take.
func (p *Plan) deepenRings(room int) int {
	stages, wanted := p.leastStages(), maxStages
	if hint := p.Signature.Hints.Stages; hint > 0 {
		wanted = min(hint, maxStages)
	}
	for stages < wanted && p.ringBytes(stages+1) <= room {
		stages++
	}
	// Past a depth that hides latency, room is better spent on the next block's first tiles.
	outer := 0
	for _, r := range p.Rings {
		if !r.InLoop && p.Recipe.Persistent {
			outer += r.Bytes()
		}
	}
	for outer > 0 && stages > enoughStages && p.ringBytes(stages)+outer > room {
		stages--
	}
	bytes, outerStages := p.ringBytes(stages), 1
	if outer > 0 && bytes+outer <= room {
		bytes, outerStages = bytes+outer, 2
	}
	for _, r := range p.Rings {
		if r.Stages = outerStages; r.InLoop {
			r.Stages = stages
		}
	}
	return bytes
}

// stagingBytes is what staged stores take if each warp has so many buffers.
func (p *Plan) stagingBytes(buffers int) int {
	if len(p.Staged) == 0 {
		return 0
	}
	return buffers * p.Warps * chunkBytes
}

// countBuffers gives each staged store up to a buffer a chunk, and returns the most that one has.
func (p *Plan) countBuffers(room int) int {
	most := 1
	for op, staged := range p.Staged {
		chunks := p.Layouts[op.Args[0]].Register.Without(staged.Chunk.Mask()).Size()
		for staged.Buffers = 1; staged.Buffers < chunks && p.stagingBytes(2*staged.Buffers) <= room; {
			staged.Buffers *= 2
		}
		most = max(most, staged.Buffers)
	}
	return most
}

// layOutShared gives everything its offset, the most aligned first.
func (p *Plan) layOutShared(buffers int) Allocation {
	next := 0
	take := func(bytes int) int { next += bytes; return next - bytes }
	for _, r := range p.Rings {
		r.Offset = take(r.Stages * r.Bytes())
	}
	a := Allocation{Staging: take(p.stagingBytes(buffers)), StagingPerWarp: buffers * chunkBytes, Arrays: map[*ir.Op]int{}}
	for _, r := range p.Rings {
		r.Barriers = take(16 * r.Stages)
	}
	if p.Recipe.Tickets {
		a.Ticket = take(32)
	}
	if p.Span > 1 {
		a.Mailboxes = take((1 + MailboxCount) * MailboxBytes)
	}
	for _, op := range p.collect(ir.Shared) {
		next = max(next, ir.SharedAlign) // no array has the address of nil
		a.Arrays[op] = take(abi.AlignUp(op.Attr.(int), ir.SharedAlign))
	}
	p.Recipe.SharedBytes, a.Scratch = next, abi.AlignUp(next, tileAlign)
	return a
}
