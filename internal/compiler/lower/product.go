package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// product is an MMA, with what a thread has of its factors.
type product struct {
	nvptx.Product
	shape  linear.Shape // of the sums
	depth  int
	sums   linear.Layout
	a, b   factor
	scales values // of a and b, if they have any
}

// factor is an operand of a product, in registers or in shared memory.
type factor struct {
	fragment // how the instruction takes it from registers; there are none if it has a base
	kind     ir.Kind
	slabs    linear.Slabs
	base     *ir.Value
	k        linear.Map // the index bits of its K axis
	ofSum    linear.Map // from the index of a sum to that of its first element here
}

func (l *lowerer) product(op *ir.Op) {
	p := product{Product: nvptx.Product{MMAAttr: op.Attr.(ir.MMAAttr), A: op.Args[0].Kind(), B: op.Args[1].Kind()}, sums: op.Result().Type.Layout()}
	p.shape, p.depth, p.scales = op.Result().Type.Shape(), op.Args[0].Type.Dim(1), op.Args[3:]
	for outer, f := range []*factor{&p.a, &p.b} {
		v := op.Args[outer]
		shape := v.Type.Shape()
		*f = factor{kind: v.Kind(), slabs: v.Type.Slabs(), k: shape.Axis(1 - outer), ofSum: plan.SumsToFactor(p.sums, shape, outer)}
		if p.Unit != ir.Threadwise {
			f.layout = plan.FactorLayout(op, outer)
		}
		if plan.IsShared(v) {
			f.base = l.scalar(v)
		} else {
			f.registers = l.get(v)
		}
	}
	switch acc := l.get(op.Args[2]); p.Unit {
	case ir.Threadwise:
		l.define(op, l.scalarProduct(p, acc))
	case ir.Warpwise:
		l.define(op, l.warpProduct(p, acc, nestOf(op)))
	case ir.CTAwise:
		l.tensorProduct(op, acc)
	case ir.Warpgroupwise:
		l.warpgroupProduct(p, op.Result(), acc)
	}
}

// instructionRun lists the elements of a factor that a thread gives one tensor-core instruction.
func instructionRun(f factor, rows linear.Map) linear.Map {
	word := plan.WordBits(f.kind.Size())
	return slices.Concat(f.k[:word], rows, f.k[word+2:word+3])
}

// eighthRow is the index bit that tells the two rows of a thread's sums apart, or 0 if there are too few.
func eighthRow(shape linear.Shape) linear.Map {
	return linear.Map{shape.Axis(0).Apply(8)}
}

// nestOf returns the outermost of the loops that lie around op with no branch between, or nil.
func nestOf(op *ir.Op) (loop *ir.Op) {
	for op = op.Owner(); op.Code == ir.Loop; op = op.Owner() {
		loop = op
	}
	return loop
}

// warpProduct multiplies by mma.sync, one step along K at a time.
func (l *lowerer) warpProduct(p product, acc values, loop *ir.Op) values {
	a, b := p.a, p.b
	sums := fragment{p.sums, slices.Clone(acc)}
	piece := slices.Concat(linear.Map{p.shape.Axis(1).Apply(1)}, eighthRow(p.shape))
	for k := 0; k < p.depth; k += p.Depth {
		step := func(f factor) fragment {
			layout, first := f.layout.Without(f.k[linear.Log2(p.Depth):].Mask()), f.k.Apply(uint32(k))
			if f.base == nil {
				return fragment{layout, f.along(layout.Register, first)}
			}
			from := slabsAt(f.base, f.slabs)
			from.first, from.loop = first, loop
			return l.readShared(layout, f.kind, from, true)
		}
		x, y := step(a), step(b)
		for _, first := range p.shape.Held(p.sums.Register.Without(piece.Mask())) {
			u := l.pack(x.along(instructionRun(a, eighthRow(a.slabs.Shape)), a.ofSum.Apply(first)))
			v := l.pack(y.along(instructionRun(b, nil), b.ofSum.Apply(first)))
			if old := sums.along(piece, first); len(p.scales) == 0 {
				sums.put(piece, first, l.WarpProduct(p.Product, u, v, old))
			} else {
				sums.put(piece, first, l.ScaledWarpProduct(p.Product, u, v, old, p.scales[0].Kind(), l.scaleWord(p, 0, k, first), l.scaleWord(p, 1, k, first)))
			}
		}
	}
	return sums.registers
}

// scalarProduct multiplies in the kind of the sums, in a loop along K.
func (l *lowerer) scalarProduct(p product, acc values) values {
	a, b := p.a, p.b
	depth, kind := min(4, 1<<linear.Log2(p.depth)), acc[0].Kind()
	return l.count(l.u32(0), l.u32(p.depth), depth, acc, func(k *ir.Value, sums values) values {
		step := func(f factor) fragment {
			from := slabsAt(f.base, f.slabs)
			steps := f.k.Keep(^f.k[:linear.Log2(depth)].Mask())
			from.flip, from.flips = l.apply(steps, k), steps.Mask()
			x := l.readShared(p.sums.Through(f.ofSum).Filled(f.k[:linear.Log2(depth)].Mask()), f.kind, from, false)
			for i, e := range x.registers {
				x.registers[i] = l.Convert(kind, e)
			}
			return x
		}
		x, y := step(a), step(b)
		return each(len(sums), func(r int) *ir.Value {
			sum, index := sums[r], p.sums.Register.Apply(uint32(r))
			if !p.shape.Holds(index) {
				return sum
			}
			for i := range uint32(depth) {
				u, v := x.at(a.ofSum.Apply(index)|a.k.Apply(i)), y.at(b.ofSum.Apply(index)|b.k.Apply(i))
				if kind.IsFloat() {
					sum = l.Value(ir.FMA, nil, sum.Type, u, v, sum)
				} else {
					sum = l.Add(sum, l.Mul(u, v))
				}
			}
			return sum
		})
	})
}
