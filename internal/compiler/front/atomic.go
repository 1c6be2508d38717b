package front

import (
	"go/types"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

func init() {
	for name, op := range map[string]ir.AtomicOp{
		"Add": ir.AtomicAdd, "Max": ir.AtomicMax, "Min": ir.AtomicMin, "Swap": ir.AtomicSwap, "Or": ir.AtomicOr,
		"And": ir.AtomicAnd, "Xor": ir.AtomicXor, "CAS": ir.AtomicCAS, "Load": ir.AtomicLoad, "Store": ir.AtomicStore,
	} {
		intrinsics["tile.Atomic"+name] = func(c *compiler, in *invocation) value { return c.atomic(in, op) }
	}
	intrinsics["tile.Now"] = func(c *compiler, in *invocation) value {
		c.mustAllowEffects(in.name)
		return c.Value(ir.Now, nil, ir.Scalar(ir.I64))
	}
}

func (c *compiler) mustSuitAtomics(in *invocation, t types.Type, op ir.AtomicOp) {
	k := kindOf(t)
	if k.Size() >= 4 && k != ir.TF32 || op == ir.AtomicAdd && (k == ir.F16 || k == ir.BF16) && isNumber(t) {
		return
	}
	also := ""
	if op == ir.AtomicAdd {
		also = ", F16 or BF16"
	}
	c.fail("%s takes integers and floats of 32 or 64 bits%s, and this is %s; use an array of such a type", in.name, also, typeName(t))
}

func (c *compiler) atomic(in *invocation, op ir.AtomicOp) value {
	c.mustAllowEffects(in.name)
	c.mustSuitAtomics(in, in.typeArgs[0], op)
	last, modes := len(in.args)-1, tile.Mode(0)
	for _, mode := range in.constants(last, "a Mode") {
		modes |= tile.Mode(mode)
	}
	var results []ir.Type
	if op != ir.AtomicStore {
		results = append(results, ir.Scalar(kindOf(in.result)))
	}
	return c.through(in.arg(0), func(target value) value {
		a, ok := target.(*address)
		if !ok {
			c.failAt(in.node(0), "%s needs a pointer into an array, and %s points to a variable; use Ptr of a tile.Array or of a tile.Shared", in.name, textOf(in.node(0)))
		}
		if op != ir.AtomicLoad {
			c.noteMemoryWrite(a.Value)
		}
		args := []*ir.Value{a.Value}
		for i := 1; i < last; i++ {
			args = append(args, in.scalar(i))
		}
		atomic := c.Op(ir.Atomic, ir.Atomicity{Op: op, Relaxed: modes&tile.Relaxed != 0, System: modes&tile.System != 0}, args, results...)
		if op == ir.AtomicStore {
			return null{}
		}
		return atomic.Result()
	})
}
