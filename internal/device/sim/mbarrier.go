package sim

import (
	"slices"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// mbarrier is the state of a barrier in shared memory. The memory itself holds
// mbarrierTag plus an index in cta.mbarriers, so that overwriting it shows.
type mbarrier struct {
	owner             *cta
	address           uint64
	expected, pending int
	bytes             int    // expected, less delivered
	phase             uint32 // how many are complete
	arrivals          race.Clock
	completed         race.Clock // the arrivals up to the last complete phase
	waits             []mark     // that have seen that phase

	// The copies that signal an mbarrier are an engine, whose time is the phase.
	engine   race.Agent
	lastCopy mark
}

const (
	mbarrierBytes = 8
	mbarrierTag   = 0xba221e2 << 32 // any unlikely number
	mbarrierLimit = 1<<20 - 1       // of arrivals, and of bytes
)

// mbarriers visits the mbarrier of each run of lanes with one address.
func (w *warp) mbarriers(a *address, lanes uint32, visit func(m *mbarrier, lanes uint32)) {
	for lanes != 0 {
		run := a.sameAsFirst(w, lanes)
		visit(w.mbarrierAt(w.find(a, first(run), mbarrierBytes), run), run)
		lanes &^= run
	}
}

func (w *warp) mbarrierAt(at place, lanes uint32) *mbarrier {
	if at.owner == nil {
		w.fail(lanes, Illegal, "an mbarrier must be in shared memory")
	}
	a := w.access(race.Read|race.Atomic, lanes)
	w.touch(&a, at, nil)
	index, all := read(at.data())-mbarrierTag, at.owner.mbarriers
	if index >= uint64(len(all)) || all[index].address != at.address() {
		w.fail(lanes, Illegal, "the %v hold no initialised mbarrier", at)
	}
	return all[index]
}

// copyAccess describes a write that is over when the current phase is.
func (m *mbarrier) copyAccess(w *warp, lane int) race.Access {
	if m.engine == 0 {
		m.engine = m.owner.cluster.newAgent(m.owner.warps[0], "bulk copy")
	}
	a := w.access(race.Write|race.Async, 1<<lane)
	a.Event = race.Event{Lanes: allLanes, Time: m.phase + 1, Agent: m.engine}
	m.arrivals.Add(a.Event)
	m.lastCopy = mark{a.Event, w.pc}
	return a
}

// transact changes the bytes that the phase waits for.
func (m *mbarrier) transact(w *warp, lane, bytes int) {
	m.bytes += bytes
	if max(m.bytes, -m.bytes) > mbarrierLimit {
		w.fail(1<<lane, Illegal, "an mbarrier cannot count %d bytes", m.bytes)
	}
	m.arrive(w, lane, 0)
}

func (m *mbarrier) arrive(w *warp, lane, count int) {
	m.pending -= count
	if m.pending < 0 {
		w.fail(1<<lane, Illegal, "the mbarrier gets more than its %d arrivals, while it still expects %d bytes", m.expected, m.bytes)
	}
	if m.pending == 0 && m.bytes == 0 {
		m.checkWaitsOver(w, lane)
		m.pending = m.expected
		m.phase++
		m.completed.Set(m.arrivals)
		m.owner.cluster.events++
	}
}

func (m *mbarrier) noteWait(v mark) {
	m.waits = append(slices.DeleteFunc(m.waits, func(old mark) bool { return old.Agent == v.Agent }), v)
}

// checkWaitsOver makes sure that no warp could have missed the phase before the one that now ends.
func (m *mbarrier) checkWaitsOver(w *warp, lane int) {
	for _, wait := range m.waits {
		if !m.arrivals.HasSome(wait.Event) {
			w.fail(1<<lane, Deadlock, "this can end the next phase before %s has seen the last, and leave it waiting at\n\t%s",
				w.cta.cluster.agents[wait.Agent].describe(wait.Lanes), w.cta.launch.describe(wait.pc))
		}
	}
	m.waits = m.waits[:0]
}

func (d *decoder) mbarrier() {
	verb, s := d.Need("init", "inval", "arrive", "expect_tx", "complete_tx", "test_wait", "try_wait"), d.space()
	d.Need("b64")
	order := d.Take("release", "acquire", "relaxed")
	d.NeedsHopper(d.Take("cta", "cluster") == "cluster" || order == "relaxed")
	switch verb {
	case "init":
		d.mbarrierInit(s)
	case "inval":
		d.mbarrierInvalidate(s)
	case "arrive":
		d.mbarrierArrive(s)
	case "test_wait", "try_wait":
		d.NeedsHopper(verb == "try_wait")
		d.mbarrierWait(s, verb == "try_wait")
	default:
		d.NeedsHopper(true)
		args, sign := d.args(2), map[string]int{"expect_tx": 1, "complete_tx": -1}[verb]
		target, bytes := d.address(args[0], s), d.source(args[1], alu.U32, exact)
		d.byLane(func(w *warp, lane int) {
			w.mbarrierAt(w.find(target, lane, mbarrierBytes), 1<<lane).transact(w, lane, sign*int(uint32(w.at(bytes)[lane])))
		})
	}
}

func (d *decoder) mbarrierInit(s space) {
	args := d.args(2)
	target, count := d.address(args[0], s), d.source(args[1], alu.U32, exact)
	d.byLane(func(w *warp, lane int) {
		at, n := w.claimMbarrier(target, lane), int(uint32(w.at(count)[lane]))
		if n < 1 || n > mbarrierLimit {
			w.fail(1<<lane, Illegal, "an mbarrier cannot count %d arrivals", n)
		}
		write(at.data(), mbarrierTag+uint64(len(w.cta.mbarriers)))
		w.cta.mbarriers = append(w.cta.mbarriers, &mbarrier{owner: w.cta, address: at.address(), expected: n, pending: n})
	})
}

func (d *decoder) mbarrierInvalidate(s space) {
	target := d.address(d.args(1)[0], s)
	d.byLane(func(w *warp, lane int) { write(w.claimMbarrier(target, lane).data(), poison) })
}

// claimMbarrier checks that a lane may write the memory of an mbarrier.
func (w *warp) claimMbarrier(target *address, lane int) place {
	at, a := w.find(target, lane, mbarrierBytes), w.access(race.Write, 1<<lane)
	if at.owner != w.cta {
		w.fail(1<<lane, Illegal, "the %v are not in the CTA's shared memory", at)
	}
	w.touch(&a, at, nil)
	return at
}

func (d *decoder) mbarrierArrive(s space) {
	expects, args, operand := d.Has("expect_tx"), d.someArgs(2, 3), d.constant(1)
	if expects || len(args) == 3 {
		d.NeedsHopper(expects || !d.Has("noComplete"))
		operand = d.source(d.args(3)[2], alu.U32, exact)
	}
	state, target := d.dest(args[0], alu.B64, exact), d.address(args[1], s)
	alu.Require(s != clusterSpace || state == sink, "an arrival in another CTA has no result")
	d.instr.run = func(w *warp, lanes uint32) {
		w.mbarriers(target, lanes, func(m *mbarrier, lanes uint32) {
			w.order.Release(lanes, &m.arrivals)
			for lane := range eachLane(lanes) {
				count := int(uint32(w.at(operand)[lane]))
				if expects {
					m.transact(w, lane, count)
					count = 1
				}
				w.at(state)[lane] = uint64(m.phase)
				m.arrive(w, lane, count)
			}
		})
	}
}

// mbarrierWait holds lanes back instead of letting them spin, until the launch grows impatient.
func (d *decoder) mbarrierWait(s space, timed bool) {
	args, t := d.someArgs(3, 4), alu.B64
	if len(args) == 4 {
		alu.Require(timed, "it has no time limit")
		d.source(args[3], alu.U32, exact)
	}
	byParity := d.Has("parity")
	if byParity {
		t = alu.U32
	}
	done, target, phase := d.destPredicate(args[0]), d.address(args[1], s), d.source(args[2], t, exact)
	alu.Require(s != clusterSpace, "it cannot wait in another CTA")
	d.instr.try = func(w *warp, lanes uint32) (passed uint32) {
		w.mbarriers(target, lanes, func(m *mbarrier, lanes uint32) {
			var complete uint32
			for lane := range eachLane(lanes) {
				awaited := uint32(w.at(phase)[lane])
				if byParity && awaited > 1 {
					w.fail(1<<lane, Illegal, "a parity is 0 or 1, not %d", awaited)
				}
				complete |= (m.phase ^ awaited) & 1 << lane
			}
			passed |= complete
			if complete != 0 {
				w.order.Acquire(complete, m.completed)
				m.noteWait(mark{w.order.Now(complete), w.pc})
			}
		})
		if w.cta.launch.impatient && passed != lanes {
			w.polled = true
			w.setPredicate(done, lanes, passed)
			return lanes
		}
		w.setPredicate(done, passed, passed)
		return passed
	}
}
