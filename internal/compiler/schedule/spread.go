package schedule

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// isView reports whether op only renames the elements of its operand.
func isView(op *ir.Op) bool {
	return op != nil && (op.Code == ir.Reshape || op.Code == ir.Permute || op.Code == ir.Broadcast)
}

// ViewMap maps an index of the result of a Reshape, Permute or Broadcast to that of its operand.
func ViewMap(op *ir.Op) linear.Map {
	switch op.Code {
	case ir.Permute:
		return Shape(op.Args[0]).Permuted(op.Attr.([]int))
	case ir.Broadcast:
		return Shape(op.Result()).Project(Shape(op.Args[0]))
	}
	return linear.Identity(op.Result().Type.Len())
}

// trace returns the tile that v is a view of, and the map from v's indices to its.
func trace(v *ir.Value) (root *ir.Value, view linear.Map) {
	view = linear.Identity(v.Type.Len())
	for isView(v.Def) {
		v, view = v.Def.Args[0], view.Then(ViewMap(v.Def))
	}
	return v, view
}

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
	*Plan
	nodes []*node
	tiles map[*ir.Value]*node
	work  map[*ir.Op]*node
	cost  map[*ir.Value]int // of the tiles that are computed anew in each layout
}

// cheapLimit bounds the operations, for each element, that are repeated to save a move.
const cheapLimit = 48

