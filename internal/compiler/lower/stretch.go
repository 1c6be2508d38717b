package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// A stretch is the part of a row that a warp would hold in one vector a lane, but holds in shorter runs, lane by lane.

// storeStretches has each instruction store whole sectors, wherever a row starts. The lanes that lie past a boundary
// are one instruction late with each run, and so join the others' next. With four lanes, a to d, and three runs:
//
//	memory        . a b c|d a b c|d a b c|d . . .
//	run             0 0 0 0 1 1 1 1 2 2 2 2
//	instruction     0 0 0 1 1 1 1 2 2 2 2 0
//
// It calls otherwise with each run of a stretch that cannot go so. w is seen from the tile's first element.
func (l *lowerer) storeStretches(op *ir.Op, w window, run linear.Map, runs []values, otherwise func(i int)) {
	layout, k := op.Accessed().Layout(), op.Accessed().Kind
	bytes, rest := run.Size()*k.Size(), layout.Register.Without(run.Mask())
	n, width := plan.VectorBytes/bytes, linear.Lanes*bytes
	w = l.moved(w, layout.Warp, l.warp)
	for at := 0; at < len(runs); at += n {
		start, starts := l.reach(w, rest.Apply(uint32(at)))
		_, ends := l.reach(w, rest.Apply(uint32(at+n-1))|run.Mask()|layout.Lane.Mask())
		own := l.times(l.lane, bytes)
		late := l.Le(l.u32(width), l.Add(l.masked(l.Convert(ir.U32, start), width-1), own))
		from := l.offset(start, l.Sub(l.Convert(ir.I32, own), l.Select(late, l.Int(ir.I32, width), l.Int(ir.I32, 0))))
		wrapped := l.offset(start, l.Add(own, l.Select(late, l.u32((n-1)*width), l.u32(0))))
		words := l.pack(l.unpack(k, slices.Concat(runs[at:at+n]...)))
		whole := l.And(l.And(starts, ends), l.Or(l.Bool(run == nil), l.divides(bytes, start)))
		l.branch(whole, func() {
			for i, elements := range slices.Collect(slices.Chunk(l.unpack(k, l.delayed(words, bytes, late)), run.Size())) {
				l.st(nvptx.Global, l.Select(l.Bool(i == 0), wrapped, l.plus(from, i*width)), l.Bool(true), elements...)
			}
		}, func() {
			for i := range n {
				otherwise(at + i)
			}
		})
	}
}

// delayed rotates some words towards their end by so many bytes, where late holds.
func (l *lowerer) delayed(words values, bytes int, late *ir.Value) values {
	return each(len(words), func(i int) *ir.Value {
		before := words[(i+len(words)-max(1, bytes/4))%len(words)]
		if bytes >= 4 {
			return l.Select(late, before, words[i])
		}
		return l.Funnel(before, words[i], l.Select(late, l.u32(8*bytes), l.u32(0)))
	})
}

// A heldLoad is of narrow elements that come one by one, and then share registers.
type heldLoad struct {
	op       *ir.Op
	own      window
	interior *ir.Value
}

// prefetch has L2 fetch the tile of a load, an equal run for each thread. w is seen from the tile's first element.
func (l *lowerer) prefetch(op *ir.Op, w window) {
	address, inside := l.reach(l.moved(w, w.shape.Order(plan.UnitAxis(op))[len(op.Accessed().Layout().Register):], l.thread), 0)
	l.when(inside, func() { l.Prefetch(address) })
}

// holdLoad has L2 fetch the tile, and leaves the load to finishLoads.
func (l *lowerer) holdLoad(op *ir.Op, w window) {
	l.prefetch(op, w)
	l.held = append(l.held, heldLoad{op, l.moved(w, op.Accessed().Layout().Threads(), l.thread), l.isUnpadded(w)})
}

// finishLoads makes the loads that have followed one another, as many at once as there are registers for their elements.
func (l *lowerer) finishLoads() {
	for free := l.source.TileRegisters(); len(l.held) > 0; {
		// The assembler would put the packing off until the first use, but for a branch that it cannot decide.
		n, elements, interior := 0, 0, l.Not(l.is(l.launch(), 0))
		for ; n < len(l.held) && (n == 0 || elements+l.held[n].op.Accessed().PerThread() <= free); n++ {
			elements, interior = elements+l.held[n].op.Accessed().PerThread(), l.And(interior, l.held[n].interior)
		}
		batch, lengths := l.held[:n], make([]int, n)
		words := l.withOrWithoutMasks(interior, func(mask func(window) window) (words values) {
			loaded := each(n, func(i int) values {
				op := batch[i].op
				l.Pos = op.Pos
				return l.loadElements(mask(batch[i].own), l.loadSpace(op.Args[1]), op.Accessed().Layout().Register, 0, l.scalar(op.Args[0]))
			})
			for i := range loaded {
				packed := l.pack(loaded[i])
				words, lengths[i] = append(words, packed...), len(packed)
			}
			return words
		})
		l.held, free = l.held[n:], free-len(words)
		for i, load := range batch {
			l.definePacked(load.op.Result(), load.op.Accessed().Layout().Register, words[:lengths[i]])
			words = words[lengths[i]:]
		}
	}
}

// isUnpadded reports whether each register of each thread has an element of the view. w is seen from the tile's first element.
func (l *lowerer) isUnpadded(w window) *ir.Value {
	return l.And(l.Bool(w.shape.OddBits() == 0), l.isInterior(w))
}

// withOrWithoutMasks builds a load twice. Where interior holds, mask gives a window with no bounds to test.
func (l *lowerer) withOrWithoutMasks(interior *ir.Value, load func(mask func(window) window) values) values {
	return l.either(interior, func() values {
		return load(func(w window) window {
			w.lo, w.hi = l.zeros(ir.I32, len(w.shape)), each(len(w.shape), func(axis int) *ir.Value { return l.Int(ir.I32, w.shape[axis]) })
			return w
		})
	}, func() values { return load(func(w window) window { return w }) })
}
