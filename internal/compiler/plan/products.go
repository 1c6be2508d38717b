package plan

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// Extents returns those of an MMA.
func Extents(op *ir.Op) (m, n, k int) {
	return op.Args[0].Type.Dim(0), op.Args[1].Type.Dim(1), op.Args[0].Type.Dim(1)
}

// Depth is the extent along K of one tensor-core instruction: 8 words.
func Depth(k ir.Kind) int { return 8 << WordBits(k.Size()) }

// IsFP8 reports whether k is a float of one byte.
func IsFP8(k ir.Kind) bool { return k.IsNarrow() && k.Size() == 1 }

// IsScaled reports whether op is an MMA with block scales, which are its last two operands.
func IsScaled(op *ir.Op) bool { return op.Code == ir.MMA && len(op.Args) == 5 }

// Instruction returns the one by which a unit can make an MMA, or nil. K must fill it.
func (k Kernel) Instruction(unit ir.Unit, op *ir.Op) *target.Product {
	a, b, sums := op.Args[0].Kind(), op.Args[1].Kind(), op.Args[2].Kind()
	_, _, depth := Extents(op)
	if depth < Depth(a) {
		return nil
	}
	if IsScaled(op) {
		if p := k.Target.ScaledProduct(a, b, op.Args[3].Kind()); p != nil && p.Unit == unit && depth%Depth(a) == 0 && (unit != ir.CTAwise || k.scalesFit(op)) {
			return p
		}
		return nil
	}
	if IsFP8(a) && k.Target.Product(unit, a, b, sums) == nil {
		a, b = ir.F16, ir.F16 // which holds each
	}
	return k.Target.Product(unit, a, b, sums)
}

// TensorShape reports whether tensor cores take an MMA.
func (k Kernel) TensorShape(op *ir.Op) bool {
	return k.Instruction(ir.Warpwise, op) != nil || k.NeedsTensorMemory(op)
}

// NeedsTensorMemory reports whether they take it only there. That is so of one with block scales, whose factors then both lie in shared memory.
func (k Kernel) NeedsTensorMemory(op *ir.Op) bool { return IsScaled(op) && k.WarpgroupShape(op) }

// AsyncInstruction returns the one that makes an MMA while threads do other things, or nil.
func (k Kernel) AsyncInstruction(op *ir.Op) *target.Product {
	return cmp.Or(k.Instruction(ir.CTAwise, op), k.Instruction(ir.Warpgroupwise, op))
}

// WarpgroupShape reports whether that takes an MMA, whose sums whole warpgroups then hold.
func (k Kernel) WarpgroupShape(op *ir.Op) bool {
	m, n, _ := Extents(op)
	p := k.AsyncInstruction(op)
	return p != nil && p.Fills(m, n)
}

// LoadsOfProducts returns, in program order, the TileLoads and Gathers from which a factor of an MMA is computed.
func (k Kernel) LoadsOfProducts() []*ir.Op {
	feeds := k.SourcesOfFactors()
	return slices.DeleteFunc(k.Code().Collect(ir.TileLoad, ir.Gather), func(op *ir.Op) bool { return !feeds[op] })
}

// SourcesOfFactors returns the Ops from which some factor is computed by Maps and views alone.
func (k Kernel) SourcesOfFactors() map[*ir.Op]bool {
	feeds := map[*ir.Op]bool{}
	var visit func(v *ir.Value)
	visit = func(v *ir.Value) {
		if op := v.Def; op != nil && !feeds[op] {
			feeds[op] = true
			if op.Code == ir.Map || op.Code == ir.Extend || IsView(op) {
				for _, arg := range op.Args {
					visit(arg)
				}
			}
		}
	}
	for _, op := range k.Code().Collect(ir.MMA) {
		for _, v := range slices.Concat(op.Args[:2], op.Args[3:]) {
			visit(v)
		}
	}
	return feeds
}

// IsHeldBack reports whether op is a Wait in a loop that follows much arithmetic, and that a hint keeps there.
func (k Kernel) IsHeldBack(op *ir.Op) bool {
	const much = 16 // elements of a thread
	if !k.Hints.Overlap || op.Code != ir.Wait || op.OutermostLoop() == nil {
		return false
	}
	for _, o := range slices.Backward(op.Parent.Ops[:slices.Index(op.Parent.Ops, op)]) {
		if o.Code == ir.Wait || o.Code == ir.MMA {
			break
		} else if o.Code == ir.Map && o.Args[0].Type.PerThread() > much {
			return true
		}
	}
	return false
}
