package nvptx

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ptx"
)

// Product is the shape and the kinds of a tensor-core instruction.
type Product struct {
	ir.MMAAttr
	A, B ir.Kind
}

func (p Product) types() (sums, factors string) {
	factors = "." + p.A.PTX() + "." + p.B.PTX()
	switch {
	case p.A.IsInt():
		return ".s32", factors
	case p.A == ir.F64:
		return ".f64", factors
	}
	return ".f32", factors
}

// WarpProduct returns x·y + sums, for one warp's 16×8 sums.
func (b Builder) WarpProduct(p Product, x, y, sums values) values {
	if p.A == ir.F64 { // before CUDA 13.1 the assembler may crash if x comes straight from loads. Adding -0 changes no number.
		x = slices.Clone(x)
		for i := range x {
			x[i] = b.Value(ir.Asm, ir.ParseAssembly("add.rn.f64 $0, $1, 0d8000000000000000;", ir.Pure), ir.Scalar(ir.F64), x[i])
		}
	}
	a := assemble(sums[0].Kind(), len(sums))
	sum, factors := p.types()
	a.add(fmt.Sprintf("mma.sync.aligned.m16n8k%d.row.col%s%s%s", p.Depth, sum, factors, sum), a.outputs(), x, y, sums)
	return b.finish(a, ir.Reads)
}

// A Step is one instruction of a warpgroup's product.
type Step struct {
	Bank int
	A, B Factor
	Adds bool // to the bank; else it overwrites that
}

// A Factor is the part of one that a Step takes: four registers, or a descriptor of shared memory.
type Factor struct {
	Registers values
	start     *ir.Value
	low, high int // are added to it
}

// StartProduct starts a warpgroup's product in banks of sums, as one group for AwaitProducts.
// A factor in shared memory is transposed if it is not contiguous along K.
func (b Builder) StartProduct(p Product, banks values, steps []Step, transposedA, transposedB bool) {
	sum, factors := p.types()
	opcode := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%dk%d%s%s", p.Width, p.Depth, sum, factors)
	var modifiers []any
	if !p.A.IsInt() {
		modifiers = []any{1, 1} // the signs of the factors
	}
	if p.A.Width() == 16 {
		if steps[0].A.Registers == nil {
			modifiers = append(modifiers, flag(transposedA))
		}
		modifiers = append(modifiers, flag(transposedB))
	}
	// It is all one Asm: from the fence on, nothing may write a factor or the sums, not even with a constant.
	a := &assembler{results: []ir.Type{ir.Scalar(ir.U64), ir.Scalar(ir.U64), ir.Scalar(ir.U32)}}
	sums := a.vector(banks)
	// Each descriptor is made just before its use. All at once would overflow the uniform registers.
	operand := func(f Factor, descriptor ptx.Name) ptx.Operand {
		if f.Registers != nil {
			return a.vector(f.Registers)
		}
		low := ptx.Slot(2)
		a.add("add.u32", low, f.start, f.low)
		a.add("mov.b64", descriptor, ptx.Vector{low, ptx.Int(f.high)})
		return descriptor
	}
	a.add("wgmma.fence.sync.aligned")
	for _, s := range steps {
		a.add(opcode, append([]any{sums[s.Bank], operand(s.A, ptx.Slot(0)), operand(s.B, ptx.Slot(1)), flag(s.Adds)}, modifiers...)...)
	}
	a.add("wgmma.commit_group.sync.aligned")
	b.finish(a, ir.Writes)
}

func flag(set bool) ptx.Int {
	if set {
		return 1
	}
	return 0
}

// AwaitProducts waits until at most so many of the warp's groups are running.
func (b Builder) AwaitProducts(pending int) { b.do("wgmma.wait_group.sync.aligned", pending) }

// Descriptors returns a function that tells wgmma of a swizzled matrix at a constant offset from base.
// Its rows have width bytes, and leading is the distance from one slab to the next.
func (b Builder) Descriptors(base *ir.Value, width, leading int) func(offset int) Factor {
	start := b.Shr(b.And(base, b.Int(ir.U32, 1<<18-1)), 4)
	high := 8*width>>4 | map[int]int{128: 1, 64: 2, 32: 3}[width]<<30
	return func(offset int) Factor { return Factor{start: start, low: offset>>4 + leading>>4<<16, high: high} }
}
