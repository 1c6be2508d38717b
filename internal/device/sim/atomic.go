package sim

import (
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// ordering is the semantics and scope of an access.
type ordering struct{ strong, acquires, releases, system bool }

func (d *decoder) ordering(semantics ...string) ordering {
	name, scope := d.Take(semantics...), d.Take("cta", "cluster", "gpu", "sys")
	d.NeedsHopper(scope == "cluster")
	strong := name != "" && name != "weak"
	if d.Name == "ld" || d.Name == "st" {
		alu.Require((scope != "") == (strong && name != "volatile"), "a scope goes with .relaxed, .acquire and .release")
	}
	return ordering{strong, name == "acquire" || name == "acq_rel", name == "release" || name == "acq_rel", scope == "sys"}
}

// before notes that a strong read may be part of a spin.
func (o ordering) before(w *warp, lanes uint32, s space) {
	o.release(w, lanes)
	if !o.strong {
		return
	}
	w.polled = true
	if l := w.cta.launch; o.system {
		l.patience = systemPatience
	} else if s == globalSpace || s == genericSpace {
		l.patience = max(l.patience, devicePatience)
	}
}

func (o ordering) release(w *warp, lanes uint32) {
	if o.releases {
		w.order.Release(lanes, &w.cta.cluster.atomics)
	}
}

func (o ordering) after(w *warp, lanes uint32) {
	if o.acquires {
		w.order.Acquire(lanes, w.cta.cluster.atomics)
	}
}

// atomic decodes atom, and red, which has no result.
func (d *decoder) atomic() {
	s, order := d.space(), d.ordering("relaxed", "acquire", "release", "acq_rel")
	order.strong = d.Name == "atom"
	name, t := d.Need("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"), d.Type()
	n := map[string]int{"": 1, "v2": 2, "v4": 4, "v8": 8}[d.Take("v2", "v4", "v8")]
	alu.Require(n == 1 || t.Kind == alu.Float && t.Bits <= 32 && n*t.Bits <= 128, "it has no vectors of .%s", t.Name)
	d.NeedsHopper(n > 1)
	inShared, inGlobal := alu.DecodeUpdate(d.Opcode, name, t)
	count := 2
	if d.Name == "atom" {
		count++
	}
	if name == "cas" {
		count++
	}
	args, dsts := d.cacheHints(count, count), []*value{sink, sink, sink, sink, sink, sink, sink, sink}
	if d.Name == "atom" {
		args, dsts = args[1:], each(args[0], n, d.dest, t, exact)
	}
	target, size := d.address(args[0], s), t.Bits/8
	bs, cs := each(args[1], n, d.source, t, exact), each(args[len(args)-1], n, d.source, t, exact)
	d.instr.run = func(w *warp, lanes uint32) {
		order.before(w, lanes, s)
		for rest := lanes; rest != 0; rest &= rest - 1 {
			lane := first(rest)
			at, a := w.find(target, lane, n*size), w.access(race.Read|race.Write|race.Atomic, 1<<lane)
			if at.space == localSpace {
				w.fail(1<<lane, Illegal, "local memory has no atomics")
			}
			w.touch(&a, at, nil)
			var olds [8]uint64
			for i := range n {
				data, b, c := at.data[i*size:][:size], w.at(bs[i])[lane], w.at(cs[i])[lane]
				if at.owner != nil {
					olds[i] = read(data)
					write(data, inShared(olds[i], b, c))
				} else if olds[i] = atomicUpdate(data, inGlobal, b, c); olds[i] != atomicRead(data) {
					w.cta.launch.quiet = 0
				}
			}
			for i := range n {
				w.at(dsts[i])[lane] = olds[i]
			}
		}
		order.after(w, lanes)
	}
}

// word returns the aligned 64 bits around data, and where in them it lies.
// Allocations have room around them, and hosts are little-endian.
func word(data []byte) (_ *uint64, shift int, mask uint64) {
	offset := int(device.AddressOf(data) % 8)
	return (*uint64)(unsafe.Add(unsafe.Pointer(&data[0]), -offset)), 8 * offset, 1<<(8*len(data)) - 1
}

func atomicRead(data []byte) uint64 {
	if len(data) == 4 {
		return uint64(atomic.LoadUint32((*uint32)(unsafe.Pointer(&data[0]))))
	}
	p, shift, mask := word(data)
	return atomic.LoadUint64(p) >> shift & mask
}

func atomicUpdate(data []byte, update alu.Update, b, c uint64) (old uint64) {
	for len(data) == 4 {
		p := (*uint32)(unsafe.Pointer(&data[0]))
		if old := atomic.LoadUint32(p); atomic.CompareAndSwapUint32(p, old, uint32(update(uint64(old), b, c))) {
			return uint64(old)
		}
	}
	for p, shift, mask := word(data); ; {
		whole := atomic.LoadUint64(p)
		old = whole >> shift & mask
		if atomic.CompareAndSwapUint64(p, whole, whole^(old^update(old, b, c))&mask<<shift) {
			return old
		}
	}
}

func (d *decoder) fence() {
	switch {
	case d.Name == "membar":
		d.Need("cta", "gl", "sys")
	case d.Has("proxy"):
		d.proxyFence()
		return
	case d.Has("mbarrier_init"):
		d.NeedsHopper(true)
		d.Need("release")
		d.Need("cluster")
		d.args(0)
		d.ignored()
		return
	default:
		d.Take("sc", "acq_rel")
		d.NeedsHopper(d.Need("cta", "cluster", "gpu", "sys") == "cluster")
	}
	d.args(0)
	both := ordering{acquires: true, releases: true}
	d.instr.run = func(w *warp, lanes uint32) {
		// A fence orders nothing by itself, but through a strong access before or after it.
		both.after(w, lanes)
		both.release(w, lanes)
	}
}

func (d *decoder) proxyFence() {
	d.NeedsHopper(true)
	if d.Need("async", "tensormap::generic") == "async" {
		d.Take("global", "shared::cta", "shared::cluster")
		d.args(0)
		d.instr.run = func(w *warp, lanes uint32) { w.order.FenceProxy(lanes) }
		return
	}
	alu.Require(d.version >= "8.3", "it needs PTX version 8.3")
	d.Need("cta", "cluster", "gpu", "sys")
	if d.Need("acquire", "release") == "release" {
		d.args(0)
	} else {
		args := d.args(2)
		d.address(args[0], genericSpace)
		integer(args[1], device.TensorMapBytes, device.TensorMapBytes)
	}
	d.ignored()
}
