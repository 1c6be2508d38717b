package opt

import (
	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// Prove replaces each operand that the facts decide: a condition that always
// holds, a Min that always picks one side. Simplify then drops the Checks and branches.
func Prove(f *ir.Func) (changed bool) {
	known := facts.Of(f)
	for op := range f.Body.All() {
		for i, v := range op.Args {
			if v.IsConst() || v.Type.Tile || !v.Kind().IsInt() && v.Kind() != ir.Bool {
				continue
			}
			// A value that is passed on keeps its name, so that unchanged variables still show.
			fact := known.Value(v)
			if v.Kind() == ir.Bool && op.Target == nil {
				fact = known.Operand(op, i)
			}
			if fact.Exact() {
				op.Args[i] = f.Const(v.Kind(), uint64(fact.Lo))
			}
			for known.Same(op.Args[i]) != nil {
				op.Args[i] = known.Same(op.Args[i])
			}
			changed = changed || op.Args[i] != v
		}
	}
	return changed
}
