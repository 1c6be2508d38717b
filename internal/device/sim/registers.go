package sim

import "github.com/gotile/gotile/internal/device/sim/alu"

// This file reads and writes a warp's registers, as instructions run.

// at returns the lanes of v.
func (w *warp) at(v *value) *alu.Vec {
	if v.constant != nil {
		return v.constant
	}
	return &w.registers[v.slot]
}

// output returns a place in which to compute all lanes of dst, before keep.
func (w *warp) output(dst *value, lanes uint32) *alu.Vec {
	if lanes == w.live {
		return &w.registers[dst.slot]
	}
	return &w.scratch
}

// keep sets some lanes of dst.
func (w *warp) keep(dst *value, lanes uint32, from *alu.Vec) {
	if to := &w.registers[dst.slot]; to != from {
		blend(to, from, lanes, w.live)
	}
}

// blend copies some lanes. If they are all that matter, it may copy the others too.
func blend(to, from *alu.Vec, lanes, all uint32) {
	if lanes == all {
		*to = *from
		return
	}
	for lane := range eachLane(lanes) {
		to[lane] = from[lane]
	}
}

// fill gives some lanes of dst one value.
func (w *warp) fill(dst *value, lanes uint32, bits uint64) {
	to := w.at(dst)
	if lanes == allLanes {
		for lane := range to {
			to[lane] = bits
		}
		return
	}
	for lane := range eachLane(lanes) {
		to[lane] = bits
	}
}

// holds returns the lanes in which p is true.
func (w *warp) holds(p predicate) uint32 { return w.predicates[p.slot] ^ p.invert }

func (w *warp) setPredicate(p predicate, lanes, to uint32) {
	w.predicates[p.slot] = w.predicates[p.slot]&^lanes | to&lanes
}
