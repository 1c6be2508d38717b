package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// protectColumns keeps each product from writing the tensor memory of another before that is waited for.
// Sums that are taken over are their heir's to protect.
func (g *graph) protectColumns(wait *node) {
	product := g.product(wait)
	sums, factor := plan.ProductColumns(product.Op)
	for _, n := range g.nodes {
		if factor.Overlaps(plan.ProductColumns(n.Op)) || sums.Overlaps(plan.ProductColumns(n.Op)) && !g.isTakenOver(wait) {
			g.connect(wait, n, flag(n.index <= product.index))
		}
	}
	for _, op := range g.head {
		for inner := range op.Nested() {
			if plan.ShareColumns(inner, product.Op) {
				wait.pinned = op
			}
		}
	}
}

// keepsColumns reports whether the sums that one product leaves in tensor memory are still there for another, so many
// trips later, and the tensor cores run the two in order.
func (g *graph) keepsColumns(from, to *node, trips int) bool {
	if !plan.InTensorMemory(to.Op) {
		return true
	}
	between := slices.Concat(g.nodes[from.index+1:], g.nodes[:to.index])
	if trips == 0 {
		between = g.nodes[from.index+1 : to.index]
	}
	sums, _ := plan.ProductColumns(from.Op)
	return to.Attr.(ir.MMAAttr).Sums == sums.First && plan.SameInstruction(from.Op, to.Op) &&
		!slices.ContainsFunc(between, func(n *node) bool { return sums.Overlaps(plan.ProductColumns(n.Op)) })
}
