package verify

import (
	"errors"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Multiplier checks that only it fills accumulators and only the consumer empties them, and that a pair of
// CTAs makes all its products together or none, on whole instructions.
func Multiplier(k plan.Kernel) error {
	halved, ends := k.Blocks().Halved, map[ir.Code]map[*ir.Value]bool{ir.Issue: {}, ir.Send: {}, ir.Receive: {}}
	for _, role := range k.Roles() {
		for _, op := range plan.CodeOf(role).Collect(ir.Issue, ir.Send, ir.Receive) {
			handle := ir.AccumulatorOf(op)
			ends[op.Code][handle] = true
			switch sums := ir.SumsOf(handle); {
			case op.Code == ir.Receive && role != k.Consumer(), op.Code != ir.Receive && role != k.Multiplier():
				return broken(op, "it is in the wrong role")
			case op.Code == ir.Receive && !op.Result().Type.Layout().Equal(plan.TensorSums(sums.Shape(), k.Warps())):
				return broken(op, "its warps cannot reach these rows of tensor memory")
			case op.Code == ir.Receive && op.OutermostLoop() != nil && ir.Attr[ir.AccumulatorAttr](handle.Def).Stages < 2:
				return broken(op, "in a loop, its accumulator needs two stages")
			case op.Code == ir.Issue && halved != (op.Args[1].Type.Dim(1) < sums.Dim(1)):
				return broken(op, "a CTA has half of the second factor if it is one of a pair, and else all")
			case halved && sums.Dim(0)%plan.TensorLanes != 0:
				return broken(op, "a pair needs rows for all lanes of tensor memory")
			}
		}
	}
	for _, op := range k.Accumulators() {
		if handle := op.Result(); !ends[ir.Issue][handle] || !ends[ir.Send][handle] || !ends[ir.Receive][handle] {
			return broken(op, "it needs an Issue, a Send and a Receive")
		}
	}
	isScaled := func(op *ir.Op) bool { return plan.ScalesOf(op) != nil }
	if slices.ContainsFunc(k.TensorProducts(), isScaled) && slices.ContainsFunc(k.Body.Collect(ir.Issue), isScaled) {
		return errors.New("two roles use the columns of block scales")
	}
	if halved && (!k.Blocks().Paired || len(k.TensorProducts()) > 0) {
		return errors.New("products on a pair of CTAs need paired blocks, and no product of one CTA beside them")
	}
	return nil
}

// Columns checks that the CTA can allocate its tensor memory, that all which lies there is within that, and that accumulators
// have theirs to themselves. Paths checks that the consumer's products take turns where they share.
func Columns(k plan.Kernel) error {
	kept := []plan.Columns{k.ScaleColumns()}
	all := k.Columns()
	if all > 0 && (all != linear.Ceil(all) || all < plan.LeastColumns || all > k.Target.TensorColumns || k.Buffer(ir.Signals).Bytes < k.SignalBytes()) {
		return broken(k.Consumer(), "%s cannot allocate %d columns of tensor memory, or they have no buffer of signals", k.Target.Name, all)
	}
	isAmiss := func(c plan.Columns) bool {
		return c.First < 0 || c.First%plan.LeastColumns != 0 || c.End() > all || c.Overlaps(kept...)
	}
	for _, op := range k.Accumulators() {
		if isAmiss(plan.AccumulatorColumns(op)) {
			return broken(op, "its columns are misaligned, not allocated, or another's")
		}
		kept = append(kept, plan.AccumulatorColumns(op))
	}
	for _, op := range k.TensorProducts() {
		if sums, factor := plan.ProductColumns(op); slices.ContainsFunc([]plan.Columns{sums, factor}, isAmiss) || sums.Overlaps(factor) {
			return broken(op, "its columns are misaligned, not allocated, or another's")
		} else if t := op.Result().Type; !t.Layout().Equal(plan.TensorSums(t.Shape(), k.Warps())) {
			return broken(op, "its warps cannot reach these rows of tensor memory")
		}
	}
	return nil
}

// written returns the columns that an MMA or a Prime writes.
func (w *walker) written(op *ir.Op) (sums, factor plan.Columns) {
	if op.Code == ir.MMA {
		return plan.ProductColumns(op)
	} else if product := w.owners[w.banks.Of(op.Result())]; product != nil {
		sums, _ = plan.ProductColumns(product)
	}
	return sums, factor
}

// takesColumnsOf reports whether op writes those in which the sums of a token lie.
func (w *walker) takesColumnsOf(op *ir.Op, token *ir.Value) bool {
	product := w.owners[w.banks.Of(token)]
	if product == nil {
		return false
	}
	sums, _ := plan.ProductColumns(product)
	return sums.Overlaps(w.written(op))
}

// sparesFactors checks that op writes no columns from which a running product reads its factor, and that it finds the sums of its bank.
func (w *walker) sparesFactors(op *ir.Op, s *state) error {
	if op.Code == ir.MMA && op.Attr.(ir.MMAAttr).Sums != w.owners[w.banks.Of(op.Result())].Attr.(ir.MMAAttr).Sums {
		return broken(op, "the sums that it shares with another product lie in other columns")
	}
	for reader := range s.readers {
		if reader.Is(ir.MMA) {
			if _, factor := plan.ProductColumns(reader.Def); factor.Overlaps(w.written(op)) {
				return broken(op, "it writes the columns of a factor that %v may still be reading", reader)
			}
		}
	}
	return nil
}
