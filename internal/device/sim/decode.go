package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// instructions decodes everything that package alu does not.
var instructions = map[string]func(*decoder){
	"bra": (*decoder).branch, "ret": (*decoder).exit, "exit": (*decoder).exit, "trap": (*decoder).trap,
	"nanosleep": (*decoder).sleep, "griddepcontrol": (*decoder).gridDependency, "setmaxnreg": (*decoder).setMaxRegisters,

	"mov": (*decoder).move, "selp": (*decoder).selectValue, "setp": (*decoder).compare, "set": (*decoder).compare,
	"testp": (*decoder).classify, "and": (*decoder).logic, "or": (*decoder).logic, "xor": (*decoder).logic, "not": (*decoder).logic,
	"addc": (*decoder).carry, "subc": (*decoder).carry,

	"ld": (*decoder).load, "st": (*decoder).store, "atom": (*decoder).atomic, "red": (*decoder).atomic,
	"cvta": (*decoder).convertAddress, "mapa": (*decoder).mapAddress, "prefetch": (*decoder).prefetch,
	"fence": (*decoder).fence, "membar": (*decoder).fence,

	"shfl": (*decoder).shuffle, "vote": (*decoder).vote, "match": (*decoder).match, "redux": (*decoder).reduce,
	"elect": (*decoder).elect, "activemask": (*decoder).activeMask,
	"bar": (*decoder).barrier, "barrier": (*decoder).barrier, "mbarrier": (*decoder).mbarrier,

	"cp": (*decoder).copyAsync, "ldmatrix": (*decoder).moveMatrix, "stmatrix": (*decoder).moveMatrix,
	"mma": (*decoder).mma, "wgmma": (*decoder).wgmma,
}

// decoder builds a program. It gives up by panicking with an alu.Refusal.
type decoder struct {
	*program
	version, target string
	hopper          bool

	top       *scope
	scopes    []*scope // of each instruction
	registers []*value
	literals  map[uint64]*value
	products  map[int32]bool // where the wgmma are

	// The instruction at hand.
	*alu.Opcode
	pc    int32
	instr *instr
}

func newDecoder(m *ptx.Module) *decoder {
	return &decoder{
		program: &program{files: m.Files, predicates: 2},
		version: m.Version, target: m.Target, hopper: m.Target == "sm_90a",
		literals: map[uint64]*value{}, products: map[int32]bool{},
	}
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
			op = d.decode(in.source.Op)
		}
		if op.Run != nil {
			arithmetic[in.source.Op] = op
			d.compute(op)
		}
	}
}

// decode returns the instruction's arithmetic, or else decodes all of it.
func (d *decoder) decode(text string) (op alu.Op) {
	d.Opcode = alu.Split(text)
	if (d.Name == "add" || d.Name == "sub") && d.Has("cc") {
		d.carry()
	} else if op, _ = alu.Decode(d.Opcode); op.Run == nil {
		decode := instructions[d.Name]
		alu.Require(decode != nil, "the instruction is unknown")
		decode(d)
	}
	d.Done()
	d.requireHopper(d.Hopper)
	return op
}

func (d *decoder) requireHopper(so bool) {
	if so && !d.hopper {
		alu.Require(false, "it needs sm_90, and the target is %s", d.target)
	}
}

// args returns the operands, which must be n.
func (d *decoder) args(n int) []ptx.Operand { return d.someArgs(n, n) }

func (d *decoder) someArgs(least, most int) []ptx.Operand {
	args := d.instr.source.Args
	if len(args) < least || len(args) > most {
		alu.Require(false, "it cannot have %d operands", len(args))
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
		for ; lanes != 0; lanes &= lanes - 1 {
			run(w, first(lanes))
		}
	}
}

// ignored is for an instruction that changes nothing but speed.
func (d *decoder) ignored() { d.instr.run = func(*warp, uint32) {} }

func (d *decoder) branch() {
	d.Has("uni")
	d.instr.target = d.label(d.args(1)[0])
}

func (d *decoder) exit() {
	d.Has("uni")
	d.args(0)
	d.instr.target = int32(len(d.code))
}

func (d *decoder) trap() {
	d.args(0)
	d.instr.run = func(w *warp, lanes uint32) { w.fail(lanes, Illegal, "a trap destroys the GPU's context") }
}

func (d *decoder) sleep() {
	d.source(d.args(1)[0], d.Type(), exact)
	d.instr.run = func(w *warp, _ uint32) { w.polled = true }
}

// gridDependency does nothing, since launches of a stream never overlap here.
func (d *decoder) gridDependency() {
	d.NeedsHopper(true)
	d.Need("wait", "launch_dependents")
	d.args(0)
	d.instr.run = func(*warp, uint32) {}
}

// setMaxRegisters waits, as the hardware does, until other warps have given up enough.
func (d *decoder) setMaxRegisters() {
	d.NeedsHopper(true)
	d.Need("u32")
	d.Need("sync")
	d.Need("aligned")
	grows, count := d.Need("inc", "dec") == "inc", integer(d.args(1)[0], 24, 256)
	alu.Require(count%8 == 0, "the count must be a multiple of 8")
	d.instr.try = func(w *warp, lanes uint32) uint32 {
		change := count - w.maxRegisters
		if lanes != w.live || change > w.cta.spareRegisters {
			return 0
		}
		// With room for all the registers that a thread can have, the assembler chooses the first count.
		if change != 0 && grows != (change > 0) && w.maxRegisters < 256 {
			w.fail(lanes, Illegal, "the warp has %d registers a thread", w.maxRegisters)
		}
		w.cta.spareRegisters -= change
		w.maxRegisters = count
		w.cta.cluster.events++
		return lanes
	}
}
