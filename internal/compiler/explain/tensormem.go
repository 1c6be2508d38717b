package explain

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// tensorMemory notes what each product takes of it, and what became of those that run ahead.
func tensorMemory(k plan.Kernel) {
	all := k.Columns()
	for _, op := range k.TensorProducts() {
		sums, factor := plan.ProductColumns(op)
		k.Note(op, "takes %d of the CTA's %d columns of tensor memory while it runs", sums.Count+factor.Count, all)
	}
	for _, op := range k.Body.Collect(ir.Issue) {
		accumulator, by := ir.AccumulatorOf(op).Def, "tcgen05"
		if k.Blocks().Halved {
			by = "tcgen05 on a pair of CTAs, each of which loads half of the second factor"
		}
		k.Note(op, "%v×%v by %s, factors read from their pipeline's stage", op.Args[0].Type, op.Args[1].Type, by)
		k.Note(op, "runs ahead of the threads that read its sums, in a queue of %s: %d of the CTA's %d columns of tensor memory",
			counted(ir.Attr[ir.AccumulatorAttr](accumulator).Stages, "stage"), plan.AccumulatorColumns(accumulator).Count, all)
	}
}
