package front

import (
	"math"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// view is a tile.Array.
type view struct {
	base          *ir.Value
	dims, strides []*ir.Value // in elements
	window        *ir.Window  // nil unless it is a box in an argument
}

func (a *view) rank() int { return len(a.dims) }

func (a *view) parts() []value {
	if w := a.window; w != nil {
		return asValues([]*ir.Value{a.base}, a.dims, a.strides, []*ir.Value{w.Ordinal}, w.Dims, w.Origin)
	}
	return asValues([]*ir.Value{a.base}, a.dims, a.strides)
}

func (a *view) with(parts []value) value {
	rest := asScalars(parts)
	b := &view{base: take(&rest, 1)[0], dims: take(&rest, a.rank()), strides: take(&rest, a.rank())}
	if w := a.window; w != nil {
		b.window = &ir.Window{Array: w.Array, Ordinal: take(&rest, 1)[0], Dims: take(&rest, len(w.Dims)), Origin: take(&rest, len(w.Dims)), Axes: w.Axes}
	}
	return b
}

func (a *view) hasFormOf(v value) bool {
	b, ok := v.(*view)
	if !ok || a.rank() != b.rank() || a.window == nil || b.window == nil {
		return ok && a.rank() == b.rank() && a.window == b.window
	}
	return a.window.Array == b.window.Array && slices.Equal(a.window.Axes, b.window.Axes)
}

func (a *view) unplaced() *view {
	if a.window == nil {
		return a
	}
	return &view{base: a.base, dims: a.dims, strides: a.strides}
}

// clone returns a copy that may be changed.
func (a *view) clone() *view { return a.with(a.parts()).(*view) }

func (in *invocation) view(i int) *view { return in.arg(i).(*view) }

// elemSize is that of the receiver's elements.
func (in *invocation) elemSize() int { return in.c.sizeOf(in.typeArgs[0]) }

func init() {
	define("tile.Array", map[string]intrinsic{
		"Rank": orZero(func(c *compiler, a value) *ir.Value { return c.int(a.(*view).rank()) }),
		"Len":  orZero(func(c *compiler, a value) *ir.Value { return c.product(a.(*view).dims) }),
		"Dim": func(c *compiler, in *invocation) value {
			a := in.view(self)
			return a.dims[in.axis(0, a.rank())]
		},
		"Stride": func(c *compiler, in *invocation) value {
			a := in.view(self)
			return a.strides[in.axis(0, a.rank())]
		},
		"Slice": (*compiler).viewSlice, "Chunk": (*compiler).viewChunk, "Step": (*compiler).viewStep, "Index": (*compiler).viewIndex,
		"Permute": (*compiler).viewPermute, "T": (*compiler).viewPermute,
	})
}

func (c *compiler) product(factors []*ir.Value) *ir.Value {
	n := c.int(1)
	for _, x := range factors {
		n = c.Mul(n, x)
	}
	return n
}

// narrowed returns the part of a that starts at lo on the axis, and has the given extent.
func (c *compiler) narrowed(a *view, size, axis int, lo, extent *ir.Value) *view {
	b := a.clone()
	b.base, b.dims[axis] = c.offset(a.base, c.Mul(lo, c.Mul(a.strides[axis], c.int(size)))), extent
	if w := b.window; w != nil {
		w.Origin[w.Axes[axis]] = c.Add(w.Origin[w.Axes[axis]], lo)
	}
	return b
}

func (c *compiler) viewSlice(in *invocation) value {
	a := in.view(self)
	axis, lo, hi := in.axis(0, a.rank()), in.scalar(1), in.scalar(2)
	c.check(c.And(c.And(c.Le(c.int(0), lo), c.Le(lo, hi)), c.Le(hi, a.dims[axis])), diag.ArraySlice, lo, hi, c.int(axis), a.dims[axis])
	return c.narrowed(a, in.elemSize(), axis, lo, c.Sub(hi, lo))
}

func (c *compiler) viewChunk(in *invocation) value {
	a := in.view(self)
	axis, i, size := in.axis(0, a.rank()), in.scalar(1), in.scalar(2)
	c.check(c.And(c.Le(c.int(0), i), c.Lt(c.int(0), size)), diag.ArrayChunk, i, size)
	dim := a.dims[axis]
	var lo *ir.Value
	switch {
	case size.IsConst() && size.Int() <= 1<<31:
		lo = c.Min(c.Mul(c.Min(i, c.int(math.MaxInt64/int(size.Int()))), size), dim)
	case a.window != nil && a.window.Array.Small:
		lo = c.Min(c.Mul(c.Min(i, c.int(math.MaxInt32)), c.Min(size, c.int(math.MaxInt32))), dim)
	default:
		lo = c.Select(c.Le(i, c.Div(dim, size)), c.Mul(i, size), dim)
	}
	return c.narrowed(a, in.elemSize(), axis, lo, c.Min(size, c.Sub(dim, lo)))
}

func (c *compiler) viewStep(in *invocation) value {
	a := in.view(self)
	axis, step := in.axis(0, a.rank()), in.scalar(1)
	c.check(c.Ne(step, c.int(0)), diag.ArrayStep)
	if step.IsInt(1) {
		return a
	}
	last := c.Max(c.Sub(a.dims[axis], c.int(1)), c.int(0))
	backward, steps := c.Lt(step, c.int(0)), c.Div(last, step)
	extent := c.Min(c.Add(c.Select(backward, c.Neg(steps), steps), c.int(1)), a.dims[axis])
	b := c.narrowed(a.unplaced(), in.elemSize(), axis, c.Select(backward, last, c.int(0)), extent)
	b.strides[axis] = c.Mul(a.strides[axis], step)
	return b
}

func (c *compiler) viewIndex(in *invocation) value {
	a := in.view(self)
	axis, i := in.axis(0, a.rank()), in.scalar(1)
	c.check(c.below(i, a.dims[axis]), diag.ArrayIndex, i, c.int(axis), a.dims[axis])
	b := c.narrowed(a, in.elemSize(), axis, i, c.int(1))
	b.dims, b.strides = slices.Delete(b.dims, axis, axis+1), slices.Delete(b.strides, axis, axis+1)
	if w := b.window; w != nil {
		w.Axes = slices.Concat(w.Axes[:axis], w.Axes[axis+1:])
	}
	return b
}

func (c *compiler) viewPermute(in *invocation) value {
	a := in.view(self).clone()
	axes := in.permutation(a.rank())
	a.dims, a.strides = permuted(a.dims, axes), permuted(a.strides, axes)
	if a.window != nil {
		a.window.Axes = permuted(a.window.Axes, axes)
	}
	return a
}
