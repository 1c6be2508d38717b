package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// loadSpace marks memory that does not change, unless the launch before may still be writing it.
func (l *lowerer) loadSpace(ptr *ir.Value) nvptx.Space {
	if l.memory.Constant(ptr) && !l.Recipe.Early {
		return nvptx.Constant
	}
	return l.space(ptr)
}

func (l *lowerer) arg(op *ir.Op) {
	k := l.kind(op.Result())
	l.define(op, l.unpack(k, values{l.Argument(stored(k), l.scalar(op.Args[0]))}))
}

func (l *lowerer) load(op *ir.Op) { l.loadIf(op, l.Bool(true)) }

// loadIf gives zeros unless cond holds.
func (l *lowerer) loadIf(op *ir.Op, cond *ir.Value) {
	space := nvptx.Constant
	if op.Code == ir.Load {
		space = l.loadSpace(op.Args[0])
	}
	k := l.kind(op.Result())
	l.defineScalars(op.Results, l.unpack(k, l.ld(space, k, len(op.Results), l.scalar(op.Args[0]), cond, l.Const(k, 0)))...)
}

func (l *lowerer) store(op *ir.Op) {
	ptr := op.Args[0]
	l.st(l.space(ptr), l.scalar(ptr), l.Or(l.leads(), l.Bool(l.memory.Local(ptr))), l.scalars(op.Args[1:])...)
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
	return l.ldScalar(nvptx.Shared, k, slot)
}

// sharedArray zeroes a Shared array, once all are done with what it held.
func (l *lowerer) sharedArray(op *ir.Op) {
	array := op.Attr.(ir.BufferAttr)
	address := l.plus(l.smem, array.Offset)
	l.barrier()
	l.repeat(l.times(l.thread, 16), l.u32(array.Bytes), 16*l.warps*linear.Lanes, func(at *ir.Value) {
		l.st(nvptx.Shared, l.Add(address, at), l.Bool(true), slices.Repeat(values{l.u32(0)}, 4)...)
	})
	l.barrier()
	l.define(op, values{address})
}

// declareLocals gives all Locals one frame. It starts with room for one Sort at a time.
func (l *lowerer) declareLocals() {
	bytes := 0
	for op := range l.source.Body.All() {
		if op.Code == ir.Sort {
			bytes = max(bytes, l.networkOf(op).frameBytes())
		}
	}
	l.localOffsets = map[*ir.Op]int{}
	for op := range l.source.Body.All() {
		if op.Code == ir.Local {
			l.localOffsets[op] = bytes
			bytes += max(8, abi.AlignUp(op.Attr.(int), ir.LocalAlign))
		}
	}
	if bytes > 0 {
		l.locals = l.Frame(bytes)
	}
}
