package nvptx

import (
	"fmt"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// This file has tensor memory, and the products that work in it. An address there is a lane times 2¹⁶ plus a column.

// Group is the number of CTAs that make a kernel's products together.
type Group int

func (g Group) opcode(verb string) string { return fmt.Sprintf("tcgen05.%s.cta_group::%d", verb, g) }

// AllocateColumns has a whole warp wait for the CTA's one allocation, and put its address in a word of shared memory.
func (b Builder) AllocateColumns(g Group, word *ir.Value, columns int) {
	b.do(g.opcode("alloc")+".sync.aligned.shared::cta.b32", memoryAt(word), columns)
	b.do(g.opcode("relinquish_alloc_permit") + ".sync.aligned")
}

// FreeColumns has a whole warp give that back.
func (b Builder) FreeColumns(g Group, address *ir.Value, columns int) {
	b.do(g.opcode("dealloc")+".sync.aligned.b32", address, columns)
}

// FenceCells orders the thread's uses of tensor memory so far before its next barrier.
func (b Builder) FenceCells() { b.do("tcgen05.fence::before_thread_sync") }

// ResumeCells orders its next uses after the barriers that it has passed.
func (b Builder) ResumeCells() { b.do("tcgen05.fence::after_thread_sync") }

// A Strip is 16 lanes of tensor memory, by 8 columns for each 4 registers of a thread. Those are a power of two.
type Strip struct {
	Address   *ir.Value
	Registers int
}

// A Fragment says how a warp holds a Strip.
type Fragment struct {
	shape     string
	registers int // of one repetition
}

// They are those of mma.sync: of its sums, and of its first factor.
var SumsFragment, FactorFragment = Fragment{"16x256b", 4}, Fragment{"16x128b", 2}

func (f Fragment) opcode(verb string, s Strip) string {
	return fmt.Sprintf("tcgen05.%s.sync.aligned.%s.x%d.b32", verb, f.shape, s.Registers/f.registers)
}

// LoadSums has a warp read strips, and returns their registers in order. It is one Asm, so that no use comes before the wait.
func (b Builder) LoadSums(k ir.Kind, strips []Strip) values {
	count := 0
	for _, s := range strips {
		count += s.Registers
	}
	a := assemble(k, count)
	rest := a.outputs()
	for _, s := range strips {
		a.add(SumsFragment.opcode("ld", s), rest[:s.Registers:s.Registers], memoryAt(s.Address))
		rest = rest[s.Registers:]
	}
	a.add("tcgen05.wait::ld.sync.aligned")
	return b.finish(a, ir.Writes)
}

// StoreCells has a warp write words to strips, and wait until they are there.
func (b Builder) StoreCells(f Fragment, strips []Strip, words values) {
	for _, s := range strips {
		b.do(f.opcode("st", s), memoryAt(s.Address), words[:s.Registers])
		words = words[s.Registers:]
	}
	b.do("tcgen05.wait::st.sync.aligned")
}

// TensorProduct is the form of a tcgen05.mma. A factor in shared memory is transposed if it is not contiguous along K.
type TensorProduct struct {
	Product
	Group
	Rows       int // in each CTA
	Transposed [2]bool
}

// A TensorStep is one such instruction.
type TensorStep struct {
	Sums   *ir.Value // their address
	A, B   Factor
	Cells  *ir.Value // the address of A, if that is in tensor memory instead
	Adds   *ir.Value // to the sums; else it overwrites them
	Scales StepScales
}

// StepScales are a step's block scales, unless Kind is Invalid.
type StepScales struct {
	Kind ir.Kind
	A, B *ir.Value // their addresses
	Byte int       // of a cell, at which they start
}

// factorCodes are those of the instruction descriptor.
var factorCodes = map[ir.Kind]int{ir.F16: 0, ir.BF16: 1, ir.TF32: 2, ir.E4M3: 0, ir.E5M2: 1, ir.I8: 1, ir.E2M1x2: 1}

// form returns the qualifiers of the instruction, and its descriptor.
func (p TensorProduct) form(s StepScales) (kind string, descriptor int) {
	const floatSums, intSums, powersOfTwo = 1 << 4, 2 << 4, 1 << 23
	descriptor = factorCodes[p.A]<<7 | factorCodes[p.B]<<10 | int(flag(p.Transposed[0]))<<15 | int(flag(p.Transposed[1]))<<16 |
		p.Width/8<<17 | p.Rows*int(p.Group)/16<<24
	switch scaled := descriptor | s.Byte<<4 | s.Byte<<29; {
	case s.Kind == ir.E4M3:
		return "mxf4nvf4.block_scale.block16", scaled
	case p.A == ir.E2M1x2:
		return "mxf4.block_scale.block32", scaled | powersOfTwo
	case s.Kind == ir.E8M0:
		return "mxf8f6f4.block_scale.block32", scaled | powersOfTwo
	case p.A.IsInt():
		return "i8", descriptor | intSums
	}
	return [...]string{"f8f6f4", "f16", "tf32"}[linear.Log2(p.A.Size())], descriptor | floatSums
}

// describe is wgmma's descriptor of shared memory, with the bit that marks it as one of tcgen05.
func (b Builder) describe(f Factor) *ir.Value {
	return b.Join(b.Add(f.start, b.Int(ir.U32, f.low)), b.Int(ir.U32, f.high|1<<(46-32)))
}

// IssueProduct has one thread start an instruction. Those that add to the same sums run in order.
func (b Builder) IssueProduct(p TensorProduct, s TensorStep) {
	var a any = memoryAt(s.Cells)
	if s.Cells == nil {
		a = b.describe(s.A)
	}
	kind, descriptor := p.form(s.Scales)
	operands := []any{memoryAt(s.Sums), a, b.describe(s.B), b.Int(ir.U32, descriptor)}
	if s.Scales.Kind != ir.Invalid {
		operands = append(operands, memoryAt(s.Scales.A), memoryAt(s.Scales.B))
	}
	b.do(p.opcode("mma")+".kind::"+kind, append(operands, s.Adds)...)
}

// CopyScales has one thread start to copy 32 rows of 16 bytes from shared memory to each quarter of the lanes. Its next products wait for that.
func (b Builder) CopyScales(g Group, cells, from *ir.Value) {
	b.do(g.opcode("cp")+".32x128b.warpx4", memoryAt(cells), b.describe(b.Descriptors(from, 16, 16)(0)))
}

// Commit arrives at an mbarrier, in each CTA of the group, once all that the thread has issued has ended.
func (b Builder) Commit(g Group, barrier *ir.Value) {
	opcode := g.opcode("commit") + ".mbarrier::arrive::one.shared::cluster"
	if g == 1 {
		b.do(opcode+".b64", memoryAt(barrier))
	} else {
		b.do(opcode+".multicast::cluster.b64", memoryAt(barrier), b.Int(ir.U16, 1<<g-1))
	}
}
