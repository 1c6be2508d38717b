package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// assignLayouts gives every tile a layout, and every Op its operands in the
// layout that it works in. Views and cheap tiles are rebuilt at each use, so
// that what moves between threads is the smallest tile, or nothing.
func assignLayouts(p *Plan) {
	g := newGraph(p)
	g.spreadProducts()
	g.spreadAccesses()
	for v, n := range g.tiles {
		p.Layouts[v] = *n.layout
	}
	for op := range blockOps(p.Body) {
		if work := g.work[op]; work != nil {
			for _, v := range op.Results {
				p.Layouts[v] = work.layout.Through(linear.Shape(work.t.Shape()).Project(Shape(v)))
			}
		}
	}
	p.rewrite(func(b *ir.Builder, op *ir.Op) {
		if isView(op) || len(op.Results) > 0 && g.cost[op.Result()] > 0 {
			return
		}
		op.Args = slices.Clone(op.Args)
		for i, v := range op.Args {
			if !v.Type.Tile {
				continue
			}
			if l, inRegisters := g.wanted(op, i); inRegisters {
				op.Args[i] = g.provide(b, v, l)
			} else {
				op.Args[i] = rootOf(v)
			}
		}
		keep(b, op)
	})
}

// wanted returns the layout in which op takes its i-th operand, unless it reads it from a ring.
func (g *graph) wanted(op *ir.Op, i int) (l linear.Layout, inRegisters bool) {
	if to := destinations(op); to != nil {
		return g.Layouts[to[i]], true
	}
	if op.Code == ir.TileStore {
		return g.storeLayout(op, *g.work[op].layout), true
	}
	if work := g.work[op]; work != nil {
		return *work.layout, true
	}
	if product := g.Products[op]; product != nil {
		if i == 2 {
			return product.Sums, true
		}
		if f := [...]Factor{product.A, product.B}[i]; f.Place != InScratch {
			return f.Layout, f.Place == InRegisters
		}
	}
	root, view := trace(op.Args[i])
	if l, ok := g.Layouts[root]; ok && view.Kernel() == 0 {
		return l.Through(view.Inverse()), true
	}
	return g.plain(op.Args[i].Type), true
}

// provide builds v in the layout l.
func (g *graph) provide(b *ir.Builder, v *ir.Value, l linear.Layout) *ir.Value {
	if home, ok := g.Layouts[v]; ok && home.Equal(l) {
		return v
	}
	var made *ir.Value
	if op := v.Def; isView(op) || g.cost[v] > 0 {
		m, operands := ir.NewMapping(), l
		if isView(op) {
			operands = l.Through(ViewMap(op))
		}
		for _, arg := range op.Args {
			if arg.Type.Tile && m.Values[arg] == nil {
				m.Set(arg, g.provide(b, arg, operands))
			}
		}
		if len(op.Regions) == 0 {
			made = b.Op(op.Code, op.Attr, b.MappedAll(m, op.Args), v.Type).Result()
		} else {
			made = b.Clone(op, m)[v.Index]
		}
	} else {
		made = b.Op(ir.Scheduled, Relayout{}, []*ir.Value{v}, v.Type).Result()
		if SlotOf(v) == nil && !g.Layouts[v].SameThreads(l) {
			g.note(made.Def, "%v moves between threads, through shared memory", v.Type)
		}
	}
	for _, result := range made.Def.Results {
		g.Layouts[result] = l
	}
	return made
}
