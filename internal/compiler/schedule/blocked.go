package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// blocked lays a tile out along inner, in vectors that leave no thread idle.
func (p *Plan) blocked(t ir.Type, inner, vector int) linear.Layout {
	vector = max(1, min(vector, t.Len()/(p.Warps*linear.Lanes)))
	order := linear.Shape(t.Shape()).Order(inner)
	if inWarp := linear.Log2(vector) + linear.LaneBits; t.Rank() > 0 && t.Dim(inner) > 1<<inWarp && p.combinesAlong(t.Dim(inner)) {
		// A warp keeps as much of a row as it can, to combine it without the others.
		row := linear.Log2(t.Dim(inner))
		order = slices.Concat(order[:inWarp], order[row:], order[inWarp:row])
	}
	return linear.Blocked(order, vector, p.Warps)
}

// plain is the layout of a tile that nothing constrains.
func (p *Plan) plain(t ir.Type) linear.Layout { return p.blocked(t, lastAxis(t), 16/t.Kind.Size()) }

// coalesced is the layout in which a warp accesses memory in the longest runs.
func (p *Plan) coalesced(op *ir.Op) linear.Layout {
	t := op.Accessed()
	if axis := UnitAxis(op); axis >= 0 {
		return p.blocked(t, axis, min(Alignment(op)/t.Kind.Size(), t.Dim(axis)))
	}
	return p.blocked(t, lastAxis(t), 1)
}

// between is the layout of a matrix that is read along the axis from, unless that is -1, and written
// along to. If the two differ, each thread holds a square of it, so that both take vectors.
func (p *Plan) between(t ir.Type, from, to int) linear.Layout {
	vector := 16 / t.Kind.Size()
	if from < 0 || from == to {
		return p.blocked(t, to, vector)
	}
	return p.squares(t.Shape(), to, vector*vector)
}

// squares gives each thread a box of a matrix, of up to so many elements, that is as square as can be.
func (p *Plan) squares(shape linear.Shape, inner, elements int) linear.Layout {
	first, second := shape.Axis(inner), shape.Axis(1-inner)
	var order linear.Map
	for i := range max(len(first), len(second)) {
		order = append(order, first.Apply(1<<i), second.Apply(1<<i))
	}
	return linear.Blocked(order.Without(0), max(1, min(elements, shape.Len()/(p.Warps*linear.Lanes))), p.Warps)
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

// AddsAtOnce returns how many neighbours one instruction of a TileAdd can add.
func (p *Plan) AddsAtOnce(op *ir.Op) int {
	k := op.Accessed().Kind
	if !p.Hopper || p.Memory.Space(op.Args[1]) != Global || UnitAxis(op) < 0 || k != ir.F32 && !k.IsNarrow() {
		return 1
	}
	return min(16/k.Size(), op.Accessed().Dim(UnitAxis(op)))
}
