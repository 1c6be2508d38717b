package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// copyIn has the producer's threads copy a tile to shared memory.
func (l *lowerer) copyIn(load *ir.Op, to *ir.Value) {
	s := load.Result().Type.Slabs()
	switch load.Code {
	case ir.Gather:
		l.gatherIn(load, s, to)
		return
	case ir.Splat:
		l.st(nvptx.Shared, to, l.leads(), l.scalar(load.Args[0]))
		return
	}
	w, n := l.windowOf(load), piece(load, s)/s.Size
	byVectors := l.Or(l.Bool(n == 1), l.takesVectors(w, s.Inner, n, s.Size))
	l.branch(l.And(l.isInterior(w), byVectors), func() { l.copyInterior(load, s, w, n, to) }, func() {
		clips := l.And(l.Bool(n*s.Size == 16 && isVerbatim(load, s)), l.isZero(l.scalar(load.Args[0])))
		l.branch(l.And(clips, byVectors), func() { l.copyClipped(s, w, n, to) }, func() { l.copyPadded(load, s, to) })
	})
}

// copyClipped copies a tile whose aligned runs of 16 bytes are each in the view, or else zeros.
func (l *lowerer) copyClipped(s linear.Slabs, w window, n int, to *ir.Value) {
	l.forRuns(s, to, w, s.Shape.Identity(), dealing{l.thread, l.roleThreads(), n, 4}, func(runs []run) {
		for _, r := range runs {
			from, inside := l.reach(r.window, r.first)
			l.CopyInPadded(r.shared, from, l.Select(inside, l.u32(16), l.u32(0)))
		}
	})
}

// isVerbatim reports whether a tile's rows are the same bytes in memory as in s.
func isVerbatim(load *ir.Op, s linear.Slabs) bool {
	return plan.UnitAxis(load) == s.Inner && !plan.Rounds(load)
}

// piece returns the bytes that one instruction is likely able to copy of a tile.
func piece(load *ir.Op, s linear.Slabs) int {
	if !isVerbatim(load, s) {
		return s.Size
	}
	return max(s.Size, min(plan.Alignment(load), s.Width()))
}

// copyInterior copies a tile that needs no padding, in aligned pieces of n elements.
func (l *lowerer) copyInterior(load *ir.Op, s linear.Slabs, w window, n int, to *ir.Value) {
	inBatches := func(batch int, body func([]run)) {
		l.forRuns(s, to, w, s.Shape.Identity(), dealing{l.thread, l.roleThreads(), n, batch}, body)
	}
	if n*s.Size >= nvptx.LeastCopy && !plan.Rounds(load) {
		inBatches(8, func(runs []run) {
			for _, r := range runs {
				from, _ := l.reach(r.window, r.first)
				l.CopyIn(r.shared, from, n*s.Size)
			}
		})
		return
	}
	k := load.Args[0].Kind()
	inBatches(max(1, l.loadsAtOnce(k)/n), func(runs []run) {
		loaded := make([]values, len(runs))
		for i, r := range runs {
			from, _ := l.reach(r.window, r.first)
			loaded[i] = l.unpack(k, l.ld(nvptx.Global, k, n, from, l.Bool(true), nil))
		}
		for i, r := range runs {
			l.st(nvptx.Shared, r.shared, l.Bool(true), l.rounded(load, loaded[i])...)
		}
	})
}

// loadsAtOnce returns how many elements a producer's thread has registers for. It waits for each batch, so it takes them all.
func (l *lowerer) loadsAtOnce(k ir.Kind) int {
	const forScalars, most = 24, 32
	free := min(max(l.role.Registers-forScalars, 2), most)
	return linear.Floor(free * 4 / max(k.Size(), 4))
}

// paddedRun returns the elements in a run that may need padding: 16 bytes, or what there
// are registers for, since the assembler loads a whole run at once. Masks take half of those.
func (l *lowerer) paddedRun(k ir.Kind, s linear.Slabs) int {
	return max(1, min(16, s.Width(), max(l.loadsAtOnce(k)/2*s.Size, nvptx.LeastCopy))/s.Size)
}

// copyPadded copies any tile, choosing for each run how.
func (l *lowerer) copyPadded(load *ir.Op, s linear.Slabs, to *ir.Value) {
	pad, n := l.scalar(load.Args[0]), l.paddedRun(load.Args[0].Kind(), s)
	along := s.Shape.Axis(s.Inner)[:linear.Log2(n)]
	verbatim := isVerbatim(load, s)
	l.forRuns(s, to, l.windowOf(load), s.Shape.Identity(), dealing{l.thread, l.roleThreads(), n, 1}, func(runs []run) {
		w, to := runs[0].window, runs[0].shared
		from, firstInside := l.reach(w, 0)
		_, lastInside := l.reach(w, along.Mask())
		inPieces := func(bytes int, otherwise func()) {
			fits := l.And(l.Bool(verbatim && nvptx.LeastCopy <= bytes && bytes <= n*s.Size), l.divides(bytes, from))
			l.branch(l.And(fits, l.And(firstInside, lastInside)), func() {
				for at := 0; at < n*s.Size; at += bytes {
					l.CopyIn(l.plus(to, at), l.plus(from, at), bytes)
				}
			}, otherwise)
		}
		inPieces(n*s.Size, func() {
			inPieces(nvptx.LeastCopy, func() {
				l.st(nvptx.Shared, to, l.Bool(true), l.rounded(load, l.loadElements(w, nvptx.Global, along, 0, pad))...)
			})
		})
	})
}

// dealing says how the runs of a tile, along its inner axis, are dealt to threads.
type dealing struct {
	id      *ir.Value
	threads int
	length  int // of a run
	batch   int // the most runs that a thread takes at once
}

// run is some elements in a row, in memory and in Slabs.
type run struct {
	window window
	first  uint32    // the index, as seen from the window
	shared *ir.Value // its address in the Slabs
}

// forRuns calls body with each batch of a thread's runs. It is a loop, since a
// producer has few registers. m maps an index of the Slabs to one of w.
func (l *lowerer) forRuns(s linear.Slabs, base *ir.Value, w window, m linear.Map, d dealing, body func(runs []run)) {
	rest, to := s.Shape.Order(s.Inner)[linear.Log2(d.length):], slabsAt(base, s)
	take := func(count int, except uint32) linear.Map {
		bits := rest.Without(except)
		bits = bits[:min(len(bits), linear.Log2(count))]
		rest = rest.Without(bits.Mask())
		return bits
	}
	byThread, inBatch := take(d.threads, 0), take(d.batch, s.Shape.OddBits())
	dealt := slices.Concat(byThread, rest)
	l.when(l.Lt(d.id, l.u32(byThread.Size())), func() {
		w, offset := l.moved(w, byThread.Then(m), d.id), l.apply(byThread.Then(to.offsets), d.id)
		l.repeat(l.u32(0), l.u32(rest.Size()), 1, func(trip *ir.Value) {
			l.when(l.inside(s.Shape, l.Xor(l.apply(byThread, d.id), l.apply(rest, trip)), dealt.Mask(), 0), func() {
				w, offset := l.moved(w, rest.Then(m), trip), l.Xor(offset, l.apply(rest.Then(to.offsets), trip))
				body(each(inBatch.Size(), func(i int) run {
					first := inBatch.Apply(uint32(i))
					return run{w, m.Apply(first), l.displaced(to, offset, dealt.Then(to.offsets).Mask(), to.offsets.Apply(first))}
				}))
			})
		})
	})
}
