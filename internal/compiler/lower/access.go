package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// tileLoad loads into registers: by vectors where the view allows, else element by element.
func (l *lowerer) tileLoad(op *ir.Op) {
	layout, k, pad, opcode := l.plan.Layouts[op.Result()], op.Result().Kind(), l.scalar(op.Args[0]), l.loadOpcode(op.Args[1])
	w := l.windowOf(op)
	run, byVectors := l.vectors(op, w, layout)
	l.noteAccess(op, layout, run)
	w = l.moved(w, layout.Threads(), l.thread)
	firsts := images(layout.Register.Without(run.Mask()))
	words := l.either(byVectors, func() (words values) {
		for _, first := range firsts {
			address, inside := l.reach(w, first)
			words = append(words, l.ld(opcode, k, run.Size(), address, inside, pad)...)
		}
		return words
	}, func() (words values) {
		// An element takes a whole register until it is packed. Skipping the runs
		// past the view's end is also a branch, which keeps few of them in flight.
		axis, padding := schedule.UnitAxis(op), l.pack(slices.Repeat(values{pad}, run.Size()))
		for _, first := range firsts {
			reached := l.Lt(l.Int(ir.I32, int(w.shape.Axis(axis).Preimage(first))), w.hi[axis])
			words = append(words, l.either(l.Or(reached, l.Bool(layout.Register.Size() <= 16 || k.Size() >= 4)),
				func() values { return l.pack(l.loadElements(w, opcode, run, first, pad)) },
				func() values { return padding })...)
		}
		return words
	})
	l.packed[op.Result()] = func() values {
		f := emptyFragment(layout)
		f.put(slices.Concat(run, layout.Register.Without(run.Mask())), 0, l.unpack(k, words))
		return f.registers
	}
}

// loadElements loads a run one by one.
func (l *lowerer) loadElements(w window, opcode string, run linear.Map, first uint32, pad *ir.Value) values {
	return each(run.Size(), func(i int) *ir.Value {
		address, inside := l.reach(w, first^run.Apply(uint32(i)))
		return l.unpack(pad.Kind(), l.ld(opcode, pad.Kind(), 1, address, inside, pad))[0]
	})
}

func (l *lowerer) tileStore(op *ir.Op) {
	if staged := l.plan.Staged[op]; staged != nil {
		l.stagedStore(op, staged)
		return
	}
	f, w := l.fragment(op.Args[0]), l.windowOf(op)
	run, byVectors := l.vectors(op, w, f.layout)
	l.noteAccess(op, f.layout, run)
	w = l.moved(w, f.layout.Threads(), l.thread)
	l.when(l.owns(f.layout), func() { l.storeRuns(w, "st"+l.space(op.Args[1]), f, run, byVectors) })
}

// storeRuns stores a thread's elements, by whole runs if byVectors holds.
func (l *lowerer) storeRuns(w window, opcode string, f fragment, run linear.Map, byVectors *ir.Value) {
	// Both ways start from packed words, so that narrow floats are converted once, in pairs.
	k, order := f.registers[0].Kind(), slices.Concat(run, f.layout.Register.Without(run.Mask()))
	words := slices.Concat(each(order.Size()/run.Size(), func(i int) values {
		return l.pack(f.along(run, order.Apply(uint32(i*run.Size()))))
	})...)
	store := func(n int) func() values {
		return func() values {
			for i, elements := range slices.Collect(slices.Chunk(l.unpack(k, words), n)) {
				address, inside := l.reach(w, order.Apply(uint32(i*n)))
				l.st(opcode, address, inside, elements...)
			}
			return nil
		}
	}
	l.either(byVectors, store(run.Size()), store(1))
}

var relaxedAdd = ir.Atomicity{Op: ir.AtomicAdd, Relaxed: true}

func (l *lowerer) tileAdd(op *ir.Op) {
	f := l.fragment(op.Args[0])
	w := l.moved(l.windowOf(op), f.layout.Threads(), l.thread)
	l.when(l.owns(f.layout), func() {
		for r, x := range f.registers {
			address, inside := l.reach(w, f.layout.Register.Apply(uint32(r)))
			l.when(inside, func() { l.update(relaxedAdd, x.Kind(), l.space(op.Args[1]), address, false, x) })
		}
	})
}

// indexed lowers Gather, Scatter and ScatterAdd.
func (l *lowerer) indexed(op *ir.Op) {
	data, ptr, offsets, masks := l.get(op.Args[0]), op.Args[1], l.get(op.Args[2]), l.get(op.Args[3])
	k := data[0].Kind()
	address := func(r int) *ir.Value { return l.offset(l.scalar(ptr), offsets[r]) }
	if op.Code == ir.Gather {
		l.define(op, each(len(offsets), func(r int) *ir.Value {
			return l.unpack(k, l.ld(l.loadOpcode(ptr), k, 1, address(r), masks[r], data[0]))[0]
		}))
		return
	}
	l.when(l.owns(l.plan.Layouts[op.Args[0]]), func() {
		for r, x := range data {
			if op.Code == ir.Scatter {
				l.st("st"+l.space(ptr), address(r), masks[r], x)
			} else {
				l.when(masks[r], func() { l.update(relaxedAdd, k, l.space(ptr), address(r), false, x) })
			}
		}
	})
}

func (l *lowerer) noteAccess(op *ir.Op, layout linear.Layout, run linear.Map) {
	t := op.Accessed()
	l.note(op, "%v moves %d bytes at a time; index bits in %v", t, run.Size()*t.Kind.Size(), layout)
}
