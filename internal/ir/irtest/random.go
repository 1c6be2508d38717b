package irtest

import (
	"flag"
	"math/rand/v2"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

type generator struct {
	*ir.Builder
	r       *rand.Rand
	base    *ir.Value
	visible []*ir.Value
	open    []*ir.Op
	next    map[*ir.Op][]*ir.Value // of a Loop: what its counters are next time
	stores  int
}

var effort = flag.Uint64("effort", 1, "multiplies the number of random Funcs")

// Seeds returns how many Funcs to try, for a test that usually tries n.
func Seeds(n uint64) uint64 { return n * *effort }

func newGenerator(r *rand.Rand, target string) *generator {
	f := ir.NewFunc("random", nil)
	f.Recipe = abi.Recipe{Entry: "random", Target: target, Threads: 1, ArgBytes: 8}
	g := &generator{Builder: ir.NewBuilder(f), r: r, next: map[*ir.Op][]*ir.Value{}}
	g.Level = ir.ThreadLevel
	g.base = g.Value(ir.Asm, ir.ParseAssembly(argument, ir.Pure), ir.Scalar(ir.U64))
	return g
}

// Random returns a Func of one thread that always ends, and whose every output is defined.
func Random(r *rand.Rand, target string) *ir.Func {
	g := newGenerator(r, target)
	g.statements(8, 3)
	g.Exit(nil)
	return g.Func
}

// Conversions returns a Func that converts inputs of one kind to every other, alone and through packed words.
func Conversions(from ir.Kind, target string) *ir.Func {
	g := newGenerator(rand.New(rand.NewPCG(0, 0)), target)
	n := 0
	input := func(k ir.Kind) *ir.Value { n++; return g.input(k, n%inputs) }
	for to := ir.I8; to <= ir.E5M2; to++ {
		convert := func(to ir.Kind) *ir.Value { return g.Convert(to, input(from)) }
		g.store(g.hide(convert(to)))
		if to.Size() <= 2 {
			word := g.hide(g.packed(to, convert))
			for i := range 4 / to.Size() {
				g.store(g.Value(ir.Unpack, i, ir.Scalar(to), word))
			}
		}
	}
	g.Exit(nil)
	return g.Func
}

func (g *generator) statements(n, depth int) {
	for range n {
		switch choice := g.r.IntN(8); {
		case choice < 3 && depth > 0:
			g.compound(pick(g.r, ir.Block, ir.If, ir.If, ir.Loop, ir.Loop), depth-1)
		case choice < 5 && len(g.open) > 0:
			g.When(g.value(ir.Bool, 2), func() { g.jump(pick(g.r, g.open...)) })
		case choice < 7:
			g.store(g.value(g.kind(), 3))
		case g.r.IntN(4) == 0:
			g.masks()
		case g.r.IntN(4) == 0:
			g.differences()
		}
	}
}

// masks stores comparisons that differ only in a constant.
func (g *generator) masks() {
	k, code := pick(g.r, integers...), pick(g.r, ir.Eq, ir.Lt, ir.Le)
	x, y := g.value(pick(g.r, k, ir.U8, ir.U32), 1), g.value(k, 1)
	for range 5 {
		g.store(g.Binary(code, g.Convert(k, g.Binary(pick(g.r, ir.Add, ir.Add, ir.Xor), x, g.Int(x.Kind(), g.r.IntN(40)-8))), y))
	}
}

// differences stores those of two columns and two rows.
func (g *generator) differences() {
	k := pick(g.r, integers...)
	two := func() []*ir.Value {
		x := g.value(pick(g.r, k, ir.U8, ir.I32), 1)
		return []*ir.Value{g.Convert(k, x), g.Convert(k, g.Binary(pick(g.r, ir.Add, ir.Or), x, g.Int(x.Kind(), g.r.IntN(40)-8)))}
	}
	rows := two()
	for _, column := range two() {
		g.store(g.Add(g.Sub(column, rows[0]), g.Mul(g.Sub(column, rows[1]), g.Int(k, 3))))
	}
}

func (g *generator) store(v *ir.Value) {
	if k := v.Kind(); k.IsFloat() || k.IsNarrow() {
		v = g.Convert(ir.F64, v)
		v = g.Bitcast(ir.U64, g.Select(g.Ne(v, v), g.Float(ir.F64, 1e99), v))
	}
	k := pick(g.r, ir.I32, ir.U32, ir.I64)
	slot := g.Xor(g.And(g.leaf(k), g.Int(k, 1)), g.Int(k, g.stores%outputs))
	g.stores += 2
	address := g.Add(g.base, g.Convert(ir.U64, g.Mul(g.Add(slot, g.Int(k, inputs)), g.Int(k, 8))))
	g.Op(ir.Asm, ir.ParseAssembly(store, ir.Writes), []*ir.Value{address, g.Convert(ir.U64, v)})
}

func (g *generator) values(like []*ir.Value) (values []*ir.Value) {
	for _, v := range like {
		values = append(values, g.value(v.Kind(), g.r.IntN(3)))
	}
	return values
}

func (g *generator) jump(target *ir.Op) {
	defer func(n int) { g.visible = g.visible[:n] }(len(g.visible))
	if counters := g.next[target]; counters != nil && g.r.IntN(5) > 0 {
		g.Continue(target, append(counters[:2:2], g.values(target.Args[2:])...)...)
	} else {
		g.Exit(target, g.values(target.Results)...)
	}
}

func (g *generator) compound(code ir.Code, depth int) {
	var args []*ir.Value
	regions := 1
	switch code {
	case ir.If:
		args, regions = append(args, g.value(ir.Bool, 2)), 2
	case ir.Loop:
		args = append(args, g.Int(ir.I32, 0), g.value(pick(g.r, integers...), g.r.IntN(2)))
		for k := range g.r.IntN(4) {
			args = append(args, g.leaf(pick(g.r, g.kind(), args[k].Kind())))
		}
	}
	op := g.Op(code, nil, args)
	for range g.r.IntN(3) {
		g.AddResult(op, ir.Scalar(g.kind()))
	}
	visible := len(g.visible)
	g.open = append(g.open, op)
	for range regions {
		g.In(op.AddRegion(), func() {
			if code == ir.Loop {
				g.count(op)
			}
			g.statements(g.r.IntN(4), depth)
			g.jump(pick(g.r, op, op, op, op, pick(g.r, g.open...)))
		})
		g.visible = g.visible[:visible]
	}
	g.open = g.open[:len(g.open)-1]
	g.visible = append(g.visible, op.Results...)
	for _, v := range op.Results {
		g.store(v)
	}
}

// count starts a Loop's body. The first parameter makes sure that it ends, and the second counts as a user's would.
func (g *generator) count(loop *ir.Op) {
	bound := g.leaf(loop.Args[1].Kind())
	for _, v := range loop.Args {
		g.visible = append(g.visible, g.AddParam(g.Region, v.Type))
	}
	trips, i := g.Region.Params[0], g.Region.Params[1]
	for _, ends := range []*ir.Value{g.Le(g.Int(ir.I32, 5), trips), pick(g.r, g.Le(bound, i), g.Lt(bound, i), g.Lt(i, bound))} {
		g.When(ends, func() { g.jump(loop) })
	}
	step := pick(g.r, g.Int(i.Kind(), 1), g.Int(i.Kind(), -1), g.leaf(i.Kind()))
	g.next[loop] = []*ir.Value{g.Add(trips, g.Int(ir.I32, 1)), g.Add(i, step)}
}
