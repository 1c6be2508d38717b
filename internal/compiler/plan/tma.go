package plan

import (
	"cmp"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// maxTensorMaps keeps a launch's parameters small.
const maxTensorMaps = 24

// Rounds reports whether TMA is to round a load to TF32. Its pad is then still a float32.
func Rounds(op *ir.Op) bool { return op.Args[0].Kind() != op.Accessed().Kind }

// PlanTMA plans the copies between an access's memory and s, or notes why there can be none.
func (k Kernel) PlanTMA(op *ir.Op, s linear.Slabs) *ir.TMA {
	w := WindowOf(op)
	if !k.Target.Has(target.TMA) || op.Accessed().Len() == 1 || op.Code == ir.Gather && !takesPages(w, s) {
		return nil
	}
	if why := k.WhyNotTMA(w, s); why != "" {
		k.Note(op, "no TMA: %s", why)
		return nil
	}
	m := abi.TensorMap{Array: w.Array.Index, Listed: w.Array.Listed, Swizzle: s.Swizzle()}
	if kind := op.Accessed().Kind; Rounds(op) || op.Code == ir.TileAdd && !kind.IsInt() {
		m.Float = kind.String()
	}
	axes, sides, boxes := k.boxOf(w, s)
	for _, axis := range axes {
		m.Axes, m.Box = append(m.Axes, w.Axes[axis]), append(m.Box, sides[axis])
	}
	for axis := w.Array.Rank - 1; axis >= 0; axis-- {
		if !slices.Contains(m.Axes, axis) {
			m.Axes, m.Box = append(m.Axes, axis), append(m.Box, 1)
		}
	}
	pages := pagesOf(w, s.Shape)
	t, maps := &ir.TMA{Boxes: boxes.Without(pages.Mask()), Pages: pages}, k.Recipe.TensorMaps
	extent, whole := op.Accessed().Dim(s.Inner), m.Box[0]
	for _, side := range slices.Compact([]int{min(extent, whole), cmp.Or(extent%whole, whole)}) {
		m.Box = append([]int{side}, m.Box[1:]...)
		index := slices.IndexFunc(maps, func(n abi.TensorMap) bool {
			return n.Array == m.Array && n.Float == m.Float && n.Swizzle == m.Swizzle && slices.Equal(n.Axes, m.Axes) && slices.Equal(n.Box, m.Box)
		})
		if index < 0 {
			index, maps = len(maps), append(maps, m)
		}
		t.Maps = append(t.Maps, index)
	}
	if len(maps) > maxTensorMaps {
		k.Note(op, "no TMA: the kernel would have more than %d tensor maps", maxTensorMaps)
		return nil
	}
	k.Recipe.TensorMaps = maps
	return t
}

// boxOf returns the axes of what one copy moves, from the innermost, and its extents. boxes leads from copy to copy.
func (k Kernel) boxOf(w *ir.Window, s linear.Slabs) (axes []int, sides linear.Shape, boxes linear.Map) {
	axes, sides, boxes = []int{s.Inner}, slices.Clone(s.Shape), s.Shape.Identity()
	longest := k.Target.TMABoxSide
	if s.Rows() > 1 || sides[s.Inner] > longest { // the slabs of one row follow each other
		sides[s.Inner] = s.Width() / s.Size
	}
	for axis, extent := range slices.Backward(s.Shape) {
		if w.Axes[axis] < 0 { // it leads from page to page
			continue
		} else if axis != s.Inner {
			if axes = append(axes, axis); extent > longest {
				sides[axis] = min(1<<linear.Log2(extent), longest)
			}
			if sides[axis] < linear.Ceil(extent) {
				longest = 1 // a box must be one run of the slab
			}
		}
		boxes = boxes.Without(s.Shape.Axis(axis)[:len(sides.Axis(axis))].Mask())
	}
	return axes, sides, boxes
}

// suitsBoxes reports whether TMA can fill s in a few aligned copies.
func (k Kernel) suitsBoxes(w *ir.Window, s linear.Slabs) bool {
	const most = 256
	_, _, boxes := k.boxOf(w, s)
	return s.Shape.Count(boxes) <= most && !slices.ContainsFunc(boxes, func(bit uint32) bool { return s.Place(bit)%ir.BoxAlign != 0 })
}

// WhyNotTMA returns "" if TMA can copy between a window and s.
func (k Kernel) WhyNotTMA(w *ir.Window, s linear.Slabs) string {
	switch {
	case w == nil:
		return "the view is not a box in one argument; Step, Reshape, Broadcast and Reinterpret are free on the host"
	case len(s.Shape) == 0 || s.Width() < 16:
		return "the tile is not a multiple of 16 bytes long on its axis of stride 1"
	case !k.suitsBoxes(w, s):
		return "the tile would come in many small pieces; give it extents that are multiples of 8"
	case w.Array.Rank > k.Target.TMARank:
		return "the argument has more than 5 axes"
	case w.Array.Unit != w.Axes[s.Inner]:
		return "the tile has no axis of stride 1; store the array so that one of the tile's axes is contiguous"
	case w.Array.Align < 16:
		return "the address or a stride is not a multiple of 16 bytes; pad the array's rows"
	case !w.Array.Small || !w.Array.Forward:
		return "a stride is not positive, or an extent or stride is 2³¹ or more"
	}
	return ""
}

// AddsByTMA reports whether TMA can add elements of a kind to memory.
func AddsByTMA(k ir.Kind) bool {
	return k == ir.F32 || k == ir.F16 || k == ir.BF16 || k.IsInt() && k.Size() >= 4
}

// DropUnusedMaps takes out of the recipe the tensor maps that no copy uses any more.
func (k Kernel) DropUnusedMaps() {
	var kept []abi.TensorMap
	places := map[int]int{}
	for op := range k.Body.All() {
		if t := ir.TMAOf(op); t != nil {
			for i, index := range t.Maps {
				if _, known := places[index]; !known {
					places[index], kept = len(kept), append(kept, k.Recipe.TensorMaps[index])
				}
				t.Maps[i] = places[index]
			}
		}
	}
	k.Recipe.TensorMaps = kept
}
