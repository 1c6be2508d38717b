package lower

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Reduce, Scan and Sort are butterflies: each step pairs the elements whose
// coordinates differ in one bit, wherever the layout has put that bit.

// pair is an element and its partner across a bit.
type pair struct {
	own, other values
	upper      *ir.Value // own has the bit set
}

func (l *lowerer) ordered(p pair) (lower, upper values) {
	return l.selectAll(p.upper, p.other, p.own), l.selectAll(p.upper, p.own, p.other)
}

// arguments orders a pair for the function of a Reduce or Scan, if that needs it.
func (l *lowerer) arguments(op *ir.Op, p pair) (x, y values) {
	if op.Attr.(ir.Along).Unordered {
		return p.own, p.other
	}
	return l.ordered(p)
}

// hasBit reports whether the index of register r's element has a bit set.
func (l *lowerer) hasBit(layout linear.Layout, r int, bit uint32) *ir.Value {
	if layout.Register.Mask()&bit != 0 {
		return l.Bool(layout.Register.Apply(uint32(r))&bit != 0)
	}
	return l.Not(l.is(l.masked(l.thread, int(layout.Threads().Preimage(bit))), 0))
}

// pairs fetches the partner of each element.
func (l *lowerer) pairs(shape linear.Shape, layout linear.Layout, tiles []values, bit uint32) []pair {
	others := each(len(tiles), func(i int) values {
		f := fragment{layout, tiles[i]}
		switch {
		case layout.Register.Mask()&bit != 0:
			return f.along(layout.Register, bit)
		case layout.Lane.Mask()&bit != 0:
			return each(len(f.registers), func(r int) *ir.Value {
				return l.shuffle(nvptx.Flipped, f.registers[r], l.u32(int(layout.Lane.Preimage(bit))), l.u32(nvptx.AllLanes))
			})
		}
		return l.exchange(shape, f, layout, bit)
	})
	return each(len(tiles[0]), func(r int) pair {
		return pair{element(tiles, r), element(others, r), l.hasBit(layout, r, bit)}
	})
}

func (l *lowerer) axisOf(op *ir.Op) (linear.Layout, linear.Map) {
	return op.Args[0].Type.Layout(), op.Args[0].Type.Shape().Axis(op.Attr.(ir.Along).Axis)
}

func (l *lowerer) reduce(op *ir.Op) {
	shape, layout, bits := op.Args[0].Type.Shape(), op.Args[0].Type.Layout(), plan.ReduceOrder(op)
	tiles := l.tiles(op.Args)
	if l.span == 1 && isVote(op) {
		l.define(op, values{l.vote(op, tiles[0])})
		return
	}
	for _, bit := range bits {
		if layout.Warp.Mask()&bit != 0 {
			gathered := intoWarp(layout, bits.Mask())
			tiles, layout = l.exchangeParts(op, tiles, layout, gathered), gathered
		}
		if (layout.Register.Mask()|layout.Threads().Mask())&bit == 0 {
			continue
		}
		if code, ok := op.Operator(); ok && nvptx.ReducesLanes(code, op.Args[0].Kind()) && layout.Lane.Mask()&bit != 0 && spansLanes(code, layout.Lane, bits.Mask()&^shape.OddBits()) {
			tiles[0] = each(len(tiles[0]), func(r int) *ir.Value { return l.ReduceLanes(code, tiles[0][r]) })
			layout = layout.Without(layout.Lane.Mask())
			continue
		}
		pairs := l.pairs(shape, layout, tiles, bit)
		if layout.Register.Mask()&bit != 0 {
			pairs = slices.DeleteFunc(pairs, func(p pair) bool { return p.upper.IsInt(1) })
		}
		layout = layout.Without(bit)
		// What has been combined so far is padding if its first index is.
		tiles = tabulate(len(pairs), func(r int) values {
			index := layout.Register.Apply(uint32(r)) | bit
			x, y := l.arguments(op, pairs[r])
			both := l.callOnElements(op, l.holds(shape, layout, index), x, y)
			if odd := shape.Odd(op.Attr.(ir.Along).Axis).Mask(); bit&odd != 0 {
				lower, _ := l.ordered(pairs[r])
				return l.selectAll(l.holds(shape, layout.Without(^odd), index&odd), both, lower)
			}
			return both
		})
	}
	l.define(op, tiles...)
}

// isVote reports whether a Reduce asks if any, or all, of a tile is true, and several warps hold that with no padding.
func isVote(op *ir.Op) bool {
	code, ok := op.Operator()
	t := op.Args[0].Type
	return ok && (code == ir.Or || code == ir.And) && t.Kind == ir.Bool && op.Result().Type.Len() == 1 &&
		t.Shape().OddBits() == 0 && t.Layout().Warp.Mask() != 0
}

// vote has the barrier itself combine the threads' answers.
func (l *lowerer) vote(op *ir.Op, elements values) *ir.Value {
	code, _ := op.Operator()
	all, decided := l.Bool(code == ir.And), l.Bool(false)
	for _, x := range elements {
		decided = l.Or(decided, l.Ne(x, all))
	}
	// Unless lanes vote too, the assembler takes a branch on the answer to part them, and keeps nothing after it in uniform registers.
	return l.Eq(l.is(l.Ballot(l.agree(decided, false)), 0), all)
}

