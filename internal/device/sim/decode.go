package sim

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// instructions decodes everything that package alu does not.
var instructions = map[string]func(*decoder){
	"bra": (*decoder).branch, "ret": (*decoder).exit, "exit": (*decoder).exit, "trap": (*decoder).trap,
	"nanosleep": (*decoder).sleep, "griddepcontrol": (*decoder).gridDependency, "setmaxnreg": (*decoder).setMaxRegisters,

	"mov": (*decoder).move, "selp": (*decoder).selectValue, "setp": (*decoder).setPredicates, "set": (*decoder).setNumber,
	"testp": (*decoder).classify, "and": (*decoder).logic, "or": (*decoder).logic, "xor": (*decoder).logic, "not": (*decoder).logic,

	"ld": (*decoder).load, "st": (*decoder).store, "atom": (*decoder).atomic, "red": (*decoder).atomic,
	"cvta": (*decoder).convertAddress, "mapa": (*decoder).mapAddress, "isspacep": (*decoder).testSpace,
	"prefetch": (*decoder).prefetch, "fence": (*decoder).fence, "membar": (*decoder).fence,

	"shfl": (*decoder).shuffle, "vote": (*decoder).vote, "match": (*decoder).match, "redux": (*decoder).reduce,
	"elect": (*decoder).elect, "activemask": (*decoder).activeMask,
	"bar": (*decoder).barrier, "barrier": (*decoder).barrier, "mbarrier": (*decoder).mbarrier,

	"cp": (*decoder).copyAsync, "ldmatrix": (*decoder).moveMatrix, "stmatrix": (*decoder).moveMatrix,
	"movmatrix": (*decoder).transposeMatrix, "mma": (*decoder).mma, "wgmma": (*decoder).wgmma, "tcgen05": (*decoder).tcgen05,
}

// decoder builds a program. It gives up by panicking with an alu.Refusal.
type decoder struct {
	*program
	*machine // that the code is for
	version  [2]int

	top           *scope
	scopes        []*scope // of each instruction
	registers     []*value
	literals      map[uint64]*value
	products      map[int32]bool   // where the wgmma are
	clocks        map[int32]*value // the clock that an instruction reads
	branchTargets map[ptx.Name]ptx.BranchTargets

	// The instruction at hand.
	*alu.Opcode
	pc    int32
	instr *instr
}

func newDecoder(m *ptx.Module) *decoder {
	d := &decoder{
		program:  &program{files: m.Files, predicates: 2},
		machine:  machineFor(m.Target),
		literals: map[uint64]*value{}, products: map[int32]bool{}, clocks: map[int32]*value{},
		branchTargets: map[ptx.Name]ptx.BranchTargets{},
	}
	fmt.Sscanf(m.Version, "%d.%d", &d.version[0], &d.version[1])
	return d
}

func (d *decoder) decodeAll() {
	arithmetic := map[string]alu.Op{} // which depends on the opcode alone, and need not be decoded again
	for pc := range d.code {
		in := &d.code[pc]
		d.pc, d.instr, in.guard = int32(pc), in, always
		if in.source.Guard != nil {
			in.guard = d.condition(in.source.Guard)
		}
		op, known := arithmetic[in.source.Op]
		if !known {
			if op = d.decode(in.source.Op); op.Run == nil {
				continue
			}
			arithmetic[in.source.Op] = op
		}
		d.compute(op)
	}
}

// decode returns the instruction's arithmetic, or else decodes all of it.
func (d *decoder) decode(text string) (op alu.Op) {
	d.Opcode = alu.Split(text)
	if arithmetic, ok := alu.Decode(d.Opcode); ok {
		op = arithmetic
	} else if decode := instructions[d.Name]; decode != nil {
		decode(d)
	} else {
		alu.Refuse("sim does not know the instruction %s", d.Name)
	}
	d.Done()
	d.requireSM(d.SM)
	return op
}

func (d *decoder) requireSM(sm int) {
	if d.sm < sm {
		alu.Refuse("it needs sm_%d, and the target is %s", sm, d.target)
	}
}

// requireTarget is for instructions that later cards lack. The other chips of the target's generation have them.
func (d *decoder) requireTarget(target string) {
	if d.machine.sm/10 != machineFor(target).sm/10 {
		alu.Refuse("it needs %s, and the target is %s", target, d.target)
	}
}

func (d *decoder) requireVersion(major, minor int) {
	if !d.versionAtLeast(major, minor) {
		alu.Refuse("it needs PTX version %d.%d", major, minor)
	}
}

// versionAtLeast compares the module's .version.
func (d *decoder) versionAtLeast(major, minor int) bool {
	return slices.Compare(d.version[:], []int{major, minor}) >= 0
}

// args returns the operands, which must be n.
func (d *decoder) args(n int) []ptx.Operand { return d.someArgs(n, n) }

func (d *decoder) someArgs(least, most int) []ptx.Operand {
	args := d.instr.source.Args
	if len(args) < least || len(args) > most {
		alu.Refuse("it cannot have %d operands", len(args))
	}
	return args
}

// aligned makes the instruction wait for the whole warp, and then run.
func (d *decoder) aligned(run func(w *warp)) {
	d.Need("sync")
	d.Need("aligned")
	d.instr.try = func(w *warp, lanes uint32) uint32 {
		if lanes != w.live {
			return 0
		}
		if lanes != allLanes {
			w.fail(lanes, Illegal, "it needs a whole warp, and only lanes %#08x are there", lanes)
		}
		run(w)
		return lanes
	}
}

// byLane makes the instruction run for one lane after another.
func (d *decoder) byLane(run func(w *warp, lane int)) {
	d.instr.run = func(w *warp, lanes uint32) {
		for lane := range eachLane(lanes) {
			run(w, lane)
		}
	}
}

// ignored is for an instruction that changes nothing but speed.
func (d *decoder) ignored() { d.instr.run = func(*warp, uint32) {} }
