package sim

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// atomicOp is a decoded atom or red.
type atomicOp struct {
	inShared, inGlobal alu.Update
	target             *address
	size               int      // of each element
	olds, bs, cs       []*value // for each element, the result and the operands
}

// atomic decodes atom, and red, which has no result.
func (d *decoder) atomic() {
	returns, s := d.Name == "atom", d.space()
	semantics, names := []string{"relaxed", "release"}, []string{"add", "min", "max", "inc", "dec", "and", "or", "xor"}
	count := 2
	if returns {
		semantics, names = append(semantics, "acquire", "acq_rel"), append(names, "exch", "cas")
		count++
	}
	order, name, t, n := d.ordering(semantics...), d.Need(names...), d.Type(), d.vectorLength()
	order.strong = returns // a thread cannot spin on a red
	alu.Require(n == 1 || t.Kind == alu.Float && t.Bits <= 32 && n*t.Bits <= 128, "it has no vectors of .%s", t.Name)
	d.NeedsHopper(n > 1)
	if name == "cas" {
		count++
	}
	op := &atomicOp{size: t.Bits / 8, olds: slices.Repeat([]*value{sink}, n)}
	op.inShared, op.inGlobal = alu.DecodeUpdate(d.Opcode, name, t)
	args := d.cacheHints(count, count)
	if returns {
		args, op.olds = args[1:], each(args[0], n, d.dest, t, exact)
	}
	op.target = d.address(args[0], s)
	op.bs, op.cs = each(args[1], n, d.source, t, exact), each(args[len(args)-1], n, d.source, t, exact)
	d.instr.run = func(w *warp, lanes uint32) {
		order.before(w, lanes, s)
		for lane := range eachLane(lanes) {
			op.run(w, lane)
		}
		order.after(w, lanes)
	}
}

func (op *atomicOp) run(w *warp, lane int) {
	at, a := w.find(op.target, lane, len(op.olds)*op.size), w.access(race.Read|race.Write|race.Atomic, 1<<lane)
	if at.space == localSpace {
		w.fail(1<<lane, Illegal, "local memory has no atomics")
	}
	w.touch(&a, at, nil)
	var olds [longestVector]uint64
	for i := range op.olds {
		data, b, c := at.data()[i*op.size:][:op.size], w.at(op.bs[i])[lane], w.at(op.cs[i])[lane]
		if at.owner != nil {
			olds[i] = read(data)
			write(data, op.inShared(olds[i], b, c))
			continue
		}
		olds[i] = atomicUpdate(data, op.inGlobal, b, c)
		if olds[i] != atomicRead(data) {
			w.cta.launch.noteProgress()
		}
	}
	for i, dst := range op.olds {
		w.at(dst)[lane] = olds[i]
	}
}

// word returns the aligned 64 bits around data, and where in them it lies.
// Allocations have room around them, and hosts are little-endian.
func word(data []byte) (_ *uint64, shift int, mask uint64) {
	offset := int(device.AddressOf(data) % 8)
	return (*uint64)(unsafe.Add(unsafe.Pointer(&data[0]), -offset)), 8 * offset, 1<<(8*len(data)) - 1
}

// atomicRead and atomicUpdate are atomic on the host too, where other launches run.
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

// atomicWrite copies elements of the given size, each atomically.
func atomicWrite(to, from []byte, size int) {
	exchange := func(_, b, _ uint64) uint64 { return b }
	for i := 0; i < len(from); i += size {
		atomicUpdate(to[i:i+size], exchange, read(from[i:i+size]), 0)
	}
}
