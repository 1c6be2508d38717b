package sim

import (
	"math"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// space is a state space. The top byte of a generic address is its space, and
// host addresses, which are global, have zero there.
type space uint8

const (
	globalSpace space = iota
	clusterSpace
	localSpace
	paramSpace
	sharedSpace // the CTA's own part of clusterSpace
	genericSpace
)

const (
	windowShift = 56
	// As on the hardware, a shared address holds the CTA's rank, and the first KiB is reserved.
	rankShift   = 24
	sharedStart = 1024
)

// window is the generic address at which s starts.
func (s space) window() uint64 {
	if s == sharedSpace {
		s = clusterSpace
	}
	return uint64(s) << windowShift
}

var spaces = map[string]space{
	"global": globalSpace, "shared": sharedSpace, "shared::cta": sharedSpace, "shared::cluster": clusterSpace,
	"local": localSpace, "param": paramSpace, "param::entry": paramSpace,
}

// space takes the state space, if the instruction names one.
func (d *decoder) space() space {
	s, ok := alu.TakeFrom(d.Opcode, spaces)
	if !ok {
		return genericSpace
	}
	d.NeedsHopper(s == clusterSpace)
	return s
}

// address is an operand in brackets.
type address struct {
	base         *value
	offset, mask uint64
	space        space
}

func (d *decoder) address(o ptx.Operand, s space) *address {
	bracketed, ok := o.(ptx.Address)
	if !ok {
		alu.Refuse("%v is no address", o)
	}
	a := &address{d.constant(0), uint64(bracketed.Offset), math.MaxUint64, s}
	narrow := s != genericSpace && s != globalSpace
	if narrow {
		a.mask = math.MaxUint32
	}
	if bracketed.Base != "" {
		t := alu.U64
		if narrow {
			t = alu.U32
		}
		a.base = d.mention(bracketed.Base, t, orWider, false)
	}
	return a
}

// sameAsFirst returns the first of lanes, and those that follow it with the same address.
func (a *address) sameAsFirst(w *warp, lanes uint32) (same uint32) {
	bases := w.at(a.base)
	for base := bases[first(lanes)]; lanes != 0 && (bases[first(lanes)]^base)&a.mask == 0; lanes &= lanes - 1 {
		same |= lanes & -lanes
	}
	return same
}

func (a *address) of(w *warp, lane int) uint64 { return (w.at(a.base)[lane] + a.offset) & a.mask }

func (d *decoder) convertAddress() {
	toSpace, s, args := d.Has("to"), d.space(), d.args(2)
	alu.Require(s != genericSpace, "it needs a state space")
	t, change := namedType(d.Need("u64")), s.window()
	if toSpace {
		change = -change
	}
	d.apply(func(out, a, _, _, _ *alu.Vec) {
		for i := range out {
			out[i] = a[i] + change
		}
	}, d.dest(args[0], t, exact), d.source(args[1], t, exact))
}

// testSpace decodes isspacep.
func (d *decoder) testSpace() {
	s, args := d.space(), d.args(2)
	alu.Require(s != genericSpace, "it needs a state space")
	result, operand := d.destPredicate(args[0]), d.source(args[1], alu.U64, exact)
	d.instr.run = func(w *warp, lanes uint32) {
		var inside uint32
		for lane, address := range w.at(operand) {
			if s.holds(address, w.cta) {
				inside |= 1 << lane
			}
		}
		w.setPredicate(result, lanes, inside)
	}
}

// holds reports whether a generic address lies in s, as seen from a CTA.
func (s space) holds(address uint64, from *cta) bool {
	window := space(address >> windowShift)
	switch s {
	case sharedSpace:
		return window == clusterSpace && (address-s.window())>>rankShift == uint64(from.rank)
	case globalSpace: // which on the hardware holds the parameters
		return window == globalSpace || window == paramSpace
	}
	return window == s
}

// inRank returns the same place in the shared memory of another CTA.
func inRank(address uint64, rank int) uint64 {
	return address&^(0xff<<rankShift) | uint64(rank&0xff)<<rankShift
}

func (d *decoder) mapAddress() {
	d.NeedsHopper(true)
	d.Has("shared::cluster")
	t, args := namedType(d.Need("u32", "u64")), d.args(3)
	d.apply(func(out, a, rank, _, _ *alu.Vec) {
		for i := range out {
			out[i] = inRank(a[i], int(rank[i]))
		}
	}, d.dest(args[0], t, exact), d.source(args[1], t, exact), d.source(args[2], alu.U32, exact))
}

func (d *decoder) prefetch() {
	d.NeedsHopper(d.Need("tensormap", "L1", "L2", "L2::evict_last", "L2::evict_normal") == "tensormap")
	d.address(d.args(1)[0], d.space())
	d.ignored()
}
