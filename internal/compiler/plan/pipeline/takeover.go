package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// findTakeOvers finds the products that can add to the sums of another in the very registers where that leaves them.
func (g *graph) findTakeOvers() {
	users := ir.Uses(g.Func)
	for trips := range 2 { // chains within a trip first
		for _, n := range g.nodes {
			if !plan.IsAsync(n.Op) {
				continue
			}
			if wait := g.source(n.Args[2]); wait.trips == trips && g.mayTakeOver(n, wait, users) && (trips == 0 || g.vacates(n, wait.node)) {
				n.takes = wait.node
			}
		}
	}
}

// vacates reports whether n, if it takes over from the trip before, is done with those registers
// by the time that its own trip needs them, for the chain of products that ends in wait.
func (g *graph) vacates(n, wait *node) bool {
	first := g.product(wait)
	for first.takes != nil && first.takes.Result() == first.Args[2] {
		first = g.product(first.takes)
	}
	// What first is made from, in its trip. If n is among that, so is the Wait that ends n's own chain.
	needed := map[*node]bool{first: true}
	for _, user := range slices.Backward(g.nodes) {
		for _, v := range user.Inputs() {
			needed[g.of[v.Def]] = needed[g.of[v.Def]] || needed[user]
		}
	}
	return needed[n]
}

// mayTakeOver reports whether a product alone uses the sums of a Wait, but for the loop's ways out.
func (g *graph) mayTakeOver(n *node, wait edge, users map[*ir.Value][]*ir.Op) bool {
	if wait.node == nil || wait.Code != ir.Wait || len(users[wait.Result()]) > 1 {
		return false
	}
	inRun := func(op *ir.Op) bool {
		return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.Op == op || op.Inside(n.Op) })
	}
	others := slices.DeleteFunc(slices.Clone(users[n.Args[2]]), func(op *ir.Op) bool { return op == n.Op })
	return !slices.Contains(n.Args[:2], n.Args[2]) && !slices.Contains(others, g.fence) && !slices.ContainsFunc(others, inRun) &&
		g.product(wait.node).Attr.(ir.MMAAttr).Width == n.Attr.(ir.MMAAttr).Width && g.keepsColumns(g.product(wait.node), n, wait.trips)
}

// isTakenOver reports whether the sums of a Wait go on to another product as they are.
func (g *graph) isTakenOver(wait *node) bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.takes == wait })
}
