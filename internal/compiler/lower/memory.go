package lower

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// loadOpcode marks memory that does not change, unless the launch before may still be writing it.
func (l *lowerer) loadOpcode(ptr *ir.Value) string {
	if l.plan.Memory.Constant(ptr) && !l.plan.Recipe.Early {
		return "ld.global.nc"
	}
	return "ld" + l.space(ptr)
}

func (l *lowerer) arg(op *ir.Op) {
	k, offset := l.kind(op.Result()), l.scalar(op.Args[0])
	load := "ld.param" + memoryType(stored(k), 1)
	var x *ir.Value
	if offset.IsConst() {
		x = l.eval(ir.Pure, stored(k), fmt.Sprintf("%s $0, [args+%d];", load, offset.Int()))
	} else {
		x = l.eval(ir.Reads, stored(k), load+" $0, [$1];", l.offset(l.eval(ir.Pure, ir.U64, "mov.u64 $0, args;"), offset))
	}
	l.define(op, l.unpack(k, values{x}))
}

func (l *lowerer) load(op *ir.Op) {
	opcode := "ld.global.nc"
	if op.Code == ir.Load {
		opcode = l.loadOpcode(op.Args[0])
	}
	k := l.kind(op.Result())
	l.defineScalars(op.Results, l.unpack(k, l.ld(opcode, k, len(op.Results), l.scalar(op.Args[0]), l.Bool(true), nil))...)
}

func (l *lowerer) store(op *ir.Op) {
	ptr := op.Args[0]
	l.st("st"+l.space(ptr), l.scalar(ptr), l.Or(l.leads(), l.Bool(l.plan.Memory.Local(ptr))), l.scalars(op.Args[1:])...)
}

// leads reports whether this thread carries out a scalar effect: in block code, only one does.
func (l *lowerer) leads() *ir.Value {
	if l.inBlockCode() {
		return l.is(l.thread, 0)
	}
	return l.Bool(true)
}

// once has the leading thread compute a value, and gives it to all.
func (l *lowerer) once(k ir.Kind, compute func() *ir.Value) *ir.Value {
	if !l.inBlockCode() {
		return compute()
	}
	slot := l.takeScratch(8)
	l.When(l.leads(), func() { l.stShared(slot, compute()) })
	l.publishScratch()
	return l.ldScalar("ld.shared", k, slot)
}

// sharedArray zeroes a Shared array, once all are done with what it held.
func (l *lowerer) sharedArray(op *ir.Op) {
	address := l.plus(l.smem, l.plan.Shared.Arrays[op])
	l.barrier()
	l.repeat(l.times(l.thread, 16), l.u32(op.Attr.(int)), 16*l.plan.Warps*linear.Lanes, func(at *ir.Value) {
		l.st("st.shared", l.Add(address, at), l.Bool(true), slices.Repeat(values{l.u32(0)}, 4)...)
	})
	l.barrier()
	l.define(op, values{address})
}

// declareLocals gives all Locals one frame.
func (l *lowerer) declareLocals() {
	bytes := 0
	l.localOffsets = map[*ir.Op]int{}
	for op := range l.plan.Body.All() {
		if op.Code == ir.Local {
			l.localOffsets[op] = bytes
			bytes += max(8, abi.AlignUp(op.Attr.(int), ir.LocalAlign))
		}
	}
	if bytes > 0 {
		l.locals = l.eval(ir.Reads, ir.U64, fmt.Sprintf("{ .local .align 16 .b8 frame[%d]; cvta.local.u64 $0, frame; }", bytes))
	}
}
