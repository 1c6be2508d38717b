package sim

import (
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// This file decodes the instructions that steer a thread, and compute nothing.

func (d *decoder) branch() {
	d.Has("uni")
	d.instr.target = d.label(d.args(1)[0])
}

// indexedBranch spells a brx.idx as plain branches, so that no instruction has more than one target.
func (d *decoder) indexedBranch(in *ptx.Instr) *ptx.Block {
	alu.Require((in.Op == "brx.idx" || in.Op == "brx.idx.uni") && in.Guard == nil && len(in.Args) == 2, "%v is no brx.idx without a guard", in)
	name, _ := in.Args[1].(ptx.Name)
	alu.Require(d.branchTargets[name] != nil, "%v names no .branchtargets", in)
	const chosen = ptx.Name("%chosen.")
	b := &ptx.Block{Regs: []ptx.Regs{{Type: "pred", Name: string(chosen)}}}
	add := func(guard ptx.Operand, op string, args ...ptx.Operand) {
		b.Stmts = append(b.Stmts, &ptx.Instr{Guard: guard, Op: op, Args: args, Loc: in.Loc, Line: in.Line})
	}
	for i, label := range d.branchTargets[name] {
		add(nil, "setp.eq.u32", chosen, in.Args[0], ptx.Int(i))
		add(chosen, "bra", label)
	}
	add(nil, "trap")
	return b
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
	d.source(d.args(1)[0], namedType(d.Need("u32")), exact)
	d.instr.run = func(w *warp, _ uint32) { w.polled = true }
}

// gridDependency does nothing, since launches of a stream never overlap here.
func (d *decoder) gridDependency() {
	d.NeedsHopper(true)
	d.Need("wait", "launch_dependents")
	d.args(0)
	d.ignored()
}

// setMaxRegisters waits, as the hardware does, until other warps have given up enough.
func (d *decoder) setMaxRegisters() {
	d.NeedsHopper(true)
	d.Need("u32")
	d.Need("sync")
	d.Need("aligned")
	grows, count := d.Need("inc", "dec") == "inc", integer(d.args(1)[0], 24, threadRegisters)
	alu.Require(count%8 == 0, "the count must be a multiple of 8")
	d.instr.try = func(w *warp, lanes uint32) uint32 {
		change := count - w.maxRegisters
		if lanes != w.live || change > w.cta.spareRegisters {
			return 0
		}
		// With room for all the registers that a thread can have, the assembler chooses the first count.
		if change != 0 && grows != (change > 0) && w.maxRegisters < threadRegisters {
			w.fail(lanes, Illegal, "the warp has %d registers a thread", w.maxRegisters)
		}
		w.cta.spareRegisters -= change
		w.maxRegisters = count
		w.cta.cluster.events++
		return lanes
	}
}
