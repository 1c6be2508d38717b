package tensormem

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Columns deals out tensor memory. Block scales and accumulators keep theirs, the latter with a second stage if there is room. The consumer's
// products need theirs only while they run, and no product runs on past its loop. So each loop starts afresh on the rest,
// and hands it out in a circle. Products that come to share columns take turns: the scheduler sees to that.
func Columns(k plan.Kernel) {
	products, accumulators := k.TensorProducts(), k.Accumulators()
	if len(products)+len(accumulators) == 0 {
		return
	}
	first := k.ScaleColumns().End()
	needed := first + widest(products)
	for _, op := range accumulators {
		needed += plan.AccumulatorColumns(op).Count
	}
	room := roomFor(k, needed)
	for _, op := range accumulators {
		ir.Edit(op, func(a *ir.AccumulatorAttr) {
			if more := plan.ColumnsOf(a.Sums); a.Stages == 1 && k.Blocks().Persistent && needed+more <= room {
				a.Stages, needed = 2, needed+more
			}
			a.Column = first
		})
		first = plan.AccumulatorColumns(op).End()
	}
	end := max(first, placeProducts(k, plan.Columns{First: first, Count: room - first}))
	ir.Edit(k.Consumer(), func(r *ir.RoleAttr) { r.Columns = linear.Ceil(end) })
	k.Declare(ir.Buffer, ir.BufferAttr{Use: ir.Signals, Bytes: k.SignalBytes()})
}

// placeProducts gives each of the consumer's products some of the free columns, and returns where the last of those ends.
// The products of a web get the same for their sums, so that one can add to another's where they lie.
func placeProducts(k plan.Kernel, free plan.Columns) (end int) {
	webOf := map[*ir.Op]*web{}
	for _, w := range websOf(k, ir.Uses(k.Func)) {
		for _, op := range w.products {
			webOf[op] = w
		}
	}
	var loop *ir.Op
	next, placed := free.First, map[*web]plan.Columns{}
	take := func(c plan.Columns) plan.Columns {
		if next+c.Count > free.End() {
			next = free.First
		}
		c.First, next = next, next+c.Count
		return c
	}
	for _, op := range k.TensorProducts() {
		if op.OutermostLoop() != loop {
			loop, next, placed = op.OutermostLoop(), free.First, map[*web]plan.Columns{}
		}
		sums, factor := plan.ProductColumns(op)
		if earlier, ok := placed[webOf[op]]; ok {
			sums = earlier
		} else {
			sums = take(sums)
		}
		if factor = take(factor); factor.Overlaps(sums) {
			next = free.First
			sums, factor = take(sums), take(factor)
		}
		placed[webOf[op]], end = sums, max(end, sums.End(), factor.End())
		ir.Edit(op, func(a *ir.MMAAttr) {
			if a.Sums = sums.First; factor.Count > 0 {
				a.Factor = factor.First
			}
		})
	}
	return end
}

// widest returns the most columns that one of some products takes.
func widest(products []*ir.Op) (columns int) {
	for _, op := range products {
		sums, factor := plan.ProductColumns(op)
		columns = max(columns, sums.Count+factor.Count)
	}
	return columns
}

// roomFor returns the columns that a CTA may have: its share of a multiprocessor's, unless it needs more. Another CTA then waits for them.
func roomFor(k plan.Kernel, needed int) int {
	return max(linear.Floor(k.Target.TensorColumns/k.CTAs()), linear.Ceil(needed))
}
