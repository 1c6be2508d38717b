package opt

import (
	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/ir"
)

// Distances rewrites the differences of several integers from several others, such as columns and rows,
// as a base plus a constant. A thread's elements on one diagonal then share all that is computed from theirs.
func Distances(f *ir.Func) (changed bool) {
	isDifference := func(op *ir.Op) bool { return op.Code == ir.Sub && op.Result().Kind().IsInt() && !op.Args[0].IsConst() }
	minuends, subtrahends := map[*ir.Value]int{}, map[*ir.Value]int{}
	for op := range f.Body.All() {
		if isDifference(op) {
			minuends[op.Args[0]]++
			subtrahends[op.Args[1]]++
		}
	}
	known := facts.Of(f)
	f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		if !isDifference(op) || min(minuends[op.Args[0]], subtrahends[op.Args[1]]) < 2 {
			return nil, false
		}
		base, offset := splitter{b, known}.split(op.Result(), splitDepth)
		if base == op.Result() {
			return nil, false
		}
		changed = true
		return []*ir.Value{b.Add(base, b.Const(base.Kind(), uint64(offset)))}, true
	})
	return changed
}
