package sim

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/device/sim/tmem"
)

const (
	warpSize = 32
	allLanes = race.AllLanes

	// poison stands for an undefined value.
	poison = 0xdeadbeefdeadbeef
)

// first returns the lowest of a set of lanes. The remainder spares its users a bounds check.
func first(lanes uint32) int { return int(uint(bits.TrailingZeros32(lanes)) % warpSize) }

func eachLane(lanes uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; lanes != 0 && yield(first(lanes)); lanes &= lanes - 1 {
		}
	}
}

// warp is 32 threads. Its lanes may be at different instructions; those that
// are furthest back run first, which brings them together again.
type warp struct {
	cta   *cta
	index int
	order race.Warp // which accesses its lanes know to be over

	registers  []alu.Vec
	predicates []uint32
	local      []region // by lane
	scratch    alu.Vec
	operands   []operandState

	pc    int32  // of the instruction at hand
	paths []path // in order of pc
	warpState
}

// path is the lanes that are at one instruction.
type path struct {
	pc    int32
	lanes uint32
}

// warpState starts as zero in each CTA, but for the first two fields.
type warpState struct {
	live         uint32 // lanes that have not exited
	maxRegisters int

	blocked uint32 // lanes that need not try again before the cluster's next event
	resting uint32 // lanes that spin, and let the others go first
	events  int    // the cluster's count when blocked was last cleared
	asleep  bool   // the warp has arrived where others must, and the last will wake it
	sleptAt int32
	polled  bool // it has looked at something that others change
	polls   int  // how many loop trips have done so

	meeting
	clusterArrived     uint32 // lanes that have arrived at a barrier.cluster which is not yet open
	clusterOwed        uint32 // lanes that have arrived at one, and have yet to wait for it
	copies, bulkCopies copyQueue
	bulkWrites         race.Agent   // the writing side of bulkCopies
	lastBulkCopy       map[int]mark // by lane
	productGroups      productGroups
	tensor             *tmem.Warp // nil until it is needed
	awaitsPeer         bool       // at a tcgen05 instruction that both CTAs of a pair run
}

func newWarp(t *cta, index int) *warp {
	p := t.launch.program
	w := &warp{
		cta: t, index: index, registers: make([]alu.Vec, p.slots), predicates: make([]uint32, p.predicates),
		local: make([]region, warpSize), operands: make([]operandState, p.operands),
	}
	for lane := range w.local {
		w.local[lane] = region{bytes: make([]byte, p.localBytes), space: localSpace}
	}
	return w
}

func (w *warp) thread(lane int) int { return w.index*warpSize + lane }

func (w *warp) start() {
	p := w.cta.launch.program
	live := allLanes >> max(w.thread(warpSize)-p.threads, 0)
	w.warpState = warpState{live: live, maxRegisters: p.entryRegisters}
	w.order.Reset(w.cta.cluster.newAgent(w, ""), live)
	clear(w.predicates)
	clear(w.operands)
	for _, local := range w.local {
		copy(local.bytes, p.blankLocal)
	}
	for _, v := range p.inputs {
		for lane := range warpSize {
			w.at(v)[lane] = poison
			if v.initial != nil {
				w.at(v)[lane] = uint64(v.initial(w, lane))
			}
		}
	}
	w.paths = w.paths[:0]
}

// Lanes give way to other warps after a number of loop trips, or at once if they poll.
// Polling lanes give way to the rest of their own warp less often, for that splits it up.
const tripsPerTurn, pollsPerRest = 64, 128

// takeTurn runs the warp for a while, and reports whether it got anywhere.
func (w *warp) takeTurn() (moved bool) {
	l := w.cta.launch
	l.turn = w
	if events := w.cta.cluster.events; events != w.events || l.impatient {
		w.events, w.blocked = events, 0
	}
	for trips := 0; trips < tripsPerTurn && !w.asleep; {
		i := slices.IndexFunc(w.paths, func(p path) bool { return p.lanes&^(w.blocked|w.resting) != 0 })
		if i < 0 {
			moved = moved || w.resting != 0
			w.resting = 0
			break
		}
		p, limit := w.paths[i], int32(len(l.code))
		w.paths = slices.Delete(w.paths, i, i+1)
		if i < len(w.paths) {
			limit = w.paths[i].pc
		}
		w.blocked &^= p.lanes
		w.resting &^= p.lanes
		looped := w.advance(p, limit)
		moved = moved || w.pc != p.pc || w.blocked&p.lanes != p.lanes
		if looped == 0 {
			continue
		}
		trips++
		if w.polled {
			w.polls++
			if w.polls%pollsPerRest == 0 || l.impatient {
				w.resting |= looped
			}
			w.polled = false
			break
		}
	}
	return moved
}

// advance runs a path until it branches, waits, or reaches the next path at limit.
// It returns the lanes that branched backwards.
func (w *warp) advance(p path, limit int32) (looped uint32) {
	code := w.cta.launch.code
	for pc := p.pc; pc < limit; pc++ {
		in := &code[pc]
		w.pc = pc
		lanes := p.lanes & w.holds(in.guard)
		if lanes == 0 {
			continue
		}
		switch {
		case in.run != nil:
			in.run(w, lanes)
		case in.try != nil:
			if held := lanes &^ in.try(w, lanes); held != 0 || w.asleep {
				w.blocked |= held
				w.place(pc, held)
				w.place(pc+1, p.lanes&^held)
				return 0
			}
		case lanes == p.lanes && pc < in.target && in.target <= limit:
			pc = in.target - 1
		default:
			w.place(in.target, lanes)
			w.place(pc+1, p.lanes&^lanes)
			if in.target <= pc {
				return lanes
			}
			return 0
		}
	}
	w.place(limit, p.lanes)
	return 0
}

// place puts lanes at an instruction, keeping the paths in order.
func (w *warp) place(pc int32, lanes uint32) {
	if lanes == 0 {
		return
	}
	// A warp that sleeps at the last instruction exits when it is woken.
	if int(pc) == len(w.cta.launch.code) && !w.asleep {
		w.exit(lanes)
		return
	}
	i := 0
	for i < len(w.paths) && w.paths[i].pc < pc {
		i++
	}
	if i < len(w.paths) && w.paths[i].pc == pc {
		w.paths[i].lanes |= lanes
	} else {
		w.paths = slices.Insert(w.paths, i, path{pc, lanes})
	}
}

func (w *warp) sleep() { w.asleep, w.sleptAt = true, w.pc }
