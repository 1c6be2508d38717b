package lower

import (
	"slices"
	"sync"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// accumulators has the banks of the sums in flight.
type accumulators struct {
	plan.Banks
	banks map[*ir.Value]values
}

func (a accumulators) of(v *ir.Value) values { return a.banks[a.Of(v)] }

// declareAccumulators makes the banks: one for each instruction of a step along K. They hold the registers that are made, in order.
func (l *lowerer) declareAccumulators() {
	l.sums = accumulators{plan.BanksOf(l.source.Code()), map[*ir.Value]values{}}
	for _, op := range l.source.Code().Collect(ir.MMA) {
		if sums, perBank := op.Result(), op.Attr.(ir.MMAAttr).Width/2; l.tensor == nil && plan.IsAsync(op) && l.sums.of(sums) == nil {
			l.sums.banks[l.sums.Of(sums)] = each(sums.Type.PerThread()/perBank, func(int) *ir.Value {
				return l.Op(ir.Bank, perBank, nil, ir.Scalar(sums.Kind())).Result()
			})
		}
	}
}

// fill puts sums in their banks.
func (l *lowerer) fill(banks, sums values) {
	for i, x := range sums {
		perBank := len(sums) / len(banks)
		l.set(banks[i/perBank], i%perBank, x)
	}
}

// warpgroupProduct starts a product in its banks. acc is the registers of the sums, or nil if they are in flight there.
func (l *lowerer) warpgroupProduct(p product, sums *ir.Value, acc values) {
	a, b, banks, held := p.a, p.b, l.sums.of(sums), p.shape.Held(p.sums.Register)
	fresh := acc != nil && !slices.ContainsFunc(acc, func(x *ir.Value) bool { return !x.IsInt(0) })
	if acc != nil && !fresh {
		l.fill(banks, withoutPadding(sums.Type, acc))
	}
	operandA, operandB := l.operands(p, a), l.operands(p, b)
	var steps []nvptx.Step
	for k := 0; k < p.depth; k += p.Depth {
		for i := range banks {
			first := held[i*p.Width/2]
			x := operandA(a.ofSum.Apply(first) | a.k.Apply(uint32(k)))
			y := operandB(b.ofSum.Apply(first) | b.k.Apply(uint32(k)))
			steps = append(steps, nvptx.Step{Bank: i, A: x, B: y, Adds: !fresh || k > 0})
		}
	}
	l.StartProduct(p.Product, banks, steps, a.slabs.Inner == 0, b.slabs.Inner == 1)
}

// operands returns a function that gives wgmma the part of a factor that starts at an index.
func (l *lowerer) operands(p product, f factor) func(first uint32) nvptx.Factor {
	if f.base == nil {
		renew := l.renewer()
		return func(first uint32) nvptx.Factor {
			return nvptx.Factor{Registers: renew(l.pack(f.along(instructionRun(f, eighthRow(f.slabs.Shape)), first)))}
		}
	}
	// A warpgroup's four warps share one descriptor.
	group := slices.Concat(linear.Map{0, 0}, p.sums.Warp[2:]).Then(f.ofSum).Then(f.slabs.Plain())
	base := l.displaced(slabsAt(f.base, f.slabs), l.apply(group, l.warp), group.Mask(), 0)
	return l.descriptors(base, f.slabs, f.k.Mask() != f.slabs.Shape.Axis(f.slabs.Inner).Mask())
}

// descriptors returns a function that describes the part of a factor in shared memory that starts at an index.
func (l *lowerer) descriptors(base *ir.Value, s linear.Slabs, transposed bool) func(first uint32) nvptx.Factor {
	width, leading := s.Width(), 16
	if transposed {
		if leading = s.Stride(); s.Swizzle() == 0 { // 8 columns, whose K goes on in the next 8 rows
			leading = 8 * width
		}
	}
	describe := l.Descriptors(base, width, leading)
	return func(first uint32) nvptx.Factor { return describe(s.Place(first)) }
}

// renewer returns a function that makes anew, in each trip, the words of a factor that the loop in hand does not change.
// Given the same registers for every trip, ptxas may lend them to another product in between.
func (l *lowerer) renewer() func(words values) values {
	loop := l.Region.Owner
	for loop != nil && loop.Code != ir.Loop {
		loop = loop.Owner()
	}
	fixed := map[*ir.Value]bool{}
	var isFixed func(v *ir.Value) bool
	isFixed = func(v *ir.Value) bool {
		if !v.DefinedInside(loop) {
			return true
		} else if _, known := fixed[v]; !known {
			fixed[v] = v.Def != nil && len(v.Def.Regions) == 0 && v.Def.OwnEffect() == ir.Pure &&
				!slices.ContainsFunc(v.Def.Args, func(arg *ir.Value) bool { return !isFixed(arg) })
		}
		return fixed[v]
	}
	ones := sync.OnceValue(func() *ir.Value { return l.Ballot(l.Bool(true)) }) // it cannot be moved out of the loop
	return func(words values) values {
		if loop == nil || slices.ContainsFunc(words, func(v *ir.Value) bool { return !isFixed(v) }) {
			return words
		}
		return each(len(words), func(i int) *ir.Value { return l.And(l.Bitcast(ir.U32, words[i]), ones()) })
	}
}

// wait waits for a product, and reads its sums.
func (l *lowerer) wait(op *ir.Op) {
	if l.tensor != nil {
		l.tensorWait(op)
		return
	}
	if l.source.IsHeldBack(op) { // the assembler moves no wait across a branch that it cannot decide
		l.until(func() *ir.Value { return l.Not(l.is(l.Ballot(l.Bool(true)), 0)) })
	}
	l.AwaitProducts(op.Attr.(int))
	if len(l.users[op.Result()]) == 0 { // another product may have them
		return
	}
	var sums values
	for _, bank := range l.sums.of(op.Args[0]) {
		sums = append(sums, each(bank.Def.Attr.(int), func(r int) *ir.Value { return l.read(bank, r) })...)
	}
	l.define(op, l.withPadding(op.Result().Type, sums))
}

// prime puts sums in their banks, or makes a stage that is none.
func (l *lowerer) prime(op *ir.Op) {
	if !op.Result().Type.Tile {
		l.define(op, values{l.u32(noStage)})
		return
	} else if l.tensor != nil {
		l.tensorPrime(op)
		return
	}
	l.fill(l.sums.of(op.Result()), withoutPadding(op.Args[0].Type, l.get(op.Args[0])))
}
