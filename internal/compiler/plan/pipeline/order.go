package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// lags says by how many trips each node runs late.
type lags []int

func (l lags) any() bool { return slices.Contains(l, 1) }

// binds reports whether an edge joins two nodes of one pass through the scheduled code.
func (l lags) binds(from edge, to *node) bool { return l[from.index] == l[to.index]+from.trips }

// schedule is one way to run a graph.
type schedule struct {
	*graph
	lags      lags
	order     []*node
	cycles    int
	registers int // the most that tiles take
}

// policy steers list scheduling.
type policy struct {
	registers int // that tiles should keep within
	// An eager policy follows the critical path, and waits for a product as soon as that should be done.
	// Otherwise nodes keep their order, and a wait comes when nothing else can.
	eager bool
}

// window bounds the nodes that a step looks at, so that time grows no faster than the code.
const window = 256

// lister builds an order, a node at a time.
type lister struct {
	schedule
	policy
	clock   clock
	done    []bool
	heights []int
	held    int
	// draining are the waits that come before any product starts. The assembler cannot count across a loop's
	// end, so it keeps the registers of a factor from the pass before until nothing is in flight.
	draining []*node
}

// list orders the nodes under some lags. It returns nil if they depend on each other in a circle.
func (g *graph) list(lag lags, p policy) *schedule {
	n := len(g.nodes)
	l := &lister{schedule: schedule{graph: g, lags: lag}, policy: p, clock: clock{graph: g, ready: make([]int, n)}, done: make([]bool, n), heights: make([]int, n)}
	for _, t := range g.tiles {
		l.held += t.taken(lag, l.done)
	}
	for _, wait := range g.nodes { // what the pass before has left running
		if wait.Code == ir.Wait && lag[wait.index] > lag[g.product(wait).index] {
			l.clock.tensorFree += g.product(wait).latency
			l.clock.ready[wait.index] = l.clock.tensorFree
			if !plan.IsShared(g.product(wait).Args[0]) {
				l.draining = append(l.draining, wait)
			}
		}
	}
	for left := slices.Clone(g.nodes); len(left) > 0; {
		next := l.choose(left[:min(len(left), window)])
		if next == nil {
			return nil
		}
		l.take(next)
		left = slices.DeleteFunc(left, func(n *node) bool { return l.done[n.index] })
	}
	l.cycles = g.period(l.order, lag)
	return &l.schedule
}

// choose returns the most urgent node that is ready and fits in the registers, or else the one that needs the fewest.
func (l *lister) choose(left []*node) (best *node) {
	var least [4]int
	for _, n := range left {
		if !l.isReady(n, len(left)) || plan.IsAsync(n.Op) && slices.ContainsFunc(l.draining, func(wait *node) bool { return !l.done[wait.index] }) {
			continue
		}
		rank := [...]int{0, l.urgency(n), 0, n.index}
		if growth := l.growth(n); growth > 0 && l.held+growth > l.policy.registers || n.light {
			rank[0] = 1 + growth + 1000*flag(n.light)
		}
		if n.Code == ir.Wait && rank[1] == stalls {
			rank[2] = l.end(n)
		} else if l.eager || plan.IsAsync(n.Op) {
			rank[2] = -l.height(n)
		}
		if best == nil || slices.Compare(rank[:], least[:]) < 0 {
			best, least = n, rank
		}
	}
	return best
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// The urgencies, the greatest first.
const (
	frees = iota
	starts
	works
	stalls
)

func (l *lister) urgency(n *node) int {
	switch {
	case n.Code == ir.Release:
		return frees
	case n.latency >= l.Target.GlobalLatency || plan.IsAsync(n.Op):
		return starts
	case n.Code == ir.Wait && (!l.eager || l.end(n) > l.clock.now):
		return stalls
	}
	return works
}

// end returns when the product of a Wait is done.
func (l *lister) end(wait *node) int {
	if product := l.product(wait); l.lags[product.index] == l.lags[wait.index] {
		return l.clock.ready[product.index]
	}
	return l.clock.ready[wait.index]
}

// isReady reports whether all that n needs is done, or is light and ready.
func (l *lister) isReady(n *node, depth int) bool {
	return depth >= 0 && !slices.ContainsFunc(n.before, func(e edge) bool {
		return l.lags.binds(e, n) && !l.done[e.index] && (!e.light || !l.isReady(e.node, depth-1))
	})
}

// height returns the cycles of the longest chain of nodes that waits for n.
func (l *lister) height(n *node) int {
	if l.heights[n.index] == 0 {
		l.heights[n.index] = 1 // in case of a circle
		longest := 0
		for _, e := range n.after {
			if l.lags.binds(edge{n, e.trips}, e.node) {
				longest = max(longest, l.height(e.node))
			} else if plan.IsAsync(e.Op) { // in the next pass
				longest = max(longest, e.latency)
			}
		}
		l.heights[n.index] = 1 + n.cycles + n.latency + longest
	}
	return l.heights[n.index]
}

// growth returns by how many registers n would raise those that are held.
func (l *lister) growth(n *node) (registers int) {
	for _, t := range n.tiles {
		registers -= t.taken(l.lags, l.done)
		l.done[n.index] = true
		registers += t.taken(l.lags, l.done)
		l.done[n.index] = false
	}
	return registers
}

func (l *lister) take(n *node) {
	for _, e := range n.before {
		if l.lags.binds(e, n) && !l.done[e.index] {
			l.take(e.node)
		}
	}
	l.held += l.growth(n)
	l.done[n.index], l.order, l.schedule.registers = true, append(l.order, n), max(l.schedule.registers, l.held)
	if n.Code == ir.Wait {
		l.clock.now = max(l.clock.now, l.end(n))
	} else {
		l.clock.run(n)
	}
}
