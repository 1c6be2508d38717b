package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Hoist moves scalar work that is the same each time out of loops and of the bodies
// of Map, Threads and the like. It is for tile level: at thread level every such
// value would hold a register, and the assembler knows better how many are free.
//
// The Checks and Loads that open a Map, or a loop in thread code, move too, as those of
// "i < ends.At(row)" do. They run at least once, so that nothing runs in vain.
func Hoist(f *ir.Func) bool { return hoistWithin(f.Body) }

func hoistWithin(r *ir.Region) (changed bool) {
	for _, op := range r.Drain() {
		for _, inner := range op.Regions {
			changed = hoistWithin(inner) || changed
		}
		if op.Code == ir.Loop || op.IsScope() {
			changed = hoistOutOf(op) || changed
		}
		r.Append(op)
	}
	return changed
}

// hoistOutOf appends what can leave owner to the region that owner belongs in.
func hoistOutOf(owner *ir.Op) (changed bool) {
	inner := owner.Regions[0]
	opening := owner.Code == ir.Map || owner.Code == ir.Loop && inThreadCode(owner) // all that stays so far is arithmetic
	readOnly := opening && onlyReads(owner)
	for _, op := range inner.Drain() {
		invariant := !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Home() == inner })
		if invariant && (speculable(op) || opening && (op.Code == ir.Check || op.Code == ir.Load && readOnly)) {
			owner.Parent.Append(op)
			changed = true
		} else {
			inner.Append(op)
			opening = opening && speculable(op)
		}
	}
	return changed
}

// onlyReads reports whether loop neither changes memory nor waits for others to change it.
func onlyReads(loop *ir.Op) bool {
	for op := range loop.All() {
		if op.OwnEffect() == ir.Writes && op.Code != ir.Check && !op.Code.Terminates() {
			return false
		}
	}
	return true
}
