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

// vectorType takes the type of a load or store, and how many of it move.
func (d *decoder) vectorType() (t alu.Type, n int) {
	t, n = d.Type(), map[string]int{"": 1, "v2": 2, "v4": 4}[d.Take("v2", "v4")]
	alu.Require(t.Bits >= 8 && n*t.Bits <= 128 && (t.Kind != alu.Float || t == alu.F32 || t.Bits == 64), "it cannot move %d of .%s", n, t.Name)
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
				group = from.run(w, rest)
			}
			rest &^= group
			if w.shadow(&at) != nil {
				a := w.access(kind, group)
				w.touch(&a, at, nil)
			}
			for i, dst := range dsts {
				if data := at.data[i*size:][:size]; order.strong && at.space == globalSpace {
					w.fill(dst, group, width.Extend(atomicRead(data)))
				} else {
					w.fill(dst, group, width.Extend(read(data)))
				}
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
		for ; lanes != 0; lanes &= lanes - 1 {
			lane := first(lanes)
			var buffer [16]byte
			at, stored, a := w.find(to, lane, n*size), w.gather(buffer[:], sources, lane, size), w.access(kind, 1<<lane)
			if !order.strong {
				w.touch(&a, at, stored)
			} else {
				w.touch(&a, at, nil)
			}
			if at.space == globalSpace {
				w.cta.launch.quiet = 0
			}
			if !order.strong || at.space != globalSpace {
				copy(at.data, stored)
				continue
			}
			for i := 0; i < len(stored); i += size {
				atomicUpdate(at.data[i:i+size], exchange, read(stored[i:i+size]), 0)
			}
		}
	}
}

func exchange(_, b, _ uint64) uint64 { return b }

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
		at, m := w.find(to, lane, n*t.Bits/8), w.mbarrierAt(w.find(signal, lane, 8), 1<<lane)
		if at.owner != m.owner {
			w.fail(1<<lane, Illegal, "the data and the mbarrier must be in the shared memory of one CTA")
		}
		a := m.copyAccess(w, lane)
		w.touch(&a, at, nil)
		w.gather(at.data, sources, lane, t.Bits/8)
		w.order.Release(1<<lane, &m.arrivals)
		m.transact(w, lane, -len(at.data))
	})
}
