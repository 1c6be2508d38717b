package layout

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// isSkewed leaves out kernels with products, which have neither scratch nor registers to spare.
func (g *graph) isSkewed(op *ir.Op) bool { return plan.IsSkewed(op) && !g.multiplies && !g.producer }

// mirrors reports whether an access takes several short rows from their start, and should pass them through scratch.
func (g *graph) mirrors(op *ir.Op) bool {
	const longest = 2048
	if !g.isSkewed(op) || plan.RowAxis(op) < 0 || len(g.Producers()) > 0 || g.Span() > 1 || op.OutermostLoop() != nil {
		return false
	}
	t, axis := op.Accessed(), plan.UnitAxis(op)
	return t.Dim(axis) <= longest && op.Access().Offsets[axis].IsInt(0) && t.Bytes() >= plan.ChunkBytes && plan.MirrorBytes(op) <= min(plan.ReserveBytes, g.sharedRoom)
}

// mirrored gives each row to few lanes, which then need few shuffles to combine it.
func (g *graph) mirrored(t ir.Type, inner int) linear.Layout {
	const ownBits = 4 // of a row, in each thread
	along, rows := t.Shape().Axis(inner), t.Shape().Identity().Without(t.Shape().Axis(inner).Mask())
	shared := min(len(along), max(0, len(along)-ownBits, linear.Log2(linear.Floor(g.warps))+linear.LaneBits-len(rows)))
	// Rows that are as many apart as each has lanes fall in different banks, whatever their odd length.
	apart := max(0, min(shared, len(rows)+shared-linear.LaneBits, len(rows)))
	return linear.Blocked(slices.Concat(along[:shared], rows[apart:], rows[:apart], along[shared:]), 1, g.warps)
}

// stretched gives a warp the elements that it would hold in vectors, but in runs of n, lane by lane. It fails if those are not all in one row.
func (g *graph) stretched(t ir.Type, inner, n int) (_ linear.Layout, ok bool) {
	vector := linear.Log2(plan.VectorBytes / t.Kind.Size())
	l, stretch, run := g.blocked(t, inner, 1<<vector), t.Shape().Even(inner), linear.Log2(n)
	if len(l.Register) < vector || len(stretch) < vector+linear.LaneBits || !slices.Equal(slices.Concat(l.Register[:vector], l.Lane), stretch[:vector+linear.LaneBits]) {
		return l, false
	}
	l.Register = slices.Concat(stretch[:run], stretch[run+linear.LaneBits:vector+linear.LaneBits], l.Register[vector:])
	l.Lane = slices.Clone(stretch[run:][:linear.LaneBits])
	return l, true
}

// isStretched reports whether an access to global memory, in runs of n, has such a layout.
func (g *graph) isStretched(op *ir.Op, n int) bool {
	t, axis := op.Accessed(), plan.UnitAxis(op)
	if op.Code == ir.TileAdd || axis < 0 || g.multiplies || n*t.Kind.Size() >= plan.VectorBytes || t.Kind.Size() > 4 || g.memory.Space(op.Args[1]) != memory.Global {
		return false
	}
	l, ok := g.stretched(t, axis, n)
	return ok && l.Equal(t.Layout())
}
