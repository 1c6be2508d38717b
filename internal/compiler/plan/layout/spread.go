package layout

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// node is a tile, or the work of an Op, that needs a layout.
type node struct {
	t      ir.Type
	layout *linear.Layout
	edges  []edge
}

// edge says that nothing moves if the layout of to is this node's, through view.
type edge struct {
	to   *node
	view linear.Map
}

// graph spreads layouts from the Ops that need a certain one to those that do not mind.
type graph struct {
	plan.Kernel
	code                     *ir.Region
	warps                    int
	producer                 bool
	memory                   memory.Map
	multiplies               bool
	scratchNeeds, sharedRoom int
	rowLengths               map[int]bool // for combinesAlong
	nodes                    []*node
	tiles                    map[*ir.Value]*node
	work                     map[*ir.Op]*node
	parts                    []*node           // the tiles of a Join, which lie in memory as they do in registers
	cost                     map[*ir.Value]int // of the tiles that are computed anew in each layout
}

// cheapLimit bounds the operations, for each element, that are repeated to save a move.
const cheapLimit = 48

func newGraph(k plan.Kernel, role *ir.Op) *graph {
	attr := role.Attr.(ir.RoleAttr)
	g := &graph{Kernel: k, code: plan.CodeOf(role), warps: attr.Warps, producer: attr.Producer, memory: memory.Of(plan.CodeOf(role)),
		tiles: map[*ir.Value]*node{}, work: map[*ir.Op]*node{}, cost: map[*ir.Value]int{}}
	g.multiplies, g.scratchNeeds, g.sharedRoom = len(g.code.Collect(ir.MMA, ir.Receive)) > 0, k.ScratchNeeds(), k.SharedRoom(1)
	for op := range g.code.Code() {
		if cost, ok := g.costOf(op); ok {
			for _, v := range op.Results {
				g.cost[v] = cost
			}
			continue
		}
		for from, to := range op.Flows {
			if to.Type.Tile {
				g.link(g.tile(to), from)
			}
		}
		if op.Picks() != nil { // only a producer has a use for them
			op.DropPicks()
		}
		switch op.Code {
		case ir.Map, ir.Scan, ir.Sort, ir.Reduce, ir.Gather, ir.Scatter, ir.ScatterAdd, ir.TileStore, ir.TileAdd, ir.Opaque:
			g.linkWork(op)
		case ir.Extend:
			g.work[op] = g.tile(op.Result())
			g.link(g.work[op], op.Args[0])
		case ir.Repack:
			g.tile(op.Result())
		case ir.TileLoad:
			g.work[op] = g.tile(op.Result())
		case ir.Arrive:
			for i, v := range op.Args {
				g.link(g.part(i, v.Type), v)
			}
		case ir.Fetch:
			for i, v := range op.Results {
				g.tiles[v] = g.part(i, v.Type)
			}
		}
	}
	return g
}

// costOf reports whether op's results depend on nothing but coordinates and scalars, and cheaply.
func (g *graph) costOf(op *ir.Op) (cost int, cheap bool) {
	switch {
	case op.Code == ir.Splat || op.Code == ir.Iota:
		return 1, true
	case op.Code == ir.Map && op.Effect() == ir.Pure:
		for range op.All() {
			cost++
		}
	case !plan.IsView(op):
		return 0, false
	}
	for _, v := range op.Args {
		if g.cost[v] == 0 {
			return 0, false
		}
		cost += g.cost[v]
	}
	return cost, cost <= cheapLimit
}

func (g *graph) node(t ir.Type) *node {
	g.nodes = append(g.nodes, &node{t: t})
	return g.nodes[len(g.nodes)-1]
}

func (g *graph) tile(v *ir.Value) *node {
	if g.tiles[v] == nil {
		g.tiles[v] = g.node(v.Type)
	}
	return g.tiles[v]
}

func (g *graph) part(i int, t ir.Type) *node {
	if i == len(g.parts) {
		g.parts = append(g.parts, g.node(t))
	}
	return g.parts[i]
}

func connect(from, to *node, view linear.Map) {
	from.edges = append(from.edges, edge{to, view})
	if view.Kernel() == 0 {
		to.edges = append(to.edges, edge{from, view.Inverse()})
	}
}

// link records that user needs v in its own layout.
func (g *graph) link(user *node, v *ir.Value) {
	if root, view := plan.Trace(v); g.cost[root] == 0 && !plan.IsShared(root) {
		connect(user, g.tile(root), view)
	}
}

// user returns a new node that needs v in its own layout.
func (g *graph) user(v *ir.Value) *node {
	n := g.node(v.Type)
	g.link(n, v)
	return n
}

func (g *graph) linkWork(op *ir.Op) {
	tiles := slices.DeleteFunc(slices.Clone(op.Args), func(v *ir.Value) bool { return !v.Type.Tile })
	work := g.node(tiles[0].Type)
	g.work[op] = work
	if g.scattersApart(op) {
		g.user(tiles[0])
		tiles = tiles[1:]
	}
	for _, v := range tiles {
		g.link(work, v)
	}
	for _, v := range op.Results {
		connect(work, g.tile(v), tiles[0].Type.Shape().Project(v.Type.Shape()))
	}
}

