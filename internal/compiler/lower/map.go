package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

func (l *lowerer) mapTiles(op *ir.Op) {
	compute := func() []values {
		tiles, t := l.tiles(op.Args), op.Args[0].Type
		if n := t.PerThread(); n > 1 && n*len(slices.Collect(op.All())) > ir.MaxMapCode {
			return l.mapInLoop(op, tiles)
		} else if n > 1 && looksUp(op) {
			return l.lookUp(op, tiles)
		}
		return tabulate(len(tiles[0]), func(r int) values { return l.callOnElements(op, l.isElement(t, r), element(tiles, r)) })
	}
	if plan.IsConversion(op) && l.packed[op.Args[0]] != nil {
		l.packed[op.Result()] = func() values { return compute()[0] }
		return
	}
	l.define(op, compute()...)
	for _, v := range op.Results {
		// Pairs are rounded as they are packed. The product finds them made here, where the schedule has room for both.
		if v.Kind().Size() < 4 && slices.ContainsFunc(l.users[v], plan.IsAsync) {
			l.pack(l.get(v))
		}
	}
}

// mapInLoop has one copy of a long body. Registers have no run-time index, so
// each trip takes the first element and shifts the rest along.
func (l *lowerer) mapInLoop(op *ir.Op, tiles []values) []values {
	t := op.Args[0].Type
	tiles = append(tiles, each(len(tiles[0]), func(r int) *ir.Value { return l.isElement(t, r) }))
	n, state := t.PerThread(), slices.Concat(each(len(tiles), func(i int) values { return withoutPadding(t, tiles[i]) })...)
	for _, v := range op.Results {
		state = append(state, l.zeros(v.Kind(), n)...)
	}
	state = l.count(l.u32(0), l.u32(n), 1, state, func(_ *ir.Value, state values) (shifted values) {
		queues := slices.Collect(slices.Chunk(state, n))
		first := element(queues[:len(tiles)], 0)
		isElement := l.Or(first[len(op.Args)], l.Bool(t.Shape().OddBits() == 0))
		for i, last := range slices.Concat(first, l.callOnElements(op, isElement, first[:len(op.Args)])) {
			shifted = append(append(shifted, queues[i][1:]...), last)
		}
		return shifted
	})
	return each(len(op.Results), func(i int) values { return l.withPadding(t, state[(len(tiles)+i)*n:][:n]) })
}

// opaque hides from the assembler that a tile is the one it has seen, by an operation that it cannot know to do nothing.
func (l *lowerer) opaque(op *ir.Op) {
	hidden := func(n int) *ir.Value { return l.Select(l.is(l.launch(), 0), l.u32(op.Attr.(int)), l.u32(n)) }
	v, words := op.Result(), l.pack(l.get(op.Args[0]))
	switch {
	case words[0].Kind() != ir.U32:
		l.definePacked(v, v.Type.Layout().Register, words)
	case v.Kind() == ir.BF16: // which is widened by shifts and masks of the whole word
		l.definePacked(v, v.Type.Layout().Register, each(len(words), func(i int) *ir.Value { return l.Xor(words[i], hidden(0)) }))
	default:
		// Each half gets a word of its own. Short of registers, ptxas computes a word again, and then looks for its upper half in the next register.
		var elements values
		for _, word := range words {
			for _, bytes := range []int{0x10, 0x32} {
				half := l.unpack(v.Kind(), values{l.Compute("prmt.b32", ir.U32, word, l.u32(0), hidden(bytes))})
				elements = append(elements, half[:len(half)/2]...)
			}
		}
		l.define(op, elements)
	}
}