func newGraph(p *Plan) *graph {
	g := &graph{p, nil, map[*ir.Value]*node{}, map[*ir.Op]*node{}, map[*ir.Value]int{}}
	for op := range blockOps(p.Body) {
		if cost, ok := g.costOf(op); ok {
			for _, v := range op.Results {
				g.cost[v] = cost
			}
			continue
		}
		flows(op, func(from, to *ir.Value) {
			if to.Type.Tile {
				g.link(g.tile(to), from)
			}
		})
		switch op.Code {
		case ir.Map, ir.Scan, ir.Sort, ir.Reduce, ir.Gather, ir.Scatter, ir.ScatterAdd, ir.TileStore, ir.TileAdd:
			g.linkWork(op)
		case ir.TileLoad:
			g.work[op] = g.tile(op.Result())
		}
		if _, ok := scheduled[Afresh](op); ok {
			g.linkWork(op)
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
	case !isView(op):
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

func connect(from, to *node, view linear.Map) {
	from.edges = append(from.edges, edge{to, view})
	if view.Kernel() == 0 {
		to.edges = append(to.edges, edge{from, view.Inverse()})
	}
}

// link records that user needs v in its own layout.
func (g *graph) link(user *node, v *ir.Value) {
	if root, view := trace(v); g.cost[root] == 0 && SlotOf(root) == nil {
		connect(user, g.tile(root), view)
	}
}

func (g *graph) linkWork(op *ir.Op) {
	tiles := slices.DeleteFunc(slices.Clone(op.Args), func(v *ir.Value) bool { return !v.Type.Tile })
	work := g.node(tiles[0].Type)
	g.work[op] = work
	for _, v := range tiles {
		g.link(work, v)
	}
	for _, v := range op.Results {
		connect(work, g.tile(v), Shape(tiles[0]).Project(Shape(v)))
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
			if e.to.layout == nil {
				l := queue[0].layout.Through(e.view)
				e.to.layout, queue = &l, append(queue, e.to)
			}
		}
	}
}

// solve spreads the layouts of products first, and then, from the largest tile
// down, those that suit memory.
func (g *graph) solve() {
	var sums []*node
	products := g.collect(ir.MMA)
	for _, op := range products {
		n := g.tile(op.Result())
		n.layout, sums = &g.Products[op].Sums, append(sums, n)
		g.link(n, op.Args[2])
	}
	g.spreadFrom(sums...)
	for _, op := range products {
		if a := g.Products[op].A; a.Place == InRegisters {
			n := g.node(op.Args[0].Type)
			g.link(n, op.Args[0])
			g.spread(n, a.Layout)
		}
	}

	type anchor struct {
		n      *node
		rank   int
		layout linear.Layout
	}
	var anchors []anchor
	for op := range blockOps(g.Body) {
		switch n := g.work[op]; op.Code {
		case ir.TileLoad, ir.TileStore:
			// The narrowest elements need the longest vectors.
			anchors = append(anchors, anchor{n, n.t.Kind.Size(), g.coalesced(op)})
		case ir.TileAdd:
			anchors = append(anchors, anchor{n, 16, g.blocked(n.t, innerAxis(op), g.AddsAtOnce(op))})
		case ir.Gather, ir.Scatter:
			g.Runs[op] = gatheredRun(op)
			anchors = append(anchors, anchor{n, 8 + op.Args[0].Kind().Size(), g.blocked(n.t, lastAxis(n.t), g.Runs[op].Size())})
		case ir.ScatterAdd:
			anchors = append(anchors, anchor{n, 16, g.blocked(n.t, lastAxis(n.t), 1)})
		}
	}
	for _, n := range g.nodes {
		anchors = append(anchors, anchor{n, 32, g.plain(n.t)})
	}
	slices.SortStableFunc(anchors, func(a, b anchor) int {
		return cmp.Or(b.n.t.Len()-a.n.t.Len(), a.rank-b.rank)
	})
	for _, a := range anchors {
		g.spread(a.n, a.layout)
	}
}

// blocked lays a tile out along inner, in vectors that leave no thread idle.
func (p *Plan) blocked(t ir.Type, inner, vector int) linear.Layout {
	vector = max(1, min(vector, t.Len()/(p.Warps*warpSize)))
	order := linear.Shape(t.Shape()).Order(inner)
	if inWarp := linear.Log2(vector) + linear.LaneBits; t.Rank() > 0 && t.Dim(inner) > 1<<inWarp && p.combinesAlong(t.Dim(inner)) {
		// A warp keeps as much of a row as it can, to combine it without the others.
		row := linear.Log2(t.Dim(inner))
		order = slices.Concat(order[:inWarp], order[row:], order[inWarp:row])
	}
	return linear.Blocked(order, vector, p.Warps)
}

// sharesRow reports whether op's operands are computed, within so many steps, from
// a loaded row that is broadcast to all rows. Warps had better split that than each load it.
func sharesRow(op *ir.Op, steps int) bool {
	return steps > 0 && slices.ContainsFunc(op.Args, func(v *ir.Value) bool {
		root, view := trace(v)
		if view.Kernel() != 0 {
			return Shape(v).Axis(lastAxis(v.Type)).Then(view).Kernel() == 0 && !root.Is(ir.Iota)
		}
		return root.Is(ir.Map) && sharesRow(root.Def, steps-1)
	})
}

// combinesAlong reports whether some Reduce, Scan or Sort runs along a last axis of the given extent.
func (p *Plan) combinesAlong(extent int) bool {
	if p.rowLengths == nil {
		p.rowLengths = map[int]bool{}
		for op := range blockOps(p.Body) {
			if along, ok := op.Attr.(ir.Along); ok && along.Axis == lastAxis(op.Args[0].Type) && !sharesRow(op, 8) {
				p.rowLengths[op.Args[0].Type.Dim(along.Axis)] = true
			}
		}
	}
	return p.rowLengths[extent]
}

// plain is the layout of a tile that nothing constrains.
func (p *Plan) plain(t ir.Type) linear.Layout { return p.blocked(t, lastAxis(t), 16/t.Kind.Size()) }

// coalesced is the layout in which a warp accesses memory in the longest runs.
func (p *Plan) coalesced(op *ir.Op) linear.Layout {
	t := op.Accessed()
	if axis := UnitAxis(op); axis >= 0 {
		return p.blocked(t, axis, min(16/t.Kind.Size(), t.Dim(axis)))
	}
	return p.blocked(t, lastAxis(t), 1)
}
