// Package layout decides which thread and register holds each element of each tile.
package layout

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Assign gives every tile a layout, and every Op its operands in the
// layout that it works in. Views and cheap tiles are rebuilt at each use, so
// that what moves between threads is the smallest tile, or nothing.
func Assign(k plan.Kernel) {
	for _, role := range k.Roles() {
		newGraph(k, role).assign()
	}
}

func (g *graph) assign() {
	g.spreadParts()
	g.spreadScans()
	g.spreadProducts()
	g.spreadAccesses()
	for v, n := range g.tiles {
		v.Type = v.Type.InRegisters(*n.layout)
	}
	for op, work := range g.work {
		for _, v := range op.Results {
			v.Type = v.Type.InRegisters(work.layout.Through(work.t.Shape().Project(v.Type.Shape())))
		}
	}
	for _, r := range g.code.Regions() {
		g.Rebuild(r, g.place)
	}
}

// place appends op, after what gives it its operands in their layouts.
func (g *graph) place(b *ir.Builder, op *ir.Op) {
	if _, cheap := g.costOf(op); cheap || plan.IsView(op) || op.Code == ir.Stash {
		return
	}
	// A Stash comes after all that its product needs, since moving a tile would overwrite it.
	var stash *ir.Op
	op.Args = slices.Clone(op.Args)
	for i, v := range op.Args {
		if v.Is(ir.Stash) {
			stash = v.Def
			stash.Args[v.Index] = g.provide(b, stash.Args[v.Index], g.whereItIs(stash.Args[v.Index]))
		} else if v.Type.Tile && !readsShared(op, i) {
			op.Args[i] = g.provide(b, v, g.wanted(op, i))
		}
	}
	if stash != nil {
		b.Keep(stash)
	}
	b.Keep(op)
	g.chooseVector(op)
}

// readsShared reports whether op reads its i-th operand where it lies in shared memory.
func readsShared(op *ir.Op, i int) bool {
	return op.Code == ir.SharedView || op.Code == ir.Issue || op.Code == ir.MMA && i < 2 && plan.IsShared(op.Args[i])
}

// wanted returns the layout in which op takes its i-th operand.
func (g *graph) wanted(op *ir.Op, i int) linear.Layout {
	switch to := op.Destinations(); {
	case to != nil:
		return to[i].Type.Layout()
	case op.Code == ir.TileStore || op.Code == ir.TileAdd:
		return g.storeLayout(op, *g.work[op].layout)
	case op.Code == ir.Arrive:
		return *g.parts[i].layout
	case g.work[op] != nil:
		return *g.work[op].layout
	case op.Code == ir.MMA && i == 2:
		return op.Result().Type.Layout()
	case op.Code == ir.MMA:
		return plan.FactorLayout(op, i)
	}
	return g.whereItIs(op.Args[i])
}

// whereItIs returns a layout in which v can be had with no move.
func (g *graph) whereItIs(v *ir.Value) linear.Layout {
	if root, view := plan.Trace(v); root.Type.HasLayout() && view.Kernel() == 0 {
		return root.Type.Layout().Through(view.Inverse())
	}
	return g.plain(v.Type)
}

// provide builds v in the layout l.
func (g *graph) provide(b *ir.Builder, v *ir.Value, l linear.Layout) *ir.Value {
	op, t := v.Def, v.Type.InRegisters(l)
	if v.Type == t {
		return v
	}
	if !plan.IsView(op) && g.cost[v] == 0 {
		return b.Op(ir.Relayout, nil, []*ir.Value{v}, t).Result()
	}
	m, operands := ir.NewMapping(), l
	if plan.IsView(op) {
		operands = l.Through(plan.ViewMap(op))
	}
	for _, arg := range op.Args {
		if arg.Type.Tile && m.Values[arg] == nil {
			m.Set(arg, g.provide(b, arg, operands))
		}
	}
	if len(op.Regions) == 0 {
		return b.Op(op.Code, op.Attr, b.MappedAll(m, op.Args), t).Result()
	}
	results := b.Clone(op, m)
	for _, result := range results {
		result.Type = result.Type.InRegisters(l)
	}
	return results[v.Index]
}

// chooseVector says how many neighbours a thread moves at once in an access, where memory allows.
func (g *graph) chooseVector(op *ir.Op) {
	switch op.Code {
	case ir.TileLoad, ir.TileStore, ir.TileAdd:
		t, n := op.Accessed(), 1
		if axis := plan.UnitAxis(op); axis >= 0 && (op.Code != ir.TileAdd || g.addsAtOnce(op) > 1) {
			n = t.Layout().Vector(t.Shape().Even(axis), 16/t.Kind.Size())
		}
		ir.Edit(op, func(a *ir.AccessAttr) {
			a.Vector, a.Mirrored = n, n == 1 && g.mirrors(op)
			a.Stretched = !a.Mirrored && g.isStretched(op, n)
		})
	case ir.Gather, ir.Scatter, ir.ScatterAdd:
		ir.Edit(op, func(a *ir.IndexedAttr) { a.Run = a.Run[:linear.Log2(op.Args[2].Type.Layout().Vector(a.Run, 16))] })
	}
}
