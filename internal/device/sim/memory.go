package sim

import (
	"encoding/binary"
	"fmt"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// place is bytes of memory that an access has been found to fit in.
type place struct {
	data    []byte
	address uint64
	owner   *cta // of shared memory
	space   space
}

func (p place) String() string {
	if p.owner != nil {
		return fmt.Sprintf("%d bytes at shared address %d", len(p.data), p.address)
	}
	return fmt.Sprintf("%d bytes at %#x", len(p.data), p.address)
}

func (p place) part(offset, bytes int) place {
	p.data, p.address = p.data[offset:offset+bytes], p.address+uint64(offset)
	return p
}

// region is an allocation of global memory.
type region struct {
	base uint64
	data []byte
}

func (l *launch) region(address uint64) region {
	for _, r := range &l.regions {
		if address-r.base < uint64(len(r.data)) {
			return r
		}
	}
	copy(l.regions[1:], l.regions[:])
	l.regions[0].base, l.regions[0].data = device.Resolve(address)
	return l.regions[0]
}

// find locates a lane's operand, which must be aligned to its size.
func (w *warp) find(a *address, lane, bytes int) place {
	return w.locate(a.space, a.of(w, lane), lane, bytes, bytes)
}

// locate finds the bytes at an address, and fails if they lie outside their space or are misaligned.
func (w *warp) locate(s space, address uint64, lane, bytes, align int) place {
	l := w.cta.launch
	if window := space(address >> windowShift); s == genericSpace && window <= paramSpace {
		s, address = window, address-window.window()
	}
	var within region
	var owner *cta
	switch s {
	case globalSpace:
		within = l.region(address)
	case sharedSpace, clusterSpace:
		owner = w.cta
		if rank := address >> rankShift; rank != uint64(owner.rank) {
			owner = w.visit(s, address, lane)
		}
		address &= 1<<rankShift - 1
		within = region{sharedStart, owner.shared}
	case localSpace:
		within.data = w.local[lane*l.localBytes:][:l.localBytes]
	case paramSpace:
		within.data = l.param
	}
	offset := address - within.base
	if size := uint64(len(within.data)); offset > size || uint64(bytes) > size-offset {
		w.failBounds(s, address, lane, bytes, within)
	}
	at := place{within.data[offset:][:bytes], address, owner, s}
	if address&uint64(align-1) != 0 {
		w.fail(1<<lane, Misaligned, "%v must start on a multiple of %d", at, align)
	}
	return at
}

func (w *warp) failBounds(s space, address uint64, lane, bytes int, within region) {
	if s == genericSpace || s == globalSpace && within.data == nil {
		w.fail(1<<lane, OutOfBounds, "%d bytes at %#x are in no allocation", bytes, address)
	}
	name := [...]string{
		globalSpace: "an allocation", localSpace: "local memory", paramSpace: "the parameters",
		sharedSpace: "shared memory", clusterSpace: "shared memory",
	}[s]
	w.fail(1<<lane, OutOfBounds, "%d bytes at offset %d of %s of %d bytes", bytes, int64(address-within.base), name, len(within.data))
}

// visit returns the other CTA whose shared memory holds address.
func (w *warp) visit(s space, address uint64, lane int) *cta {
	ctas, rank := w.cta.cluster.ctas, address>>rankShift
	if s == sharedSpace || rank >= uint64(len(ctas)) {
		w.fail(1<<lane, OutOfBounds, "shared address %#x is not in this CTA, nor one that this instruction can reach", address)
	}
	owner, now := ctas[rank], w.order.Now(1<<lane)
	if owner.running == 0 {
		w.fail(1<<lane, Race, "CTA %d has ended, and its shared memory with it", owner.id)
	}
	owner.visitors[now.Agent] = mark{now, w.pc}
	return owner
}

// access describes what lanes do themselves, at the current instruction.
func (w *warp) access(kind race.Kind, lanes uint32) race.Access {
	return race.Access{Kind: kind, Site: w.pc, Warp: &w.order, Lanes: lanes, Event: w.order.Now(lanes)}
}

// shadow returns nil if races on the place are not looked for.
func (w *warp) shadow(at *place) *race.Shadow {
	switch {
	case at.owner != nil:
		return &at.owner.shadow
	case at.space == globalSpace && w.cta.launch.globalRaces:
		return &w.cta.cluster.global
	}
	return nil
}

// touch checks an access before it is made. See race.Shadow.Touch.
func (w *warp) touch(a *race.Access, at place, stored []byte) {
	if a.Kind&race.Write != 0 && at.space == paramSpace {
		w.fail(a.Lanes, Illegal, "%v are read-only", at)
	}
	shadow := w.shadow(&at)
	for done := 0; shadow != nil && done < len(at.data); done += 16 {
		part := at.part(done, min(16, len(at.data)-done))
		if c := shadow.Touch(a, part.address, part.data, stored); c != nil {
			w.failConflict(a.Lanes, part, c)
		}
	}
}

func read(data []byte) uint64 {
	switch len(data) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	}
	return uint64(data[0])
}

func write(data []byte, bits uint64) {
	switch len(data) {
	case 4:
		binary.LittleEndian.PutUint32(data, uint32(bits))
	case 8:
		binary.LittleEndian.PutUint64(data, bits)
	case 2:
		binary.LittleEndian.PutUint16(data, uint16(bits))
	default:
		data[0] = byte(bits)
	}
}