// spread gives n a layout if it has none, and passes that on, nearest first.
func (g *graph) spread(n *node, l linear.Layout) {
	if n.layout != nil {
		return
	}
	n.layout = &l
	g.spreadFrom(n)
}

func (g *graph) spreadFrom(queue ...*node) {
	for ; len(queue) > 0; queue = queue[1:] {
		for _, e := range queue[0].edges {
			if e.to.layout != nil {
				continue
			}
			if l := queue[0].layout.Through(e.view); l.Covers(e.to.t.Shape(), g.warps) {
				e.to.layout, queue = &l, append(queue, e.to)
			}
		}
	}
}

// spreadParts deals out each part of a Join that a Reduce leaves in many copies. The last block then loads each element once.
func (g *graph) spreadParts() {
	for _, op := range g.code.Collect(ir.Arrive) {
		for i, v := range op.Args {
			if plan.RootOf(v).Is(ir.Reduce) && v.Type.Len() >= 2*g.warps*linear.Lanes {
				g.spread(g.parts[i], g.plain(v.Type))
			}
		}
	}
}

// spreadScans has each warp make the short scans of a kernel with products for itself. Their
// results are wanted along the rows and the columns of sums, and warps would otherwise meet for each.
func (g *graph) spreadScans() {
	for _, op := range g.code.Collect(ir.Scan) {
		if shape := op.Args[0].Type.Shape(); g.multiplies && shape.Indices() <= plan.HandedOut {
			g.spread(g.work[op], g.inEachWarp(shape.Order(op.Attr.(ir.Along).Axis), shape.Indices()))
		}
	}
}

// spreadProducts spreads the layouts of sums, and then those of factors in registers.
func (g *graph) spreadProducts() {
	var sums []*node
	products := g.code.Collect(ir.MMA)
	for _, op := range products {
		n := g.tile(op.Result())
		n.layout, sums = new(op.Result().Type.Layout()), append(sums, n)
		g.link(n, op.Args[2])
	}
	for _, op := range g.code.Collect(ir.Receive) {
		n := g.tile(op.Result())
		n.layout, sums = new(op.Result().Type.Layout()), append(sums, n)
	}
	g.spreadFrom(sums...)
	g.spreadStacks()
	for _, op := range products {
		for i, v := range op.Args {
			if (i == 0 || i > 2) && !plan.IsShared(v) {
				g.spread(g.user(v), plan.FactorLayout(op, i))
			}
		}
	}
	g.spreadStacks()
}

// spreadStacks gives a tile that is put together from sums or factors, or taken apart into them, their
// layout, with the parts in the registers of each thread. Concat and Extract then move nothing.
func (g *graph) spreadStacks() {
	for changed := true; changed; {
		changed = false
		for _, n := range g.nodes {
			for _, e := range n.edges {
				if part := e.to.layout; n.layout == nil && part != nil && part.Threads().Kernel() == 0 && e.view.Kernel() != 0 {
					l := part.Through(e.view.Inverse()).Filled(uint32(n.t.Shape().Indices() - 1))
					if l.Covers(n.t.Shape(), g.warps) && l.Register.Size() <= mostStacked {
						g.spread(n, l)
						changed = true
					}
				}
			}
		}
	}
}

// mostStacked is the elements of a stack that a thread can hold.
const mostStacked = 256

// An anchor is a layout that suits a node. Among tiles of one size, the lowest rank is spread first.
type anchor struct {
	n      *node
	rank   int
	layout linear.Layout
}

// The size of an element is added to the first two, since the narrowest need the longest vectors.
const (
	boxRank = 8 * iota
	indexedRank
	atomicRank
	scratchRank
	plainRank
)

// spreadAccesses spreads the layouts that suit memory, from the largest tile down.
func (g *graph) spreadAccesses() {
	var anchors []anchor
	for op := range g.code.Code() {
		switch n := g.work[op]; op.Code {
		case ir.TileLoad, ir.TileStore:
			anchors = append(anchors, anchor{n, boxRank + n.t.Kind.Size(), g.coalesced(op)})
		case ir.TileAdd:
			anchors = append(anchors, anchor{n, atomicRank, g.blocked(n.t, plan.InnerAxis(op), g.addsAtOnce(op))})
		case ir.Gather, ir.Scatter, ir.ScatterAdd:
			axis, run := g.indexedRun(op)
			op.Attr = ir.IndexedAttr{Run: run}
			rank := indexedRank + op.Args[0].Kind().Size()
			if op.Code == ir.ScatterAdd {
				rank = atomicRank
			}
			anchors = append(anchors, anchor{n, rank, g.blocked(n.t, axis, run.Size())})
		case ir.Stash:
			for i, v := range op.Args {
				to := op.Results[i].Type.Slabs().Inner
				anchors = append(anchors, anchor{g.user(v), scratchRank, g.between(v.Type, plan.SourceAxis(v, plan.SourceDepth), to)})
			}
		}
	}
	for _, n := range g.nodes {
		anchors = append(anchors, anchor{n, plainRank, g.plain(n.t)})
	}
	slices.SortStableFunc(anchors, func(a, b anchor) int {
		return cmp.Or(b.n.t.Len()-a.n.t.Len(), a.rank-b.rank)
	})
	for _, a := range anchors {
		g.spread(a.n, a.layout)
	}
}
