package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// tileLoad loads into registers: by vectors where the view allows, else element by element.
func (l *lowerer) tileLoad(op *ir.Op) {
	layout, k, pad, space := op.Result().Type.Layout(), op.Args[0].Kind(), l.scalar(op.Args[0]), l.loadSpace(op.Args[1])
	w, attr := l.windowOf(op), op.Attr.(ir.AccessAttr)
	if attr.Prefetch {
		l.prefetch(op, w)
		return
	} else if attr.Mirrored {
		m := l.mirrorOf(op, w)
		m.fill(space)
		w, space = m.window, nvptx.Shared
	} else if attr.Held && attr.Stretched && attr.Vector*k.Size() < 4 {
		l.holdLoad(op, w)
		return
	}
	run, byVectors := l.vectors(op, w)
	own, rest := l.moved(w, layout.Threads(), l.thread), layout.Register.Without(run.Mask())
	eachRun := func(load func(first uint32) values) values {
		firsts := images(rest)
		return slices.Concat(each(len(firsts), func(i int) values { return load(firsts[i]) })...)
	}
	vector := func(w window, first uint32) values {
		address, inside := l.reach(w, first)
		return l.ld(space, k, run.Size(), address, inside, pad)
	}
	words := l.either(byVectors, func() values {
		return l.withOrWithoutMasks(l.And(l.Bool(attr.Stretched && run == nil), l.isUnpadded(w)), func(mask func(window) window) values {
			return eachRun(func(first uint32) values { return vector(mask(own), first) })
		})
	}, func() values {
		// An element takes a whole register until it is packed. Skipping the runs
		// past the view's end is also a branch, which keeps few of them in flight.
		axis, many := plan.UnitAxis(op), run.Size()*k.Size() == plan.VectorBytes || layout.Register.Size() > 16 && k.Size() < 4
		return eachRun(func(first uint32) values {
			past := l.And(l.Bool(many), l.Le(own.hi[axis], l.Int(ir.I32, int(w.shape.Axis(axis).Preimage(first)))))
			return l.either(l.Or(past, l.isVector(own, run, first, k)),
				func() values { return vector(own, first) },
				func() values { return l.pack(l.loadElements(own, space, run, first, pad)) })
		})
	})
	l.definePacked(op.Result(), slices.Concat(run, rest), l.rounded(op, words))
}

// isVector reports whether the run at a constant index has 16 bytes, is aligned, and lies wholly in the view. Only the one at a ragged end may not.
func (l *lowerer) isVector(w window, run linear.Map, first uint32, k ir.Kind) *ir.Value {
	if run.Size()*k.Size() < plan.VectorBytes {
		return l.Bool(false)
	}
	address, starts := l.reach(w, first)
	_, ends := l.reach(w, first|run.Mask())
	return l.And(l.divides(plan.VectorBytes, address), l.And(starts, ends))
}

// rounded does to what a TileLoad has read what TMA would have.
func (l *lowerer) rounded(load *ir.Op, read values) values {
	if !plan.Rounds(load) {
		return read
	}
	return each(len(read), func(i int) *ir.Value { return l.Convert(ir.TF32, read[i]) })
}

// loadElements loads a run one by one.
func (l *lowerer) loadElements(w window, space nvptx.Space, run linear.Map, first uint32, pad *ir.Value) values {
	return each(run.Size(), func(i int) *ir.Value {
		address, inside := l.reach(w, first^run.Apply(uint32(i)))
		return l.ldOr(space, address, inside, pad)
	})
}

func (l *lowerer) tileStore(op *ir.Op) {
	f, w, space, attr := l.fragment(op.Args[0]), l.windowOf(op), l.space(op.Args[1]), op.Attr.(ir.AccessAttr)
	if attr.Mirrored {
		m := l.mirrorOf(op, w)
		defer m.drain()
		w, space = m.window, nvptx.Shared
	}
	run, byVectors := l.vectors(op, w)
	own, firsts := l.moved(w, f.layout.Threads(), l.thread), images(f.layout.Register.Without(run.Mask()))
	l.when(l.owns(f.layout), func() {
		// All ways start from packed words, so that narrow floats are converted once, in pairs.
		runs := each(len(firsts), func(i int) values { return l.pack(f.along(run, firsts[i])) })
		store := func(i, n int) {
			for j, elements := range slices.Collect(slices.Chunk(l.unpack(op.Accessed().Kind, runs[i]), n)) {
				address, inside := l.reach(own, firsts[i]^run.Apply(uint32(j*n)))
				l.st(space, address, inside, elements...)
			}
		}
		if attr.Stretched && plan.IsSkewed(op) {
			l.storeStretches(op, w, run, runs, func(i int) { store(i, 1) })
			return
		}
		l.branch(byVectors, func() {
			for i := range runs {
				store(i, run.Size())
			}
		}, func() {
			for i, first := range firsts {
				l.branch(l.isVector(own, run, first, op.Accessed().Kind), func() { store(i, run.Size()) }, func() { store(i, 1) })
			}
		})
	})
}

var relaxedAdd = ir.Atomicity{Op: ir.AtomicAdd, Relaxed: true}

// addRun adds one element to memory, or neighbours at once.
func (l *lowerer) addRun(space nvptx.Space, address *ir.Value, xs values) {
	if len(xs) == 1 {
		l.update(relaxedAdd, xs[0].Kind(), space, address, false, xs[0])
	} else {
		l.AddVector(address, xs)
	}
}

func (l *lowerer) tileAdd(op *ir.Op) {
	f, w := l.fragment(op.Args[0]), l.windowOf(op)
	run, byVectors := l.vectors(op, w)
	w = l.moved(w, f.layout.Threads(), l.thread)
	add := func(run linear.Map) func() values {
		return func() values {
			for _, first := range images(f.layout.Register.Without(run.Mask())) {
				address, inside := l.reach(w, first)
				l.when(inside, func() { l.addRun(l.space(op.Args[1]), address, f.along(run, first)) })
			}
			return nil
		}
	}
	l.when(l.owns(f.layout), func() { l.either(l.And(byVectors, l.Bool(run != nil)), add(run), add(nil)) })
}
