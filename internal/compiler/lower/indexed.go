package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// indexed lowers Gather, Scatter and ScatterAdd. A thread moves runs of neighbours
// at once, if each of its runs is aligned, and all of it is masked alike.
func (l *lowerer) indexed(op *ir.Op) {
	ptr, offsets, masks := op.Args[1], l.fragment(op.Args[2]), l.fragment(op.Args[3])
	k, layout := op.Args[0].Kind(), offsets.layout
	run := ir.Attr[ir.IndexedAttr](op).Run
	isElement := fragment{layout, each(layout.Register.Size(), func(r int) *ir.Value { return l.isElement(op.Args[3].Type, r) })}
	masks.registers = each(len(masks.registers), func(r int) *ir.Value { return l.And(masks.registers[r], isElement.registers[r]) })
	order := slices.Concat(run, layout.Register.Without(run.Mask()))
	runs := slices.Collect(slices.Chunk(images(order), run.Size()))
	address := func(index uint32) *ir.Value { return l.offset(l.scalar(ptr), offsets.at(index)) }
	aligned, whole := l.Bool(len(run) > 0), l.Bool(true)
	for _, indices := range runs {
		aligned = l.And(aligned, l.Or(l.Not(isElement.at(indices[0])), l.divides(len(indices)*k.Size(), address(indices[0]))))
		whole = l.And(whole, l.alike(masks.along(run, indices[0])))
	}
	byRuns := l.And(aligned, whole)
	// access calls move on each n elements of each run.
	access := func(n int, move func(first uint32, part linear.Map) values) func() values {
		return func() (words values) {
			for _, indices := range runs {
				var elements values
				for part := range slices.Chunk(indices, n) {
					elements = append(elements, move(part[0], run[:linear.Log2(n)])...)
				}
				if elements != nil {
					words = append(words, l.pack(elements)...)
				}
			}
			return words
		}
	}
	if op.Code == ir.Gather {
		load := func(first uint32, part linear.Map) values {
			return l.unpack(k, l.ld(l.loadSpace(ptr), k, part.Size(), address(first), masks.at(first), l.scalar(op.Args[0])))
		}
		l.definePacked(op.Result(), order, l.either(byRuns, access(run.Size(), load), access(1, load)))
		return
	}
	data := l.fragment(op.Args[0])
	store := func(first uint32, part linear.Map) values {
		if op.Code == ir.Scatter {
			l.st(l.space(ptr), address(first), masks.at(first), data.along(part, first)...)
		} else {
			l.when(masks.at(first), func() { l.addRun(l.space(ptr), address(first), data.along(part, first)) })
		}
		return nil
	}
	l.when(l.owns(layout), func() { l.either(byRuns, access(run.Size(), store), access(1, store)) })
}

// alike is true only if the masks of a run are equal. It compares them term by term, since
// the tests of a row then cancel out, and those of the columns are the same for all rows.
func (l *lowerer) alike(masks values) *ir.Value {
	if !slices.ContainsFunc(masks, func(mask *ir.Value) bool { return !mask.Is(ir.And) }) {
		terms := func(side int) values {
			return each(len(masks), func(i int) *ir.Value { return masks[i].Def.Args[side] })
		}
		return l.And(l.alike(terms(0)), l.alike(terms(1)))
	}
	equal := l.Bool(true)
	for _, mask := range masks[1:] {
		equal = l.And(equal, l.Eq(mask, masks[0]))
	}
	return equal
}
