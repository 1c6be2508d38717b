package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/ir"
)

func (l *lowerer) atomic(op *ir.Op) {
	ptr, operands, how := op.Args[0], l.scalars(op.Args[1:]), op.Attr.(ir.Atomicity)
	k := op.Args[len(op.Args)-1].Kind()
	if how.Op == ir.AtomicLoad {
		k = op.Result().Kind()
	}
	used := len(op.Results) > 0 && len(l.users[op.Result()]) > 0
	update := func() *ir.Value { return l.update(how, k, l.space(ptr), l.scalar(ptr), used, operands...) }
	if used {
		l.define(op, values{l.once(k, update)})
	} else {
		l.when(l.leads(), func() { update() })
	}
}

// update makes one atomic access, and returns the old value if that is used.
func (l *lowerer) update(how ir.Atomicity, k ir.Kind, space string, address *ir.Value, used bool, operands ...*ir.Value) *ir.Value {
	qualified := func(opcode, order string) string {
		scope := ".gpu"
		if how.System {
			scope = ".sys"
		}
		if how.Relaxed {
			order = ".relaxed"
		}
		return opcode + order + scope + space
	}
	bits := fmt.Sprint(".b", 8*k.Size())
	cas := func(expected, wanted *ir.Value) *ir.Value {
		return l.eval(ir.Writes, expected.Kind(), qualified("atom", ".acq_rel")+".cas"+bits+" $0, [$1], $2, $3;", address, expected, wanted)
	}
	switch how.Op {
	case ir.AtomicLoad:
		return l.eval(ir.Writes, k, qualified("ld", ".acquire")+bits+" $0, [$1];", address)
	case ir.AtomicStore:
		l.do(qualified("st", ".release")+bits+" [$0], $1;", address, operands[0])
		return nil
	case ir.AtomicCAS:
		return cas(operands[0], operands[1])
	}
	switch operation := l.atomicOperation(how.Op, k); {
	case operation == "":
		// The hardware lacks it, or has not Go's meaning of NaN and -0.
		word := ir.Unsigned(k.Size())
		guess := l.bank(l.Const(word, 0))
		l.until(func() *ir.Value {
			expected := l.read(guess, 0)
			found := cas(expected, l.Bitcast(word, l.updated(how.Op, l.Bitcast(k, expected), operands[0])))
			l.set(guess, 0, found)
			return l.Eq(found, expected)
		})
		return l.Bitcast(k, l.read(guess, 0))
	case !used && how.Relaxed && how.Op != ir.AtomicSwap:
		l.do(qualified("red", "")+operation+" [$0], $1;", address, operands[0])
		return nil
	default:
		return l.eval(ir.Writes, k, qualified("atom", ".acq_rel")+operation+" $0, [$1], $2;", address, operands[0])
	}
}

// atomicOperation returns the suffix of atom that makes an update, if there is one.
func (l *lowerer) atomicOperation(op ir.AtomicOp, k ir.Kind) string {
	width, sign := 8*k.Size(), "u"
	if k.IsSigned() {
		sign = "s"
	}
	switch {
	case op == ir.AtomicAdd && k.IsInt():
		return fmt.Sprint(".add.u", width)
	case op == ir.AtomicAdd && k.IsFloat():
		return ".add." + k.String()
	case op == ir.AtomicAdd && (k == ir.F16 || k == ir.BF16 && l.plan.Hopper):
		return ".add.noftz." + k.String()
	case op == ir.AtomicMax && k.IsInt():
		return fmt.Sprint(".max.", sign, width)
	case op == ir.AtomicMin && k.IsInt():
		return fmt.Sprint(".min.", sign, width)
	}
	if name, ok := map[ir.AtomicOp]string{ir.AtomicSwap: "exch", ir.AtomicOr: "or", ir.AtomicAnd: "and", ir.AtomicXor: "xor"}[op]; ok {
		return fmt.Sprintf(".%s.b%d", name, width)
	}
	return ""
}

// updated returns what an AtomicAdd, AtomicMax or AtomicMin of floats leaves in memory that held old.
func (l *lowerer) updated(op ir.AtomicOp, old, x *ir.Value) *ir.Value {
	code := map[ir.AtomicOp]ir.Code{ir.AtomicAdd: ir.Add, ir.AtomicMax: ir.Max, ir.AtomicMin: ir.Min}[op]
	if k := old.Kind(); k.IsNarrow() {
		return l.Convert(k, l.Binary(code, l.Convert(ir.F32, old), l.Convert(ir.F32, x)))
	}
	return l.Binary(code, old, x)
}
