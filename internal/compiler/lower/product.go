package lower

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// factor is an operand of a product, in registers or in shared memory.
type factor struct {
	schedule.Factor
	kind      ir.Kind
	registers values
	base      *ir.Value
	k         linear.Map // the index bits of its K axis
	ofSum     linear.Map // from the index of a sum to that of its first element here
}

func (f factor) buffer() buffer { return buffer{base: f.base, offsets: f.Slabs.Offsets()} }

func (l *lowerer) product(op *ir.Op) {
	p := l.plan.Products[op]
	var scratch *ir.Value
	if p.ScratchBytes() > 0 {
		scratch = l.takeScratch(p.ScratchBytes())
	}
	var factors [2]factor
	for outer, planned := range []schedule.Factor{p.A, p.B} {
		v, shape := op.Args[outer], planned.Slabs.Shape
		f := factor{Factor: planned, kind: v.Kind(), k: shape.Axis(1 - outer), ofSum: schedule.SumsToFactor(p.Sums, shape, outer)}
		switch f.Place {
		case schedule.InRegisters:
			f.registers = l.get(v)
		case schedule.InRing:
			f.base = l.scalar(v)
		case schedule.InScratch:
			f.base, scratch = scratch, l.plus(scratch, f.ScratchBytes())
			l.writeShared(l.fragment(v), f.buffer(), l.owns(l.plan.Layouts[v]))
		}
		factors[outer] = f
	}
	if scratch != nil {
		if p.Unit == schedule.Warpgroup {
			l.fenceAsync()
		}
		l.publishScratch()
	}
	multiply := [...]func(*schedule.Product, factor, factor, values) values{
		schedule.Scalar: l.scalarProduct, schedule.Warp: l.warpProduct, schedule.Warpgroup: l.warpgroupProduct,
	}[p.Unit]
	l.define(op, multiply(p, factors[0], factors[1], l.get(op.Args[2])))
}

// tensorTypes spells the kinds of the sums and factors of a tensor-core instruction.
func tensorTypes(a, b factor) (sums, factors string) {
	factors = "." + a.kind.PTX() + "." + b.kind.PTX()
	switch {
	case a.kind.IsInt():
		return ".s32", factors
	case a.kind == ir.F64:
		return ".f64", factors
	}
	return ".f32", factors
}

// instructionRun lists the elements of a factor that a thread gives one tensor-core instruction.
func instructionRun(f factor, rows linear.Map) linear.Map {
	word := schedule.WordBits(f.kind.Size())
	return slices.Concat(f.k[:word], rows, f.k[word+2:word+3])
}

// eighthRow is the index bit that tells the two rows of a thread's sums apart, or 0 if there are too few.
func eighthRow(shape linear.Shape) linear.Map {
	return linear.Map{shape.Axis(0).Apply(8)}
}

// warpProduct multiplies by mma.sync, one step along K at a time.
func (l *lowerer) warpProduct(p *schedule.Product, a, b factor, acc values) values {
	sums, shape := fragment{p.Sums, slices.Clone(acc)}, linear.Shape{a.Slabs.Shape[0], b.Slabs.Shape[1]}
	piece := slices.Concat(linear.Map{shape.Axis(1).Apply(1)}, eighthRow(shape))
	sum, factors := tensorTypes(a, b)
	text := fmt.Sprintf("mma.sync.aligned.m16n8k%d.row.col%s%s%s %s, %s, %s, %s;", p.Depth, sum, factors, sum,
		vectorOf(0, 4), vectorOf(4, 4), vectorOf(8, 2), vectorOf(10, 4))
	for k := 0; k < a.k.Size(); k += p.Depth {
		step := func(f factor) fragment {
			layout, first := f.Layout.Without(f.k[linear.Log2(p.Depth):].Mask()), f.k.Apply(uint32(k))
			if f.Place == schedule.InRegisters {
				return fragment{layout, fragment{f.Layout, f.registers}.along(layout.Register, first)}
			}
			from := f.buffer()
			from.first = first
			return l.readShared(layout, f.kind, from, true)
		}
		x, y := step(a), step(b)
		for _, first := range images(p.Sums.Register.Without(piece.Mask())) {
			args := slices.Concat(
				l.pack(x.along(instructionRun(a, eighthRow(a.Slabs.Shape)), a.ofSum.Apply(first))),
				l.pack(y.along(instructionRun(b, nil), b.ofSum.Apply(first))),
				sums.along(piece, first))
			sums.put(piece, first, l.asm(ir.Reads, text, slices.Repeat([]ir.Kind{acc[0].Kind()}, 4), args...))
		}
	}
	return sums.registers
}

// scalarProduct multiplies in the kind of the sums, in a loop along K.
func (l *lowerer) scalarProduct(p *schedule.Product, a, b factor, acc values) values {
	depth, kind := min(4, a.k.Size()), acc[0].Kind()
	return l.count(l.u32(0), l.u32(a.k.Size()), depth, acc, func(k *ir.Value, sums values) values {
		step := func(f factor) fragment {
			from := f.buffer()
			steps := f.k.Keep(^f.k[:linear.Log2(depth)].Mask()).Then(from.offsets)
			from.shift, from.shiftMask = l.apply(steps, k), steps.Mask()
			x := l.readShared(p.Sums.Through(f.ofSum).Filled(f.k[:linear.Log2(depth)].Mask()), f.kind, from, false)
			for i, e := range x.registers {
				x.registers[i] = l.Convert(kind, e)
			}
			return x
		}
		x, y := step(a), step(b)
		return each(len(sums), func(r int) *ir.Value {
			sum, index := sums[r], p.Sums.Register.Apply(uint32(r))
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
