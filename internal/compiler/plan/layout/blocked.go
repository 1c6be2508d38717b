package layout

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// blocked lays a tile out along inner, in vectors that leave no thread idle.
func (g *graph) blocked(t ir.Type, inner, vector int) linear.Layout {
	order := t.Shape().Order(inner)
	if g.producer && t.Shape().Indices() <= 8*linear.Lanes {
		return g.inEachWarp(order, vector)
	}
	vector = linear.Floor(min(vector, t.Len()/(g.warps*linear.Lanes)))
	if inWarp := linear.Log2(vector) + linear.LaneBits; t.Rank() > 0 && t.Dim(inner) > 1<<inWarp && g.combinesAlong(t.Dim(inner)) {
		// A warp keeps as much of a row as it can, to combine it without the others.
		row := len(t.Shape().Axis(inner))
		order = slices.Concat(order[:inWarp], order[row:], order[inWarp:row])
	}
	last := paddingBits(t.Shape(), inner, vector)
	return linear.Blocked(slices.Concat(order.Without(last), order.Without(^last)), vector, g.warps)
}

// inEachWarp gives each warp all of a tile, so that it waits for no other.
func (g *graph) inEachWarp(order linear.Map, vector int) linear.Layout {
	l := linear.Blocked(order, min(vector, order.Size()/linear.Lanes), 1)
	l.Warp = linear.ToWarps(nil, g.warps)
	return l
}

// paddingBits returns the bits that are best left to registers, where padding costs nothing: the top
// odd ones of each axis. A few lanes in a row must still have neighbours along inner.
func paddingBits(shape linear.Shape, inner, vector int) (mask uint32) {
	const most, neighbours = 3, 4
	for axis := range shape {
		odd := shape.Odd(axis)
		n := min(len(odd), most)
		if axis == inner {
			n = max(0, min(n, len(shape.Axis(axis))-linear.Log2(vector*neighbours)))
		}
		mask |= odd[len(odd)-n:].Mask()
	}
	return mask
}

// plain is the layout of a tile that nothing constrains.
func (g *graph) plain(t ir.Type) linear.Layout {
	return g.blocked(t, plan.LastAxis(t), 16/t.Kind.Size())
}

// coalesced is the layout in which a warp accesses memory in the longest runs.
func (g *graph) coalesced(op *ir.Op) linear.Layout {
	t, axis := op.Accessed(), plan.UnitAxis(op)
	if axis < 0 {
		return g.blocked(t, plan.LastAxis(t), 1)
	}
	if g.mirrors(op) {
		return g.mirrored(t, axis)
	}
	run := max(1, min(plan.Alignment(op)/t.Kind.Size(), t.Shape().Even(axis).Size()))
	if g.isSkewed(op) {
		if l, ok := g.stretched(t, axis, run); ok {
			return l
		}
	}
	return g.blocked(t, axis, run)
}

// between is the layout of a matrix that is read along the axis from, unless that is -1, and written
// along to. If the two differ, each thread holds a square of it, so that both take vectors.
func (g *graph) between(t ir.Type, from, to int) linear.Layout {
	vector := 16 / t.Kind.Size()
	if from < 0 || from == to {
		return g.blocked(t, to, vector)
	}
	return plan.Squares(t.Shape(), to, vector*vector, g.warps)
}

// combinesAlong reports whether some Reduce, Scan or Sort runs along several rows of the given extent.
func (g *graph) combinesAlong(extent int) bool {
	if g.rowLengths == nil {
		g.rowLengths = map[int]bool{}
		for op := range g.code.Code() {
			if along, ok := op.Attr.(ir.Along); ok && along.Axis == plan.LastAxis(op.Args[0].Type) && !sharesRow(op, 8) {
				if t := op.Args[0].Type; t.Len() > t.Dim(along.Axis) {
					g.rowLengths[t.Dim(along.Axis)] = true
				}
			}
		}
	}
	return g.rowLengths[extent]
}

// sharesRow reports whether op's operands are computed, within so many steps, from
// a loaded row that is broadcast to all rows. Warps had better split that than each load it.
func sharesRow(op *ir.Op, steps int) bool {
	return steps > 0 && slices.ContainsFunc(op.Args, func(v *ir.Value) bool {
		root, view := plan.Trace(v)
		if view.Kernel() != 0 {
			return v.Type.Shape().Axis(plan.LastAxis(v.Type)).Then(view).Kernel() == 0 && !root.Is(ir.Iota)
		}
		return root.Is(ir.Map) && sharesRow(root.Def, steps-1)
	})
}

// addsAtOnce returns how many neighbours one instruction of a TileAdd can add.
func (g *graph) addsAtOnce(op *ir.Op) int {
	if !g.addsVectors(op) || plan.UnitAxis(op) < 0 {
		return 1
	}
	return min(16/op.Accessed().Kind.Size(), op.Accessed().Shape().Even(plan.UnitAxis(op)).Size())
}

// addsVectors reports whether the target has vectors for a TileAdd or ScatterAdd.
func (g *graph) addsVectors(op *ir.Op) bool {
	k := op.Accessed().Kind
	return g.Target.Has(target.WideAtomics) && g.memory.Space(op.Args[1]) == memory.Global && (k == ir.F32 || k.IsNarrow())
}

// indexedRun is plan.GatheredRun, as far as one instruction of op can take it.
func (g *graph) indexedRun(op *ir.Op) (axis int, run linear.Map) {
	if axis, run = plan.GatheredRun(op); op.Code == ir.ScatterAdd && !g.addsVectors(op) {
		run = nil
	}
	return axis, run
}
