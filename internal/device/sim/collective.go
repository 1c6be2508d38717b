package sim

import "github.com/gotile/gotile/internal/device/sim/alu"

// collective is an instruction at which lanes of a warp wait for each other.
// They need not be at the same one: it is enough that class and key agree.
type collective struct {
	class     string
	members   *value // the mask of lanes that must come
	key       *value // the members again, or a barrier's number
	sources   [3]*value
	condition predicate // a source
	dest      *value
	verdict   predicate // a result
	// compute fills in the results of w.meeting, unless it puts the warp to sleep.
	compute func(w *warp, group uint32)
}

// meeting is the state of a warp's collectives.
type meeting struct {
	waiting  uint32 // lanes that wait at one
	released uint32 // lanes for which another has carried it out

	parts     []part
	sources   [3]*alu.Vec
	condition uint32
	result    alu.Vec
	verdict   uint32
}

// part is the lanes that come to a meeting from one instruction.
type part struct {
	*collective
	lanes uint32
}

func (d *decoder) newCollective(members *value) *collective {
	zero := d.constant(0)
	c := &collective{
		class: d.instr.source.Op, members: members, key: members,
		sources: [3]*value{zero, zero, zero}, dest: sink, verdict: discarded,
	}
	d.instr.meets, d.instr.try = c, c.try
	return c
}

// try carries out the collective for each group of lanes that is complete.
func (c *collective) try(w *warp, lanes uint32) (passed uint32) {
	passed = lanes & w.released
	w.released &^= passed
	w.waiting |= lanes &^ passed
	for todo := lanes &^ passed; todo != 0; {
		lane := first(todo)
		group, key := uint32(w.at(c.members)[lane])&w.live, uint32(w.at(c.key)[lane])
		if group>>lane&1 == 0 {
			w.fail(1<<lane, Illegal, "the lane is not in its own member mask %#08x", uint32(w.at(c.members)[lane]))
		}
		w.parts = w.parts[:0]
		here := w.admit(c, todo&group, key)
		todo &^= here
		present := here
		for _, p := range w.paths {
			if waiting := p.lanes & w.waiting & group; waiting != 0 {
				if other := w.cta.launch.code[p.pc].meets; other.class == c.class {
					present |= w.admit(other, waiting, key)
				}
			}
		}
		if present != group {
			continue
		}
		w.waiting &^= group
		w.blocked &^= group
		w.released |= group &^ here
		passed |= here
		w.gatherParts()
		c.compute(w, group)
		if !w.asleep {
			w.scatterParts()
		}
	}
	return passed
}

// admit adds to the meeting those of lanes that have the key.
func (w *warp) admit(c *collective, lanes, key uint32) uint32 {
	if keys := w.at(c.key); c.key.constant == nil || uint32(keys[0]) != key {
		for lane, k := range keys {
			if uint32(k) != key {
				lanes &^= 1 << lane
			}
		}
	}
	w.parts = append(w.parts, part{c, lanes})
	return lanes
}

// gatherParts collects the operands of the meeting, each lane's from its own instruction.
func (w *warp) gatherParts() {
	w.condition = 0
	for _, p := range w.parts {
		w.condition |= w.holds(p.condition) & p.lanes
	}
	for i := range w.sources {
		w.sources[i] = w.at(w.parts[0].sources[i])
		if len(w.parts) > 1 {
			w.sources[i] = new(alu.Vec)
			for _, p := range w.parts {
				blend(w.sources[i], w.at(p.sources[i]), p.lanes, allLanes)
			}
		}
	}
}

// scatterParts hands the results back likewise.
func (w *warp) scatterParts() {
	for _, p := range w.parts {
		if p.dest != sink {
			w.keep(p.dest, p.lanes, &w.result)
		}
		w.setPredicate(p.verdict, p.lanes, w.verdict)
	}
}

// agree gives all lanes of the meeting the same results.
func (m *meeting) agree(result uint64, verdict bool) {
	for lane := range m.result {
		m.result[lane] = result
	}
	m.verdict = 0
	if verdict {
		m.verdict = allLanes
	}
}
