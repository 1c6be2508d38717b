package signature

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/view"
)

// walkArray finds the facts that hold for every array of a column.
func (a *Arguments) walkArray(n *Node, p *plan, c column, name string) *FieldError {
	start := len(a.unpacked)
	for i := range c.count {
		a.unpacked = append(a.unpacked, (*view.Packed)(a.place(c, i)).Unpack())
	}
	views := a.unpacked[start:]
	first := &views[0]
	a.arrays = append(a.arrays, arrayNode{})
	node := &a.arrays[len(a.arrays)-1] // filled in place: launches are short enough for a copy to show
	facts := &node.ArrayFacts
	facts.Index, facts.Name, facts.Zero, facts.Listed = len(a.arrays)-1, name, first.Buffer == nil, c.record != 0
	facts.Rank, facts.ElemSize, facts.Unit, facts.Align = first.Axes, p.elemSize, -1, 1
	for i := 1; i < c.count; i++ {
		switch v := &views[i]; {
		case (v.Buffer == nil) != facts.Zero:
			return refuse(name, "some of the list's arrays were left zero and some were not: give the unused ones an extent of 0")
		case v.Axes != facts.Rank:
			return refuse(name, "the arrays of a list must share their rank, but have %d and %d: reshape them, or use a list for each rank", facts.Rank, v.Axes)
		}
	}
	if node.first = len(a.Views); !facts.Zero {
		node.count = c.count
		for i := range c.count {
			a.Views = append(a.Views, &views[i])
		}
		facts.learn(a.Views[node.first:])
	}
	a.Key = append(a.Key, byte(flag(facts.Zero)|flag(facts.Small)<<1|flag(facts.Forward)<<2|flag(facts.Repeats)<<3), byte(facts.Rank), byte(facts.Unit), byte(facts.Align))
	a.reserve(n, c, Array, facts.Index, facts.OrdinalOffset()+8*flag(facts.Listed), 8)
	if n != nil {
		n.Array = new(*facts)
	}
	return nil
}

// The bounds that ArrayFacts speak of.
const (
	maxAlign    = 16
	smallStride = 1 << 31
	smallExtent = 1<<31 - abi.MaxTileLen // leaves room for the longest tile
)

// MaxForwardStride is the greatest stride, in bytes, of a Forward array: what a tensor map takes.
const MaxForwardStride = 1<<40 - 1

// learn sets the facts that hold for all of views.
func (facts *ArrayFacts) learn(views []*view.View) {
	multiples := uint64(maxAlign) // its lowest set bit is the alignment
	for _, v := range views {
		multiples |= v.Buffer.Address + uint64(v.Offset)
		facts.Repeats = facts.Repeats || mayRepeat(v)
	}
	facts.Small, facts.Forward = true, true
	for axis := facts.Rank - 1; axis >= 0; axis-- {
		unit, strides := facts.Unit < 0, uint64(0)
		for _, v := range views {
			stride := v.Strides[axis]
			unit = unit && stride == 1
			strides |= uint64(stride * facts.ElemSize)
			facts.Small = facts.Small && v.Dims[axis] < smallExtent && -smallStride < stride && stride < smallStride
			facts.Forward = facts.Forward && 0 < stride && stride <= MaxForwardStride && stride*facts.ElemSize <= MaxForwardStride
		}
		if unit {
			facts.Unit = axis
		} else {
			multiples |= strides
		}
	}
	facts.Align = 1 << bits.TrailingZeros64(multiples)
}

// mayRepeat is false if each axis steps past all that those of shorter strides span.
func mayRepeat(v *view.View) bool {
	size := func(axis int) int { return max(v.Strides[axis], -v.Strides[axis]) }
	for axis, extent := range v.Dims[:v.Axes] {
		span := 0
		for other := 0; other < v.Axes && extent > 1; other++ {
			if other != axis && size(other) <= size(axis) {
				span += max(v.Dims[other]-1, 0) * size(other)
			}
		}
		if extent > 1 && span >= size(axis) {
			return true
		}
	}
	return false
}

// overlap is the room that group works in.
type overlap struct {
	spans  []span
	parent []int // a forest over array nodes, whose roots are the least of their trees
}

type span struct {
	lo, hi uint64
	node   int
}

func (o *overlap) root(node int) int {
	for o.parent[node] != node {
		o.parent[node] = o.parent[o.parent[node]]
		node = o.parent[node]
	}
	return node
}

// group puts two array nodes in one group if the address ranges of any of their arrays meet.
func (a *Arguments) group() {
	o := &a.overlap
	o.spans, o.parent = o.spans[:0], o.parent[:0]
	for i := range a.arrays {
		o.parent = append(o.parent, i)
		facts, views := a.Array(i)
		for _, v := range views {
			if lo, hi := Span(v, facts.ElemSize); lo < hi {
				o.spans = append(o.spans, span{v.Buffer.Address + uint64(lo), v.Buffer.Address + uint64(hi), i})
			}
		}
	}
	slices.SortFunc(o.spans, func(x, y span) int { return cmp.Compare(x.lo, y.lo) })
	var end uint64
	for i, s := range o.spans {
		if s.lo < end {
			x, y := o.root(o.spans[i-1].node), o.root(s.node)
			o.parent[max(x, y)] = min(x, y)
		}
		end = max(end, s.hi)
	}
	for i := range a.arrays {
		a.arrays[i].Group = o.root(i)
		a.Key = binary.AppendUvarint(a.Key, uint64(a.arrays[i].Group))
	}
}

// Span returns the least range of bytes of its Buffer that holds all of v.
func Span(v *view.View, elemSize int) (lo, hi int) {
	lo, hi = v.Offset, v.Offset+elemSize
	for axis, extent := range v.Dims[:v.Axes] {
		if extent == 0 {
			return 0, 0
		}
		reach := (extent - 1) * v.Strides[axis] * elemSize
		lo, hi = lo+min(reach, 0), hi+max(reach, 0)
	}
	return lo, hi
}
