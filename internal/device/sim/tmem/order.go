package tmem

import (
	"slices"

	"github.com/gotile/gotile/internal/device/sim/race"
)

// Op is a kind of instruction. All but Free are asynchronous.
type Op uint8

const (
	Load    Op = iota // ended by tcgen05.wait::ld
	Store             // ended by tcgen05.wait::st
	Product           // ended by a commit's mbarrier
	Copy              // likewise
	Free
)

// Mode says what an access does to a cell.
type Mode uint8

const (
	Read Mode = 1 << iota
	Write
)

// Warp is what a warp has issued, and what its next instructions come after.
//
// It numbers its instructions. Each way to end them is an engine of package race, so barriers carry
// the news as they do that of any access. So is the fence that hands them to other threads.
type Warp struct {
	order                         *race.Warp
	loads, stores, commits, fence race.Agent
	issued                        uint32
	fenced                        race.Clock // what it knew at its last fence::after_thread_sync
}

// NewWarp asks for its engines by their names.
func NewWarp(order *race.Warp, engine func(name string) race.Agent) *Warp {
	return &Warp{
		order: order, loads: engine("tcgen05.ld"), stores: engine("tcgen05.st"),
		commits: engine("tcgen05.mma or tcgen05.cp"), fence: engine("tcgen05.fence"),
	}
}

func (w *Warp) soFar(op Op, lanes uint32) race.Event {
	return race.Event{Lanes: lanes, Time: w.issued, Agent: [...]race.Agent{w.loads, w.stores, w.commits, w.commits, w.fence}[op]}
}

// Wait ends the warp's loads or its stores.
func (w *Warp) Wait(op Op) { w.order.Observe(race.AllLanes, w.soFar(op, race.AllLanes)) }

// Commit returns the end of the products and copies that lanes have issued.
func (w *Warp) Commit(lanes uint32) race.Event { return w.soFar(Product, lanes) }

// FenceBefore is tcgen05.fence::before_thread_sync.
func (w *Warp) FenceBefore(lanes uint32) {
	w.order.Observe(lanes, race.Event{Lanes: lanes, Time: w.issued, Agent: w.fence})
}

// FenceAfter is tcgen05.fence::after_thread_sync.
func (w *Warp) FenceAfter(lanes uint32) { w.order.Release(lanes, &w.fenced) }

// Access is one instruction's use of tensor memory.
type Access struct {
	Op    Op
	Site  int32      // the caller's name for the instruction
	Event race.Event // that is over when it is
	Sums  Sums       // of a product

	warp    *Warp
	settled *Access // the last that it was found to come after, which neighbouring cells mostly share
}

// Sums is what two products must share to run in order.
type Sums struct {
	Kind string
	At   Address
	M, N int
}

// Issue starts an instruction.
func (w *Warp) Issue(op Op, lanes uint32, site int32) *Access {
	w.issued++
	return &Access{Op: op, Site: site, Event: w.soFar(op, lanes), warp: w}
}

// Hazard is what is wrong with an access.
type Hazard uint8

const (
	none          Hazard = iota
	Unallocated          // the cell is in no allocation
	Unwritten            // no write came before it
	Unfinished           // nothing shows that an earlier access is over
	NoFenceBefore        // the earlier access's thread has not fenced it before synchronizing
	NoFenceAfter         // this thread has not fenced since synchronizing
)

// Conflict is a hazard, with the earlier access if there is one.
type Conflict struct {
	Hazard  Hazard
	At      Address
	Earlier *Access
}

// history is the accesses to 16 lanes of a column that still matter.
type history struct {
	write *Access
	reads []*Access // since then: the last of each engine
}

func (h *history) touch(a *Access, mode Mode) *Conflict {
	if mode&Read != 0 && h.write == nil {
		return &Conflict{Hazard: Unwritten}
	}
	if mode == Read {
		h.reads = append(slices.DeleteFunc(h.reads, func(r *Access) bool { return r.Event.Agent == a.Event.Agent }), a)
		return a.follow(h.write, Write)
	}
	earlier := *h
	h.write, h.reads = a, h.reads[:0]
	if len(earlier.reads) == 0 {
		return a.follow(earlier.write, Write)
	}
	for _, read := range earlier.reads { // each of which came after the write
		if c := a.follow(read, Read); c != nil {
			return c
		}
	}
	return nil
}

// follow checks that a comes after an earlier access, if there is one.
func (a *Access) follow(earlier *Access, did Mode) *Conflict {
	if earlier == nil || earlier == a.settled {
		return nil
	}
	if hazard := a.hazard(earlier, did); hazard != none {
		return &Conflict{Hazard: hazard, Earlier: earlier}
	}
	if did == Write {
		a.settled = earlier
	}
	return nil
}

// pipelined reports whether the hardware runs a after an instruction that was issued earlier, with no wait.
// PTX does not list a copy over scales that a product still reads, but Triton's loops count on it.
func (a *Access) pipelined(earlier *Access, did Mode) bool {
	switch [2]Op{earlier.Op, a.Op} {
	case [2]Op{Product, Product}:
		return earlier.Sums == a.Sums
	case [2]Op{Copy, Product}:
		return true
	case [2]Op{Product, Copy}:
		return did == Read
	}
	return false
}

func (a *Access) hazard(earlier *Access, did Mode) Hazard {
	w, lanes := a.warp, a.Event.Lanes
	own := earlier.warp == w && earlier.Event.Lanes&lanes != 0
	pipelined, end := a.pipelined(earlier, did), earlier.Event
	handed := race.Event{Lanes: end.Lanes, Time: end.Time, Agent: earlier.warp.fence}
	switch over, committed := w.order.Knows(lanes, end), end.Agent == earlier.warp.commits; {
	case own && pipelined, over && (a.Op == Free || own && !committed):
		return none
	case !over && !pipelined:
		return Unfinished
	case over && committed: // a commit is also a fence
		handed = end
	case !w.order.Knows(lanes, handed):
		return NoFenceBefore
	}
	if !w.fenced.HasSome(handed) || !pipelined && !w.fenced.HasSome(end) {
		return NoFenceAfter
	}
	return none
}
