package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// node is an operation to be scheduled.
type node struct {
	*ir.Op
	index           int // in the source's order
	before, after   []edge
	cycles, latency int
	// A light node costs nothing to speak of, and comes just before the first that needs it.
	light bool
	// takes is the Wait whose sums a product adds to, if it can do so while they are still in flight.
	takes *node
	// pinned is the Op before the run, in the next trip, that needs this node done.
	pinned *ir.Op
	tiles  []*held // that it makes or uses
}

// edge says that a node must wait for the instance of another that lies so many trips back.
type edge struct {
	*node
	trips int
}

// graph has the dependences within a run of operations, and in a loop those between its trips.
type graph struct {
	*scheduler
	nodes []*node
	of    map[*ir.Op]*node
	fence *ir.Op   // that ends the run
	loop  *ir.Op   // if the run ends its trip
	head  []*ir.Op // of the trip, up to the run: it stays as it is, and has all the ways out
	tiles []*held
}

func (s *scheduler) newGraph(run []*ir.Op, fence *ir.Op) *graph {
	g := &graph{scheduler: s, of: map[*ir.Op]*node{}, fence: fence}
	for i, op := range run {
		n := &node{Op: op, index: i}
		n.cycles, n.latency = s.cost(op)
		n.light = s.isLight(op)
		g.nodes, g.of[op] = append(g.nodes, n), n
	}
	return g
}

// wrap makes the run the end of a loop's trip.
func (g *graph) wrap(loop *ir.Op, head []*ir.Op) { g.loop, g.head = loop, head }

func (g *graph) connect(from, to *node, trips int) {
	if from != nil && to != nil && (from != to || trips > 0) && (trips == 0 || g.loop != nil) {
		to.before, from.after = append(to.before, edge{from, trips}), append(from.after, edge{to, trips})
	}
}

// origin follows a value back through the loop's parameters.
func (g *graph) origin(v *ir.Value) (_ *ir.Value, trips int) {
	for g.loop != nil && v.Region == g.loop.Regions[0] && trips <= len(g.fence.Args) {
		v, trips = g.fence.Args[v.Index], trips+1
	}
	return v, trips
}

// source returns the node that makes a value, if there is one.
func (g *graph) source(v *ir.Value) edge {
	v, trips := g.origin(v)
	return edge{g.of[v.Def], trips}
}

// product returns the node that a Wait waits for.
func (g *graph) product(wait *node) *node { return g.of[wait.Args[0].Def] }

// link finds the edges.
func (g *graph) link() {
	g.findTakeOvers()
	for _, n := range g.nodes {
		for i, v := range n.Inputs() {
			from := g.source(v)
			if i == 2 && n.takes != nil {
				from.node = g.product(n.takes)
			}
			g.connect(from.node, n, from.trips)
		}
	}
	for _, n := range g.nodes {
		switch n.Code {
		case ir.Wait:
			if plan.InTensorMemory(g.product(n).Op) {
				g.protectColumns(n)
			} else {
				g.protectRegisters(n)
			}
		case ir.Release:
			for _, reader := range g.readers(n.Args[1].Def) {
				g.connect(reader, n, 0)
			}
			if g.stages < plan.EnoughStages { // too few to hold two at once
				g.connect(n, g.of[n.Args[1].Def], 1)
			}
		}
	}
	g.serialize(g.resources)
	for _, op := range g.head {
		for _, v := range inputsOnTheWayOn(op) {
			if from := g.source(v); from.node != nil && from.trips == 1 {
				from.pinned = op
			}
		}
	}
}

// losesFactor reports whether the product of a Wait reads registers that the next trip has written before the run begins.
func (g *graph) losesFactor(wait *node) bool {
	a := plan.Holder(g.product(wait).Args[0])
	return !plan.IsShared(g.product(wait).Args[0]) && g.of[a.Def] == nil && a.Home() == g.loop.Regions[0]
}

