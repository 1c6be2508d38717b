package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// fragment is a thread's registers of a tile, with the layout that says which elements they are.
type fragment struct {
	layout    linear.Layout
	registers values
}

func (l *lowerer) fragment(v *ir.Value) fragment { return fragment{l.plan.Layouts[v], l.get(v)} }

// at returns the register that holds an element. The thread's own part of the index is ignored.
func (f fragment) at(index uint32) *ir.Value { return f.registers[f.layout.Register.Preimage(index)] }

// along returns the registers of the elements first ^ run(0), first ^ run(1), ...
func (f fragment) along(run linear.Map, first uint32) values {
	return each(run.Size(), func(i int) *ir.Value { return f.at(first ^ run.Apply(uint32(i))) })
}

// put is the reverse of along.
func (f fragment) put(run linear.Map, first uint32, elements values) {
	for i, x := range slices.Backward(elements) {
		f.registers[f.layout.Register.Preimage(first^run.Apply(uint32(i)))] = x
	}
}

func emptyFragment(layout linear.Layout) fragment {
	return fragment{layout, make(values, layout.Register.Size())}
}

// images lists m(0), m(1), ...
func images(m linear.Map) []uint32 {
	return each(m.Size(), func(i int) uint32 { return m.Apply(uint32(i)) })
}

// rearrange lowers the operations that move nothing between threads.
func (l *lowerer) rearrange(op *ir.Op) values {
	layout := l.plan.Layouts[op.Result()]
	switch op.Code {
	case ir.Item:
		return l.get(op.Args[0])
	case ir.Splat:
		return slices.Repeat(l.get(op.Args[0]), layout.Register.Size())
	case ir.Iota:
		return l.coordinates(layout, schedule.Shape(op.Result()).Coordinate(op.Attr.(int)), ir.I64)
	}
	return l.fragment(op.Args[0]).along(layout.Register.Then(schedule.ViewMap(op)), 0)
}

// coordinates returns the coordinate of each register's element.
func (l *lowerer) coordinates(layout linear.Layout, coordinate linear.Map, k ir.Kind) values {
	own, made := l.Convert(k, l.threadPart(layout, coordinate)), map[uint32]*ir.Value{}
	steps := images(layout.Register.Then(coordinate))
	return each(len(steps), func(r int) *ir.Value {
		if made[steps[r]] == nil {
			made[steps[r]] = l.plus(own, int(steps[r]))
		}
		return made[steps[r]]
	})
}

// element returns register r of each tile.
func element(tiles []values, r int) values {
	return each(len(tiles), func(i int) *ir.Value { return tiles[i][r] })
}

// tabulate builds tiles of n registers from their elements.
func tabulate(n int, element func(r int) values) []values {
	elements := each(n, element)
	return each(len(elements[0]), func(i int) values {
		return each(n, func(r int) *ir.Value { return elements[r][i] })
	})
}

func (l *lowerer) mapTiles(op *ir.Op) {
	compute := func() []values {
		tiles := l.tiles(op.Args)
		if n := len(tiles[0]); n > 1 && n*len(slices.Collect(op.All())) > mostUnrolled {
			return l.mapInLoop(op, tiles)
		}
		return tabulate(len(tiles[0]), func(r int) values { return l.call(op, element(tiles, r)) })
	}
	if body := op.Regions[0].Ops; len(op.Args) == 1 && l.packed[op.Args[0]] != nil && len(op.Results) == 1 && len(body) == 2 && body[0].Code == ir.Convert {
		l.packed[op.Result()] = func() values { return compute()[0] }
		return
	}
	l.define(op, compute()...)
}

// mostUnrolled bounds the operations that one Map becomes.
const mostUnrolled = 1 << 14

// mapInLoop has one copy of a long body. Registers have no run-time index, so
// each trip takes the first element and shifts the rest along.
func (l *lowerer) mapInLoop(op *ir.Op, tiles []values) []values {
	n, state := len(tiles[0]), slices.Concat(tiles...)
	for _, v := range op.Results {
		state = append(state, slices.Repeat(values{l.Const(v.Kind(), 0)}, n)...)
	}
	state = l.count(l.u32(0), l.u32(n), 1, state, func(_ *ir.Value, state values) (shifted values) {
		queues := slices.Collect(slices.Chunk(state, n))
		first := element(queues[:len(tiles)], 0)
		for i, last := range slices.Concat(first, l.call(op, first)) {
			shifted = append(append(shifted, queues[i][1:]...), last)
		}
		return shifted
	})
	return slices.Collect(slices.Chunk(state, n))[len(tiles):]
}

// afresh hides from the assembler that a tile is the one it has seen, by an xor with a zero that it cannot know.
func (l *lowerer) afresh(op *ir.Op, pass int) {
	zero, words := l.Select(l.is(l.launch(), 0), l.u32(pass), l.u32(0)), l.pack(l.get(op.Args[0]))
	if words[0].Kind() == ir.U32 {
		words = each(len(words), func(i int) *ir.Value { return l.Xor(words[i], zero) })
	}
	l.definePacked(op.Result(), l.plan.Layouts[op.Result()].Register, words)
}

// selectAll is Select on each part of an element.
func (l *lowerer) selectAll(cond *ir.Value, x, y values) values {
	return each(len(x), func(i int) *ir.Value { return l.Select(cond, x[i], y[i]) })
}
