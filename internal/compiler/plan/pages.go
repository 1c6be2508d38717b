package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// A Gather takes pages if, along its last axes, it only counts through a box of the array. Its first axes say where each page lies.

// leastPageRows is the fewest that are worth a copy by TMA.
const leastPageRows = 8

// WindowOf returns the Window of an access, or of a Gather. The Axes of that are the argument's axes
// through which each axis of the tile counts within a page, and -1 for the others.
func WindowOf(op *ir.Op) *ir.Window {
	if op.Code != ir.Gather {
		return op.Access().Window
	}
	picks, shape := op.Picks(), op.Accessed().Shape()
	if picks == nil {
		return nil
	}
	w := picks.Window
	w.Axes = slices.Repeat([]int{-1}, len(shape))
	for axis, extent := range slices.Backward(shape) {
		if extent > 1 {
			of := countedAxis(picks, shape.Axis(axis))
			if of < 0 || slices.Contains(w.Axes, of) {
				break
			}
			w.Axes[axis] = of
		}
	}
	return &w
}

// countedAxis returns the argument's axis whose index grows by 1 along some bits while no other changes, or -1.
func countedAxis(picks *ir.Picks, bits linear.Map) int {
	counted := -1
	for axis, index := range picks.Indices {
		budget := slopeBudget
		if step, known := (slopes{&budget, bits}).ofTile(index); known && step == 1 && counted < 0 {
			counted = picks.Axes[axis]
		} else if !known || step != 0 {
			return -1
		}
	}
	return counted
}

// pagesOf maps the number of a page to the index of its first element.
func pagesOf(w *ir.Window, shape linear.Shape) linear.Map {
	var mask uint32
	for axis, of := range w.Axes {
		if of < 0 {
			mask |= shape.Axis(axis).Mask()
		}
	}
	return linear.Bits(mask)
}

// takesPages reports whether a Gather has pages that are large enough, and so few that a warp has a lane for each.
func takesPages(w *ir.Window, s linear.Slabs) bool {
	if w == nil || w.Axes[s.Inner] < 0 {
		return false
	}
	pages := pagesOf(w, s.Shape).Size()
	return pages <= linear.Lanes && s.Rows() >= pages*leastPageRows
}