// protectRegisters keeps the next trip from writing the registers of a product before it is waited for.
func (g *graph) protectRegisters(wait *node) {
	product := g.product(wait)
	if a := product.Args[0]; !plan.IsShared(a) {
		g.connect(wait, product, 1)
		g.connect(wait, g.of[plan.Holder(a).Def], 1)
	}
	if g.isTakenOver(wait) {
		return
	}
	// Sums that were still needed would have to be copied out of the way.
	readers, sums := []*node{wait}, []*ir.Value{wait.Result()}
	for _, n := range g.nodes {
		if !plan.IsAsync(n.Op) && slices.ContainsFunc(n.Inputs(), func(v *ir.Value) bool { return slices.Contains(sums, plan.Holder(v)) }) {
			if readers = append(readers, n); len(n.Controlled()) > 0 { // it may hand them on as they are
				sums = append(sums, n.Results...)
			}
		}
	}
	for range g.nodes { // through all that add to the same sums
		for _, reader := range readers {
			g.connect(reader, product, 1)
		}
		if product.takes == nil {
			break
		}
		product = g.product(product.takes)
	}
}

// readers returns the nodes that end the reading of the tiles that op has put in shared memory.
func (g *graph) readers(op *ir.Op) (readers []*node) {
	for _, n := range g.nodes {
		reads := n.Op
		if n.Code == ir.Wait {
			reads = g.product(n).Op
		}
		if slices.ContainsFunc(reads.Inputs(), func(v *ir.Value) bool {
			if v = plan.Holder(v); plan.IsStreamed(v) {
				v = v.Def.Args[0]
			}
			return plan.IsShared(v) && plan.RootOf(v).Def == op
		}) {
			readers = append(readers, n)
		}
	}
	return readers
}

// The resources whose users keep their order, beside the buffers of Stashes.
type resource uint8

const effects, scratch resource = 0, 1

// resources returns what op needs to itself: scratch or a buffer, and a place among the block's effects.
func (g *graph) resources(op *ir.Op) (needed []any) {
	for o := range op.Nested() {
		switch {
		case o.Code == ir.Stash && plan.BufferOf(o) != nil:
			needed = append(needed, plan.BufferOf(o))
		case plan.UsesScratch(o):
			needed = append(needed, scratch)
		}
	}
	for o := range op.All() {
		if o.Code == ir.Asm && o.OwnEffect() == ir.Writes || o.Code == ir.Check && o.Scope() != nil ||
			o.Code == ir.Consume && ir.ChannelOf(o).Overwritten || g.memory.Ordered(o) {
			return append(needed, effects)
		}
	}
	return needed
}

// serialize has each user of a resource wait until the one before is done with it.
func (g *graph) serialize(resources func(*ir.Op) []any) {
	first, done := map[any]*node{}, map[any][]*node{}
	var order []any
	use := func(r any, n *node, ends []*node) {
		if _, seen := done[r]; !seen {
			first[r], order = n, append(order, r)
		}
		for _, earlier := range done[r] {
			g.connect(earlier, n, 0)
		}
		done[r] = ends
	}
	inHead := map[any]*ir.Op{}
	for _, op := range g.head {
		for _, r := range resources(op) {
			if inHead[r], done[r], order = op, nil, append(order, r); op.Code == ir.Stash {
				done[r] = g.readers(op)
			}
		}
	}
	for _, n := range g.nodes {
		for _, r := range resources(n.Op) {
			if ends := []*node{n}; n.Code == ir.Stash {
				use(r, n, append(ends, g.readers(n.Op)...))
			} else {
				use(r, n, ends)
			}
		}
	}
	for _, r := range order {
		for _, last := range done[r] {
			if inHead[r] != nil {
				last.pinned = inHead[r]
			} else {
				g.connect(last, first[r], 1)
			}
		}
	}
}

// inputsOnTheWayOn returns what an Op of the head needs, but for what only its ways out need.
func inputsOnTheWayOn(op *ir.Op) (values []*ir.Value) {
	out := ir.WaysOut(op)
	var visit func(o *ir.Op)
	visit = func(o *ir.Op) {
		values = append(values, o.Args...)
		for _, r := range o.Regions {
			for _, inner := range r.Ops {
				if !slices.Contains(out, r) {
					visit(inner)
				}
			}
		}
	}
	visit(op)
	return values
}
