package front

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

func init() { intrinsics["tile.Shared"] = (*compiler).shared }

func (c *compiler) shared(in *invocation) value {
	if c.scope.kind == threadCode {
		c.forbid("Shared makes memory for the whole block; call it before Threads, and use the array in the body")
	}
	c.mustBeBlockCode(in.name)
	c.mustBePlain(in.typeArgs[0])
	shape := in.constants(1, "an extent of a Shared array")
	c.mustFitRank(len(shape))
	a := &view{dims: mapped(shape, c.int), strides: make([]*ir.Value, len(shape))}
	limit := c.card.ArrayBytes()
	tooMany := limit + 1 // stands for any greater size, so that no product overflows
	stride, bytes := 1, min(in.elemSize(), tooMany)
	for axis, extent := range slices.Backward(shape) {
		if extent < 0 {
			c.failAt(in.node(1+axis), "an extent of a Shared array must not be negative, and this is %d", extent)
		}
		a.strides[axis], stride = c.int(stride), stride*extent
		bytes = min(bytes*min(extent, tooMany), tooMany)
	}
	total := c.sharedBytes + abi.AlignUp(bytes, ir.SharedAlign)
	if total > limit {
		c.fail("a Shared array of shape %v, after %d bytes of others, exceeds the limit of %d bytes for a kernel on %s; make it smaller, or reuse an earlier one", shape, c.sharedBytes, limit, c.card.Name)
	}
	c.sharedBytes = total
	a.base = c.Value(ir.Shared, ir.BufferAttr{Bytes: bytes}, ir.Scalar(ir.Ptr))
	c.lastShared = a.base.ID
	return a
}

// mayPointToShared reports whether addr may lie in a Shared array whose ID is at least first.
func mayPointToShared(addr *ir.Value, first int) bool {
	seen := map[*ir.Value]bool{}
	var may func(x *ir.Value) bool
	may = func(x *ir.Value) bool {
		if x.Kind() != ir.Ptr || x.ID < first || x.IsConst() || seen[x] {
			return false
		}
		seen[x] = true
		op, jump := x.Def, ir.Exit
		if op == nil {
			if op, jump = x.Region.Owner, ir.Continue; may(op.Args[x.Index]) {
				return true
			}
		} else if len(op.Regions) == 0 {
			return op.Code == ir.Shared || slices.ContainsFunc(op.Args, may)
		}
		for inner := range op.All() {
			if inner.Target == op && inner.Code == jump && may(inner.Args[x.Index]) {
				return true
			}
		}
		return false
	}
	return may(addr)
}
