package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// SpanWarps is the size that suits the CTAs of a span.
const SpanWarps = 8

// SpanOf returns the CTAs that a block of so many warps is best spread over. Several small ones
// share a multiprocessor, so that some load while others compute.
func SpanOf(t *target.Target, warps int) int {
	if !t.Has(target.Clusters) || warps <= t.CTAWarps/2 {
		return 1
	}
	return min(warps/SpanWarps, t.ClusterCTAs)
}

// ObstacleToSpan returns the first Op that needs a block's warps in one CTA, or that moves too much between them, or nil.
func ObstacleToSpan(code *ir.Region) *ir.Op {
	for op := range code.All() {
		switch op.Code {
		case ir.MMA, ir.Shared, ir.Threads, ir.Scan, ir.Sort, ir.Permute, ir.Repack:
			return op
		}
	}
	return nil
}

// ReduceOrder returns the index bits that a Reduce takes away, in turn.
func ReduceOrder(op *ir.Op) linear.Map {
	along, t := op.Attr.(ir.Along), op.Args[0].Type
	axis := t.Shape().Axis(along.Axis)
	if along.Unordered {
		return slices.Concat(t.Layout().Register, t.Layout().Threads()).Keep(axis.Mask()).Without(0)
	}
	return axis
}

// ExchangedBytes returns the room that each operand of a Reduce takes when the warps exchange what is left of it.
func ExchangedBytes(op *ir.Op) (sizes []int, total int) {
	done := slices.IndexFunc(ReduceOrder(op), func(bit uint32) bool { return op.Args[0].Type.Layout().Warp.Mask()&bit != 0 })
	for _, v := range op.Args {
		sizes = append(sizes, max(16, v.Type.Shape().Indices()>>done*v.Kind().Size()))
		total += sizes[len(sizes)-1]
	}
	return sizes, total
}

// MailboxSlots returns the slots at which a Reduce takes turns. In a loop it has two: a warp sends
// only after it has read the last turn's parts, so whoever has all of this turn's may overwrite those.
func MailboxSlots(op *ir.Op) int {
	if op.OutermostLoop() != nil {
		return 2
	}
	return 1
}
