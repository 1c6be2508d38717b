package nvptx

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ptx"
)

// This file has what a thread knows of its launch, and the memory that comes with the code.

func (b Builder) special(name ptx.Name) *ir.Value { return b.eval(ir.Pure, ir.U32, "mov.u32", name) }

func (b Builder) ThreadID() *ir.Value    { return b.special("%tid.x") }
func (b Builder) CTAID() *ir.Value       { return b.special("%ctaid.x") }
func (b Builder) CTACount() *ir.Value    { return b.special("%nctaid.x") }
func (b Builder) ClusterRank() *ir.Value { return b.special("%cluster_ctarank") }
func (b Builder) SharedBase() *ir.Value  { return b.special("smem") }

// Now reads the GPU's clock, in nanoseconds.
func (b Builder) Now() *ir.Value {
	return b.eval(ir.Writes, ir.I64, "mov.u64", ptx.Name("%globaltimer"))
}

// Header reads a field of the abi.Header.
func (b Builder) Header(k ir.Kind, offset uintptr) *ir.Value {
	return b.eval(ir.Pure, k, "ld.param"+memoryType(k, 1), ptx.Address{Base: "header", Offset: int64(offset)})
}

// Argument reads the kernel's record at an I64 offset.
func (b Builder) Argument(k ir.Kind, offset *ir.Value) *ir.Value {
	load := "ld.param" + memoryType(k, 1)
	if offset.IsConst() {
		return b.eval(ir.Pure, k, load, ptx.Address{Base: "args", Offset: offset.Int()})
	}
	record := b.eval(ir.Pure, ir.U64, "mov.u64", ptx.Name("args"))
	return b.eval(ir.Reads, k, load, memoryAt(b.Add(record, b.Convert(ir.U64, offset))))
}

// GiveRegisters lowers the warpgroup's registers to n a thread, and TakeRegisters waits until it can raise them.
func (b Builder) GiveRegisters(n int) { b.do("setmaxnreg.dec.sync.aligned.u32", n) }
func (b Builder) TakeRegisters(n int) { b.do("setmaxnreg.inc.sync.aligned.u32", n) }

// LetNextLaunchStart lets the launch behind this one set up, and AwaitLastLaunch waits for the end of the one ahead.
func (b Builder) LetNextLaunchStart() { b.do("griddepcontrol.launch_dependents") }
func (b Builder) AwaitLastLaunch()    { b.do("griddepcontrol.wait") }

// KeepRolled asks the assembler not to unroll the loop that it opens.
func (b Builder) KeepRolled() {
	b.finish(&assembler{code: ptx.Block{Stmts: []ptx.Stmt{ptx.Pragma("nounroll")}}}, ir.Writes)
}

// addressOf declares a variable that nothing else can name, and returns its address.
func (b Builder) addressOf(v ptx.Var, opcode string, effect ir.Effect) *ir.Value {
	a := assemble(ir.U64, 1)
	a.code.Vars = []ptx.Var{v}
	a.add(opcode, ptx.Slot(0), ptx.Name(v.Name))
	return b.finish(a, effect)[0]
}

// Frame returns the generic address of so many bytes of the thread's own memory.
func (b Builder) Frame(bytes int) *ir.Value {
	return b.addressOf(ptx.Var{Space: "local", Align: 16, Type: "b8", Name: "frame", Len: bytes}, "cvta.local.u64", ir.Reads)
}

// Table puts constants in global memory, since .const would serve a warp one index at a time.
func (b Builder) Table(data string) *ir.Value {
	var words []ptx.Operand
	for word := range slices.Chunk([]byte(data), 8) {
		words = append(words, ptx.Int(binary.LittleEndian.Uint64(append(word, make([]byte, 8-len(word))...))))
	}
	return b.addressOf(ptx.Var{Space: "global", Align: 8, Type: "b64", Name: "table", Len: len(words), Init: words}, "mov.u64", ir.Pure)
}

func mapName(index int) ptx.Name { return ptx.Name(fmt.Sprint("map", index)) }

// TensorMap returns the address of a map that is a parameter.
func (b Builder) TensorMap(index int) *ir.Value {
	return b.Compute("cvta.param.u64", ir.U64, b.eval(ir.Pure, ir.U64, "mov.u64", mapName(index)))
}

// TensorMapTable returns the address of the maps of a list's arrays.
func (b Builder) TensorMapTable(index int) *ir.Value {
	return b.eval(ir.Pure, ir.U64, "ld.param.u64", ptx.Address{Base: mapName(index)})
}
