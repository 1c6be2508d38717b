package front

import (
	"math"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

func init() {
	define("tile", map[string]intrinsic{
		"Array.Reshape": (*compiler).viewReshape, "Array.Broadcast": (*compiler).viewBroadcast, "Reinterpret": (*compiler).reinterpret,
	})
}

func (c *compiler) mustFitRank(rank int) {
	if rank > tile.MaxRank {
		c.fail("rank %d is more than the limit of %d; merge some axes", rank, tile.MaxRank)
	}
}

// viewReshape needs no copy if every place where the old axes are not evenly
// spaced is also a boundary between new axes. Counted in elements from the end,
// such a place is the product of the old extents after it.
func (c *compiler) viewReshape(in *invocation) value {
	a, shape := in.view(self), in.scalars(0)
	c.mustFitRank(len(shape))
	zero, one := c.int(0), c.int(1)
	n := c.product(a.dims)
	newCount, newOK := c.elementCount(shape)
	_, oldOK := c.elementCount(a.dims)

	b := &view{base: a.base, dims: shape, strides: make([]*ir.Value, len(shape))}
	after := make([]*ir.Value, len(shape)) // the product of the new extents after each axis
	for axis := range shape {
		after[axis] = c.product(shape[axis+1:])
		b.strides[axis] = after[axis]
	}
	fits := c.Bool(true)
	count, expected := one, one // elements so far, and the stride that would continue their run
	for axis, extent := range slices.Backward(a.dims) {
		stride, counts := a.strides[axis], c.Ne(extent, one)
		breaks := c.And(counts, c.Ne(stride, expected))
		atBoundary := c.Eq(count, one)
		for j := range shape {
			atBoundary = c.Or(atBoundary, c.Eq(after[j], count))
			if reaches := c.And(breaks, c.Le(count, after[j])); !isFalse(reaches) {
				b.strides[j] = c.Select(reaches, c.Mul(stride, c.Div(after[j], c.Max(count, one))), b.strides[j])
			}
		}
		fits = c.And(fits, c.Or(c.Not(breaks), atBoundary))
		count, expected = c.Mul(count, extent), c.Select(counts, c.Mul(stride, extent), expected)
	}
	// Only an empty view is left to tell the last stride from that of the old last axis, unless its extent is 1.
	if last := len(shape) - 1; last >= 0 && a.rank() == 1 {
		b.strides[last] = a.strides[0]
	}
	c.check(c.And(c.And(newOK, oldOK), c.And(c.Eq(newCount, n), c.Or(fits, c.Eq(n, zero)))), diag.ArrayReshape, n)
	return b
}

// elementCount returns the product of shape, and whether no extent is negative and the product does not overflow.
func (c *compiler) elementCount(shape []*ir.Value) (n, ok *ir.Value) {
	n, ok = c.int(1), c.Bool(true)
	empty, fits := c.Bool(false), c.Bool(true)
	for _, extent := range shape {
		ok, empty = c.And(ok, c.Le(c.int(0), extent)), c.Or(empty, c.Eq(extent, c.int(0)))
		if !n.IsInt(1) {
			small := c.Le(c.Or(n, extent), c.int(math.MaxInt32)) // which range facts can often prove
			fits = c.And(fits, c.Or(small, c.Le(n, c.Div(c.int(math.MaxInt64), c.Max(extent, c.int(1))))))
		}
		n = c.Mul(n, extent)
	}
	return n, c.And(ok, c.Or(empty, fits))
}

func (c *compiler) viewBroadcast(in *invocation) value {
	a, shape := in.view(self), in.scalars(0)
	c.mustFitRank(len(shape))
	added := len(shape) - a.rank()
	if added < 0 {
		c.fail("cannot broadcast an array of rank %d to rank %d; give an extent for each axis, or drop one with Index", a.rank(), len(shape))
	}
	b := &view{base: a.base, dims: shape}
	for axis, to := range shape {
		from, stride := c.int(1), c.int(0)
		if axis >= added {
			from, stride = a.dims[axis-added], a.strides[axis-added]
		}
		same := c.Eq(from, to)
		c.check(c.Or(same, c.And(c.Eq(from, c.int(1)), c.Le(c.int(0), to))), diag.ArrayBroadcast, from, to)
		b.strides = append(b.strides, c.Select(same, stride, c.int(0)))
	}
	return b
}

func (c *compiler) reinterpret(in *invocation) value {
	a, to, from := in.view(0), c.sizeOf(in.typeArgs[0]), c.sizeOf(in.typeArgs[1])
	if to == from {
		return a
	}
	last := a.rank() - 1
	if last < 0 {
		c.fail("Reinterpret rescales the last axis, and the rank is 0; Reshape(1) first")
	}
	ok := c.Or(c.Eq(a.strides[last], c.int(1)), c.Le(a.dims[last], c.int(1)))
	divides := func(n *ir.Value, by int) { ok = c.And(ok, c.Eq(c.And(n, c.int(by-1)), c.int(0))) }
	rescale := func(n *ir.Value) *ir.Value {
		if to < from {
			return c.Mul(n, c.int(from/to))
		}
		divides(n, to/from)
		return c.Div(n, c.int(to/from))
	}
	b := a.unplaced().clone()
	b.dims[last], b.strides[last] = rescale(a.dims[last]), c.int(1)
	for axis := range last {
		b.strides[axis] = rescale(a.strides[axis])
	}
	if to > from {
		divides(c.Bitcast(ir.I64, a.base), to)
	}
	c.check(ok, diag.Reinterpret)
	return b
}