// spansLanes reports whether to combine all lanes is to combine along some bits. Copies change no minimum or maximum.
func spansLanes(code ir.Code, lanes linear.Map, bits uint32) bool {
	return lanes.Mask()&^bits == 0 && (lanes.Kernel() == 0 || code != ir.Add)
}

// exchangeParts passes what is left of the operands of a Reduce between the warps, with one wait for all if there is room.
func (l *lowerer) exchangeParts(op *ir.Op, tiles []values, from, to linear.Layout) []values {
	sizes, total := plan.ExchangedBytes(op)
	mailbox := op.Attr.(ir.Along).Mailbox
	if mailbox == 0 && total > l.scratch.Bytes {
		return each(len(tiles), func(i int) values { return l.exchange(op.Args[0].Type.Shape(), fragment{from, tiles[i]}, to, 0) })
	}
	var place slot
	if mailbox == 0 {
		place.parts = l.takeScratch(total)
	} else {
		place = l.takeSlot(op, total)
	}
	base := place.parts
	all := to.Register.Mask() | to.Threads().Mask()
	parts := each(len(tiles), func(i int) buffer {
		part := buffer{base: base, shape: op.Args[0].Type.Shape(), offsets: linear.Exchange(from, to, 1<<bits.Len32(all), op.Args[i].Kind().Size())}
		base = l.plus(base, sizes[i])
		return part
	})
	if mailbox == 0 {
		for i, part := range parts {
			l.writeShared(fragment{from, tiles[i]}, part, l.owns(from))
		}
		l.publishScratch()
	} else {
		l.post(place, from, tiles, parts)
	}
	return each(len(tiles), func(i int) values { return l.readShared(to, op.Args[i].Kind(), parts[i], true).registers })
}

// intoWarp moves the bits of mask from the warps to lanes that hold copies, or else to registers.
func intoWarp(layout linear.Layout, mask uint32) linear.Layout {
	to := linear.Layout{Register: slices.Clone(layout.Register), Lane: slices.Clone(layout.Lane), Warp: layout.Warp.Keep(^mask)}
	for _, bit := range layout.Warp.Keep(mask).Without(0) {
		if free := slices.Index(to.Lane, 0); free >= 0 {
			to.Lane[free] = bit
		} else {
			to.Register = append(to.Register, bit)
		}
	}
	return to
}

// A prefix is what some elements come to, where there are any.
type prefix struct {
	total values
	any   *ir.Value
}

func (l *lowerer) scan(op *ir.Op) {
	layout, bits := l.axisOf(op)
	tiles := l.tiles(op.Args)
	prefixes := each(len(tiles[0]), func(r int) prefix { return prefix{element(tiles, r), l.Bool(true)} })
	l.sweep(op, layout, tiles, bits, prefixes)
	l.define(op, tabulate(len(prefixes), func(r int) values { return prefixes[r].total })...)
}

// sweep puts before each prefix all runs that precede its own along bits. It is given the totals of the runs, which each step doubles.
// A bit of the registers halves the totals that a thread holds, so the steps after it are made on those, and put in once.
func (l *lowerer) sweep(op *ir.Op, layout linear.Layout, totals []values, bits linear.Map, prefixes []prefix) {
	shape, runs := op.Args[0].Type.Shape(), layout
	prepend := func(r int, earlier prefix) {
		own := prefixes[r]
		both := l.either(l.And(earlier.any, own.any), func() values {
			return l.callOnElements(op, l.holds(shape, runs, runs.Register.Apply(uint32(r))), earlier.total, own.total)
		}, func() values { return own.total })
		prefixes[r] = prefix{l.selectAll(own.any, both, earlier.total), l.Or(own.any, earlier.any)}
	}
	for i, bit := range bits {
		pairs := l.pairs(shape, layout, totals, bit)
		for r, p := range pairs {
			prepend(r, prefix{p.other, p.upper})
		}
		if i == len(bits)-1 {
			return
		}
		halves := layout.Register.Mask()&bit != 0
		pairs, layout = slices.DeleteFunc(pairs, func(p pair) bool { return halves && p.upper.IsInt(1) }), layout.Without(bit)
		_, axis := l.axisOf(op)
		scanned := axis.Mask() &^ bits[i+1:].Mask() // only padding follows a run that ends in padding
		totals = tabulate(len(pairs), func(r int) values {
			lower, upper := l.arguments(op, pairs[r])
			return l.callOnElements(op, l.holds(shape, layout, layout.Register.Apply(uint32(r))|scanned), lower, upper)
		})
		if halves {
			outer := each(len(pairs), func(r int) prefix { return prefix{element(totals, r), l.Bool(false)} })
			l.sweep(op, layout, totals, bits[i+1:], outer)
			for r := range prefixes {
				prepend(r, outer[layout.Register.Preimage(runs.Register.Apply(uint32(r))&^bit)])
			}
			return
		}
	}
}
