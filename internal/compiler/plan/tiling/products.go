package tiling

import (
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// product is the plan for an MMA.
type product struct {
	ir.MMAAttr
	async   *target.Product // its instruction, if that is asynchronous
	sums    linear.Layout
	factors [2]factor
}

// operandAxes names the axes of each operand of an MMA.
var operandAxes = [...]string{"mk", "kn", "mn", "mk", "kn"}

// Products gives each MMA its instruction, its factors their places and its sums their layout.
// It halves those whose factors do not fit in scratch.
func Products(k plan.Kernel) {
	room := k.SharedRoom(1) - k.ChannelBytes(1) - k.ProducerScratch()
	free := k.Target.TensorColumns - k.ScaleColumns().Count
	if signals := k.SignalBytes(); signals > 0 && room < 2*ir.TileAlign { // the least for two factors
		k.Note(k.Code().Collect(ir.MMA)[0], "no tensor memory: the Shared arrays leave no room for its barriers; make them 1 KiB smaller")
		room, free = room+signals, 0
	}
	chained := slices.ContainsFunc(k.Code().Collect(ir.MMA), func(op *ir.Op) bool { return !plan.IsLoaded(op.Args[0]) })
	with := map[*ir.Value]*ir.Value{}
	var build func(b *ir.Builder, x, y, acc *ir.Value, scales ...*ir.Value) *ir.Value
	build = func(b *ir.Builder, x, y, acc *ir.Value, scales ...*ir.Value) *ir.Value {
		op := &ir.Op{Code: ir.MMA, Args: append([]*ir.Value{x, y, acc}, scales...), Pos: b.Pos}
		p := planProduct(k, op, chained, free)
		if p.Unit == ir.Warpwise && len(scales) == 0 && k.Target.Product(p.Unit, x.Kind(), y.Kind(), acc.Kind()) == nil {
			return build(b, convert(b, x, ir.F16), convert(b, y, ir.F16), acc)
		}
		if plan.StashBytes(p.stashed()...) <= room {
			return b.Op(ir.MMA, p.MMAAttr, append(p.operands(b), op.Args[2:]...), acc.Type.InRegisters(p.sums)).Result()
		}
		// rebuild builds it from other operands.
		rebuild := func(change func(i int, v *ir.Value) *ir.Value) *ir.Value {
			args := make([]*ir.Value, len(op.Args))
			for i, v := range op.Args {
				args[i] = change(i, v)
			}
			return build(b, args[0], args[1], args[2], args[3:]...)
		}
		if shape := acc.Type.Shape(); x.Type.Shape().OddBits()|shape.OddBits() != 0 { // only powers of two can be halved again and again
			padded := func(_ int, v *ir.Value) *ir.Value { return extend(b, v, v.Type.Shape().Padded()) }
			return joinAlong(b, 0, shape[0], joinAlong(b, 1, shape[1], rebuild(padded)))
		}
		half := func(along rune, which int) *ir.Value {
			return rebuild(func(i int, v *ir.Value) *ir.Value {
				if axis := strings.IndexRune(operandAxes[i], along); axis >= 0 {
					return extract(b, v, axis, b.Int(ir.I64, which), v.Type.Dim(axis)/2)
				}
				return v
			})
		}
		switch m, n, k := plan.Extents(op); {
		case len(scales) == 0 && 4*k >= max(m, n) && k > 1, len(scales) > 0 && k > p.Depth:
			op.Args[2] = half('k', 0)
			return half('k', 1)
		case m > n && p.factors[0].place == inScratch || p.factors[1].place != inScratch:
			return concat(b, half('m', 0), half('m', 1), 0)
		}
		return concat(b, half('n', 0), half('n', 1), 1)
	}
	k.RebuildCode(func(b *ir.Builder, op *ir.Op) {
		if op.Code == ir.MMA {
			with[op.Result()] = build(b, op.Args[0], op.Args[1], op.Args[2], op.Args[3:]...)
		} else {
			b.Keep(op)
		}
	})
	k.Replace(with)
}

// planProduct plans an MMA, which may take so many columns of tensor memory. In a kernel that chains products, warps keep whole rows,
// so that the sums of one are the factor of the next without moving.
func planProduct(k plan.Kernel, op *ir.Op, chained bool, free int) *product {
	x, y := op.Args[0], op.Args[1]
	planned := func(unit ir.Unit, sums linear.Layout, width int) *product {
		p := &product{MMAAttr: ir.MMAAttr{Unit: unit, Width: width, Depth: plan.Depth(x.Kind())}, sums: sums}
		if unit == ir.Warpgroupwise || unit == ir.CTAwise {
			p.async = k.AsyncInstruction(op)
		}
		p.factors = [2]factor{p.factor(x, 0), p.factor(y, 1)}
		return p
	}
	shape := op.Args[2].Type.Shape()
	if instruction := k.AsyncInstruction(op); k.Warps() >= 4 && k.WarpgroupShape(op) && instruction.Unit == ir.CTAwise {
		width := instruction.WidestN
		for shape[1]%width != 0 || !instruction.Fills(shape[0], width) {
			width -= instruction.N
		}
		p, columns := planned(ir.CTAwise, plan.TensorSums(shape, k.Warps()), width), plan.ColumnsOf(op.Args[2].Type)
		if p.factors[0].place == inRegisters && columns+plan.ColumnsOf(x.Type) > free {
			p.factors[0].place = inScratch
		}
		if columns <= free {
			return p
		}
		k.Note(op, "no tcgen05: it would need %d columns of tensor memory, and there are %d; use a smaller result", columns, free)
	} else if k.Warps() >= 4 && k.WarpgroupShape(op) {
		// wgmma cannot work on spilled registers, and one instruction must fit in those that a thread starts with.
		sums := plan.WarpgroupSums(shape, k.Warps())
		widest := min(2*(k.RegistersEach(k.CTAs())-plan.SpareRegisters), instruction.WidestN)
		width := 8 * sums.Vector(shape.Even(1)[3:], widest/8)
		for n := width; n <= widest && sums.Warp.Mask()&shape.Axis(1).Mask() == 0; n += 8 {
			if shape[1]%n == 0 && instruction.Fills(shape[0], n) {
				width = n
			}
		}
		p := planned(ir.Warpgroupwise, sums, width)
		held := p.registers(shape) + plan.SpareRegisters
		if held <= k.Registers() {
			return p
		}
		k.Note(op, "no wgmma: it would need %d registers a thread, and there are %d; use a smaller result, or more Warps", held, k.Registers())
	}
	if k.TensorShape(op) {
		return planned(ir.Warpwise, plan.WarpSums(shape, k.Warps(), chained), 8)
	}
	return planned(ir.Threadwise, plan.Squares(shape, 1, 16, k.Warps()), 0)
}

// registers is how many a thread lends to a product while it runs.
func (p *product) registers(shape linear.Shape) int {
	n := shape.Count(p.sums.Register)
	if a := p.factors[0]; a.place == inRegisters {
		size := a.Kind().Size()
		n += a.Type.Shape().Count(plan.Fragments(a.Type.Shape(), size, 0, p.sums).Register) * size / 4
	}
	return n
}
