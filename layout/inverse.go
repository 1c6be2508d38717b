package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Coalesce returns the same function as l, with no nesting and the fewest modes.
func Coalesce(l Layout) Layout { return flat(coalesce(l.tree().leaves())).layout() }

func coalesce(leaves []leaf) (merged []leaf) {
	for _, l := range leaves {
		switch last := len(merged) - 1; {
		case l.extent == 1:
		case last >= 0 && times(merged[last].extent, merged[last].stride) == l.stride:
			merged[last].extent = times(merged[last].extent, l.extent)
		default:
			merged = append(merged, l)
		}
	}
	return merged
}

// placed is a leaf, and what one step along it adds to the index.
type placed struct {
	leaf
	step int
}

// byStride returns the leaves that move the offset, the smallest stride first.
func (t tree) byStride() (leaves []placed) {
	step := 1
	for _, l := range t.leaves() {
		if l.extent > 1 && l.stride > 0 {
			leaves = append(leaves, placed{l, step})
		}
		step = times(step, l.extent)
	}
	slices.SortStableFunc(leaves, func(a, b placed) int { return cmp.Compare(a.stride, b.stride) })
	return leaves
}

// Complement returns the increasing layout c that fills l's gaps: the sums of an
// offset of l and one of c are 0, 1, 2, ..., each once, up to at least size-1.
// Modes of stride 0 are ignored. It is an error if copies of l cannot tile in this way.
func Complement(l Layout, size int) (Layout, error) {
	c, err := complement(l.tree(), size)
	return result(c, err, "Complement", l, size)
}

func complement(t tree, size int) (tree, error) {
	if size < 1 {
		return unit, errors.New("the size must be at least 1")
	}
	var gaps []leaf
	filled := 1
	for _, l := range t.byStride() {
		if l.stride%filled != 0 {
			return unit, fmt.Errorf("%v has no complement, as its stride %d is not a multiple of %d, the span of its modes of smaller stride", t, l.stride, filled)
		}
		gaps = append(gaps, leaf{l.stride / filled, filled})
		filled = times(l.extent, l.stride)
	}
	return flat(coalesce(append(gaps, leaf{ceilDiv(size, filled), filled}))), nil
}

// RightInverse returns r with l.At(r.At(i)) == i for each i below r.Size().
// It follows l's modes for as long as they give consecutive offsets from 0.
func RightInverse(l Layout) Layout { return rightInverse(l.tree()).layout() }

func rightInverse(t tree) tree {
	var leaves []leaf
	filled := 1
	for _, l := range t.byStride() {
		if l.stride == filled {
			leaves = append(leaves, leaf{l.extent, l.step})
			filled = times(filled, l.extent)
		}
	}
	return flat(coalesce(leaves))
}

// LeftInverse returns r with r.At(l.At(i)) == i for each i below l.Size(). It is an
// error unless each stride of l is a multiple of the next smaller, and clears that mode.
func LeftInverse(l Layout) (Layout, error) {
	r, err := leftInverse(l.tree())
	return result(r, err, "LeftInverse", l)
}

func leftInverse(t tree) (tree, error) {
	if slices.ContainsFunc(t.leaves(), func(l leaf) bool { return l.extent > 1 && l.stride == 0 }) {
		return unit, errors.New("a stride of 0 gives several indices one offset")
	}
	if gaps, err := complement(t, 1); err == nil {
		return rightInverse(tuple(t, gaps)), nil
	}
	// With uneven gaps, as in padded rows, each mode also takes the gap after it.
	var leaves []leaf
	last := placed{leaf{1, 1}, 0}
	for _, l := range t.byStride() {
		if l.stride%last.stride != 0 || l.stride/last.stride < last.extent {
			return unit, fmt.Errorf("its modes %v and %v overlap or interleave", tree{leaf: last.leaf}, tree{leaf: l.leaf})
		}
		leaves, last = append(leaves, leaf{l.stride / last.stride, last.step}), l
	}
	return flat(coalesce(append(leaves, leaf{last.extent, last.step}))), nil
}
