package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// RaiseWaits has a loop of mma.sync wait for a stage before the arithmetic that leads up to its use. A wait is
// a loop, across which the assembler moves nothing. With it out of the way, a product starts beside the rest of that arithmetic.
func RaiseWaits(k plan.Kernel) (changed bool) {
	for _, r := range k.Code().Regions() {
		if r.Owner.Code != ir.Loop || !slices.ContainsFunc(r.Ops, plan.IsWarpwise) || slices.ContainsFunc(r.Collect(ir.MMA), plan.IsAsync) {
			continue
		}
		start := 0 // of the arithmetic so far. It reads no stage, which would then be released later.
		for i, op := range r.Ops {
			switch {
			case op.Code == ir.Consume:
				changed = changed || start < i
				copy(r.Ops[start+1:i+1], r.Ops[start:i])
				r.Ops[start] = op
				start++
			case op.Effect() != ir.Pure || slices.ContainsFunc(op.Inputs(), plan.IsShared):
				start = i + 1
			}
		}
	}
	return changed
}
