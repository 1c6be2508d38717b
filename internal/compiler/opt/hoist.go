package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Hoist moves scalar work that is the same each time out of loops and of the bodies
// of Map, Threads and the like. It is for block level: at thread level every such
// value would hold a register, and the assembler knows better how many are free.
func Hoist(f *ir.Func) (changed bool) {
	var walk func(r *ir.Region)
	walk = func(r *ir.Region) {
		ops := r.Ops
		r.Ops = make([]*ir.Op, 0, len(ops))
		for _, op := range ops {
			for _, inner := range op.Regions {
				walk(inner)
			}
			if op.Code == ir.Loop || op.IsScope() {
				inner := op.Regions[0]
				inner.Ops = slices.DeleteFunc(inner.Ops, func(candidate *ir.Op) bool {
					if !speculable(candidate) || slices.ContainsFunc(candidate.Args, func(v *ir.Value) bool { return v.Home() == inner }) {
						return false
					}
					move(r, candidate)
					changed = true
					return true
				})
			}
			r.Ops = append(r.Ops, op)
		}
	}
	walk(f.Body)
	return changed
}
