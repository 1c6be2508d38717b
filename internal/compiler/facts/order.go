package facts

import (
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// Ranges cannot say that i < n. This file keeps and proves relations of the form
// x + gap <= y, with both sides read as int64s and no wrap-around in the sum.

const (
	proofDepth  = 3       // how many operations and known bounds a proof looks through
	boundsTried = 4       // of those known for a value, the newest
	maxOffset   = 1 << 32 // that a step of a proof adds to a gap, which so stays far from overflow
)

// bound lists, newest first, values that exceed some value by at least gap.
type bound struct {
	value *ir.Value
	gap   int64
	next  *bound
}

// gapOf returns the gap that Lt or Le stands for.
func gapOf(code ir.Code) int64 {
	if code == ir.Lt {
		return 1
	}
	return 0
}

// peel returns the root of v less any constant that is added to it without wrap-around, and that constant.
func (w *walker) peel(v *ir.Value) (base *ir.Value, offset int64) {
	v = w.rootOf(v)
	if !v.Is(ir.Add) || !v.Def.Args[1].IsConst() {
		return v, 0
	}
	base, offset = v.Def.Args[0], v.Def.Args[1].Int()
	small := -maxOffset < offset && offset < maxOffset
	if small && (AddsWithin(v.Kind(), w.get(base), Exactly(offset)) || AddsWithin(v.Kind(), w.get(v), Exactly(-offset))) {
		return w.rootOf(base), offset
	}
	return v, 0
}

// order notes that x + gap <= y.
func (w *walker) order(x, y *ir.Value, gap int64) {
	w.orderRanges(x, y, gap)
	x, dx := w.peel(x)
	y, dy := w.peel(y)
	gap += dx - dy
	w.orderRanges(x, y, gap)
	if w.root[x.ID] != nil && !y.IsConst() {
		w.save(x)
		w.above[x.ID] = &bound{y, gap, w.above[x.ID]}
	}
}

func (w *walker) orderRanges(x, y *ir.Value, gap int64) {
	w.refine(x, between(math.MinInt64, saturatedSum(w.get(y).Hi, -gap)))
	w.refine(y, between(saturatedSum(w.get(x).Lo, gap), math.MaxInt64))
}

// below reports whether x + gap <= y can be proved.
func (w *walker) below(x, y *ir.Value, gap int64, depth int) bool {
	if atMost(w.get(x).Hi, gap, w.get(y).Lo) {
		return true
	}
	x, dx := w.peel(x)
	y, dy := w.peel(y)
	gap += dx - dy
	switch fx, fy := w.get(x), w.get(y); {
	case x == y:
		return gap <= 0
	case atMost(fx.Hi, gap, fy.Lo):
		return true
	case depth == 0, x.IsConst(), y.IsConst(), !atMost(fx.Lo, gap, fy.Hi):
		return false
	}
	depth--
	for b, n := w.above[x.ID], 0; b != nil && n < boundsTried; b, n = b.next, n+1 {
		if w.below(b.value, y, gap-b.gap, depth) {
			return true
		}
	}
	if y.Is(ir.Max) && y.Kind() != ir.U64 && (w.below(x, y.Def.Args[0], gap, depth) || w.below(x, y.Def.Args[1], gap, depth)) {
		return true
	}
	return x.Def != nil && len(x.Def.Args) == 2 && x.Kind() != ir.U64 && w.resultBelow(x.Def, y, gap, depth)
}

// resultBelow is below for the result of op, by way of its two operands.
func (w *walker) resultBelow(op *ir.Op, y *ir.Value, gap int64, depth int) bool {
	k, a, b := op.Result().Kind(), op.Args[0], op.Args[1]
	fa, fb := w.get(a), w.get(b)
	switch op.Code {
	case ir.Min:
		return w.below(a, y, gap, depth) || w.below(b, y, gap, depth)
	case ir.Max:
		return w.below(a, y, gap, depth) && w.below(b, y, gap, depth)
	case ir.Rem:
		return fb.Lo > 0 && w.below(b, y, gap-1, depth)
	case ir.Div:
		return fa.Natural() && fb.Lo > 0 && w.below(a, y, gap, depth)
	case ir.Shr, ir.And:
		return fa.Natural() && w.below(a, y, gap, depth)
	case ir.Sub:
		return k.IsSigned() && fa.Natural() && fb.Natural() && w.below(a, y, gap-min(fb.Lo, maxOffset), depth)
	case ir.Add:
		return fb.Hi < maxOffset && AddsWithin(k, fa, fb) && w.below(a, y, gap+max(fb.Hi, -maxOffset), depth)
	}
	return false
}

// atMost reports whether x + gap <= y. The sum can saturate on one side only.
func atMost(x, gap, y int64) bool { return saturatedSum(x, gap) <= y && x <= saturatedSum(y, -gap) }

func saturatedSum(x, y int64) int64 {
	if y < 0 {
		return max(x, math.MinInt64-y) + y
	}
	return min(x, math.MaxInt64-y) + y
}
