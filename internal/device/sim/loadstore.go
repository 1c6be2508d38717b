package sim

import (
	"strings"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/ptx"
)

// cacheHints takes the qualifiers that change only speed, and returns the
// operands less the cache policy.
func (d *decoder) cacheHints(least, most int) []ptx.Operand {
	hinted := d.Has("L2::cache_hint")
	for d.TakeFunc(func(q string) bool { return strings.HasPrefix(q, "L1::") || strings.HasPrefix(q, "L2::") }) != "" {
	}
	if !hinted {
		return d.someArgs(least, most)
	}
	args := d.someArgs(least+1, most+1)
	d.source(args[len(args)-1], alu.B64, exact)
	return args[:len(args)-1]
}

const longestVector = 8

var vectorLengths = map[string]int{"v2": 2, "v4": 4, "v8": longestVector}

func (d *decoder) vectorLength() int {
	n, _ := alu.TakeFrom(d.Opcode, vectorLengths)
	return max(n, 1)
}

// vectorType takes the type of a load or store, and how many of it move.
func (d *decoder) vectorType() (t alu.Type, n int) {
	t, n = d.Type(), d.vectorLength()
	if !t.IsPlain() || n > 4 || n*t.Bits > 128 {
		alu.Refuse("it cannot move %d of .%s", n, t.Name)
	}
	return t, n
}

func (d *decoder) load() {
	s, order, kind := d.space(), d.ordering("weak", "volatile", "relaxed", "acquire"), race.Read
	if d.Has("nc") {
		kind |= race.Constant
	}
	if order.strong {
		kind |= race.Atomic
	}
	d.Take("ca", "cg", "cs", "lu", "cv")
	t, n := d.vectorType()
	args := d.cacheHints(2, 2)
	from, dsts, size, width := d.address(args[1], s), each(args[0], n, d.dest, t, orWider), t.Bits/8, t.Width()
	d.instr.run = func(w *warp, lanes uint32) {
		order.before(w, lanes, s)
		for rest := lanes; rest != 0; {
			// Neighbours with one address read once, but for their own local memory.
			at, group := w.find(from, first(rest), n*size), rest&-rest
			if at.space != localSpace {
				group = from.sameAsFirst(w, rest)
			}
			rest &^= group
			if w.shadow(at) != nil {
				a := w.access(kind, group)
				w.touch(&a, at, nil)
			}
			readElement := read
			if order.strong && at.space == globalSpace {
				readElement = atomicRead
			}
			for i, dst := range dsts {
				w.fill(dst, group, width.Extend(readElement(at.data()[i*size:][:size])))
			}
		}
		order.after(w, lanes)
	}
}

func (d *decoder) store() {
	if d.Has("async") {
		d.storeAsync()
		return
	}
	s, order, kind := d.space(), d.ordering("weak", "volatile", "relaxed", "release"), race.Write
	if order.strong {
		kind |= race.Atomic
	}
	d.Take("wb", "cg", "cs", "wt")
	t, n := d.vectorType()
	args := d.cacheHints(2, 2)
	to, sources, size := d.address(args[0], s), each(args[1], n, d.source, t, orWider), t.Bits/8
	d.instr.run = func(w *warp, lanes uint32) {
		order.release(w, lanes)
		for lane := range eachLane(lanes) {
			var buffer [16]byte
			at, stored, a := w.find(to, lane, n*size), w.gather(buffer[:], sources, lane, size), w.access(kind, 1<<lane)
			if at.space == globalSpace {
				w.cta.launch.noteProgress()
			}
			if order.strong {
				w.touch(&a, at, nil)
			} else {
				w.touch(&a, at, stored)
			}
			if order.strong && at.space == globalSpace {
				atomicWrite(at.data(), stored, size)
			} else {
				copy(at.data(), stored)
			}
		}
	}
}

// gather returns the bytes of a lane's vector, in buffer.
func (w *warp) gather(buffer []byte, sources []*value, lane, size int) []byte {
	for i, v := range sources {
		write(buffer[i*size:][:size], w.at(v)[lane])
	}
	return buffer[:len(sources)*size]
}

func (d *decoder) storeAsync() {
	d.NeedsHopper(true)
	d.Has("weak")
	d.Need("mbarrier::complete_tx::bytes")
	s := d.space()
	t, n := d.vectorType()
	args := d.args(3)
	to, sources, signal := d.address(args[0], s), each(args[1], n, d.source, t, exact), d.address(args[2], s)
	d.byLane(func(w *warp, lane int) {
		at, m := w.find(to, lane, n*t.Bits/8), w.mbarrierAt(w.find(signal, lane, mbarrierBytes), 1<<lane)
		if at.owner != m.owner {
			w.fail(1<<lane, Illegal, "the data and the mbarrier must be in the shared memory of one CTA")
		}
		a := m.copyAccess(w, lane)
		w.touch(&a, at, nil)
		w.gather(at.data(), sources, lane, t.Bits/8)
		w.order.Release(1<<lane, &m.arrivals)
		m.transact(w, lane, -at.size)
	})
}
