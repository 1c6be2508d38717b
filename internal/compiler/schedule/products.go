package schedule

import (
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Unit is the hardware that makes a product.
type Unit uint8

const (
	Scalar    Unit = iota // fma
	Warp                  // mma.sync
	Warpgroup             // wgmma
)

func (u Unit) String() string { return [...]string{"fma", "mma.sync", "wgmma"}[u] }

// Product says how an MMA is made.
type Product struct {
	Unit  Unit
	Sums  linear.Layout // of the accumulator
	Width int           // columns of one tensor-core instruction
	Depth int           // and its extent along K
	A, B  Factor
}

// ScratchBytes is the room that a product needs for its factors.
func (p *Product) ScratchBytes() int { return p.A.ScratchBytes() + p.B.ScratchBytes() }

func extents(op *ir.Op) (m, n, k int) {
	return op.Args[0].Type.Dim(0), op.Args[1].Type.Dim(1), op.Args[0].Type.Dim(1)
}

// tensorShape reports whether tensor cores take an MMA's kinds, and K fills an instruction.
func (p *Plan) tensorShape(op *ir.Op) bool {
	factor, sum := op.Args[0].Kind(), op.Args[2].Kind()
	_, _, k := extents(op)
	floats := factor.IsNarrow() && (sum == ir.F32 || sum.IsNarrow())
	doubles := p.Hopper && factor == ir.F64 && sum == ir.F64
	ints := factor.IsInt() && factor.Size() == 1 && (sum == ir.I32 || sum == ir.U32)
	return (floats || doubles || ints) && k >= depth(factor)
}

// depth is the extent along K of one tensor-core instruction: 8 words.
func depth(k ir.Kind) int { return 8 << WordBits(k.Size()) }

// WordBits is the logarithm of the elements of a factor that share a register.
func WordBits(size int) int { return linear.Log2(max(1, 4/size)) }

// warpgroupShape reports whether wgmma takes an MMA.
func (p *Plan) warpgroupShape(op *ir.Op) bool {
	m, n, _ := extents(op)
	a, b := op.Args[0].Kind(), op.Args[1].Kind()
	mixesSigns := a.IsInt() && a != b // needs a later PTX
	return p.Hopper && p.tensorShape(op) && m >= 64 && n >= 8 && a != ir.F64 && !mixesSigns
}

// chooseProducts gives each MMA its instruction, and halves those whose factors do not fit in scratch.
func chooseProducts(p *Plan) {
	room := p.sharedRoom(1) - p.ringBytes(p.leastStages())
	chained := slices.ContainsFunc(p.collect(ir.MMA), func(op *ir.Op) bool { return !isLoaded(op.Args[0]) })
	with := map[*ir.Value]*ir.Value{}
	var build func(b *ir.Builder, x, y, acc *ir.Value) *ir.Value
	build = func(b *ir.Builder, x, y, acc *ir.Value) *ir.Value {
		op := &ir.Op{Args: []*ir.Value{x, y, acc}, Pos: b.Pos}
		product := p.product(op, chained)
		if product.Unit == Warp && x.Kind().IsNarrow() && x.Kind().Size() == 1 {
			return build(b, convert(b, x, ir.F16), convert(b, y, ir.F16), acc) // mma.sync has no fp8 on Ampere
		}
		if product.ScratchBytes() <= room {
			sum := mma(b, x, y, acc)
			p.Products[sum.Def] = product
			p.note(op, "%v×%v by %v, factors read from %v and %v", x.Type, y.Type, product.Unit, product.A.Place, product.B.Place)
			p.note(op, "it takes %d of a thread's %d registers; the sums' index bits are in %v", product.registers(), p.BodyRegisters, product.Sums)
			return sum
		}
		half := func(t *ir.Value, axis, i int) *ir.Value {
			return extract(b, t, axis, b.Int(ir.I64, i), t.Type.Dim(axis)/2)
		}
		switch m, n, k := extents(op); {
		case 4*k >= max(m, n) && k > 1:
			return build(b, half(x, 1, 1), half(y, 0, 1), build(b, half(x, 1, 0), half(y, 0, 0), acc))
		case m > n && product.A.Place == InScratch || product.B.Place != InScratch:
			return concat(b, build(b, half(x, 0, 0), y, half(acc, 0, 0)), build(b, half(x, 0, 1), y, half(acc, 0, 1)), 0)
		}
		return concat(b, build(b, x, half(y, 1, 0), half(acc, 1, 0)), build(b, x, half(y, 1, 1), half(acc, 1, 1)), 1)
	}
	p.rewrite(func(b *ir.Builder, op *ir.Op) {
		if op.Code == ir.MMA {
			with[op.Result()] = build(b, op.Args[0], op.Args[1], op.Args[2])
		} else {
			keep(b, op)
		}
	})
	p.Replace(with)
}

// product plans an MMA. In a kernel that chains products, warps keep whole rows,
// so that the sums of one are the factor of the next without moving.
func (p *Plan) product(op *ir.Op, chained bool) *Product {
	x, y := op.Args[0], op.Args[1]
	planned := func(unit Unit, sums linear.Layout, width int) *Product {
		product := &Product{Unit: unit, Sums: sums, Width: width, Depth: depth(x.Kind())}
		product.A, product.B = product.factor(x, 0), product.factor(y, 1)
		return product
	}
	shape := Shape(op.Args[2])
	if p.Warps >= 4 && p.warpgroupShape(op) {
		// wgmma cannot work on spilled registers, and one instruction must fit in those that a thread starts with.
		sums := warpgroupSums(shape, p.Warps)
		widest := 1 << (bits.Len(uint(2*(p.entryRegisters-spareRegisters))) - 1)
		product := planned(Warpgroup, sums, 8*sums.Vector(shape.Axis(1)[3:], min(widest, 256)/8))
		held := product.registers() + spareRegisters
		if held <= p.BodyRegisters {
			return product
		}
		p.note(op, "no wgmma: it would need %d registers a thread, and there are %d", held, p.BodyRegisters)
	}
	if p.tensorShape(op) {
		return planned(Warp, warpSums(shape, p.Warps, chained), 8)
	}
	return planned(Scalar, p.squares(shape, 1, 16), 0)
}

// registers is how many a thread lends to a product while it runs.
func (p *Product) registers() int {
	n := p.Sums.Register.Size()
	if p.A.Place == InRegisters {
		n += p.A.Layout.Register.Size() * p.A.Slabs.Size / 4
	}
	return n
}
