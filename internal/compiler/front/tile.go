package front

import (
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// tileValue is a tile.Tile: one IR tile for each number in an element.
type tileValue struct{ leaves []*ir.Value }

func (x *tileValue) shape() []int { return x.leaves[0].Type.Shape() }
func (x *tileValue) rank() int    { return x.leaves[0].Type.Rank() }

func (x *tileValue) kinds() []ir.Kind { return mapped(x.leaves, (*ir.Value).Kind) }

func (x *tileValue) parts() []value           { return asValues(x.leaves) }
func (x *tileValue) with(parts []value) value { return &tileValue{asScalars(parts)} }
func (x *tileValue) hasFormOf(v value) bool {
	y, ok := v.(*tileValue)
	return ok && x.leaves[0].Type == y.leaves[0].Type
}

// tile returns argument i, for an operation of the whole block.
func (in *invocation) tile(i int) *tileValue {
	in.c.mustBeBlockCode(in.name)
	return in.arg(i).(*tileValue)
}

// shape returns the tile shape that the arguments from i on give.
func (in *invocation) shape(i int) []int {
	shape := in.constants(i, "a tile's extent")
	for axis, extent := range shape {
		in.c.mustNotBeLeftZero(extent, in.node(i+axis), "a tile's extent")
		if extent <= 0 {
			in.c.failAt(in.node(i+axis), "a tile's extent must be positive, and this is %d; use 1 or more, since loads pad and stores clip at the array's edge", extent)
		}
	}
	return in.c.checkedShape(shape)
}

func (c *compiler) checkedShape(shape []int) []int {
	c.mustFitRank(len(shape))
	n := 1
	for _, extent := range shape {
		if n *= linear.Ceil(min(extent, ir.MaxTileLen+1)); n > ir.MaxTileLen {
			c.fail("a tile of shape %v has more than the limit of %d elements, with each extent counted as the next power of two; use smaller tiles, and a loop or more blocks", shape, ir.MaxTileLen)
		}
	}
	return shape
}

func init() {
	define("tile", map[string]intrinsic{
		"Zeros": func(c *compiler, in *invocation) value { return c.fullTile(in, c.zero(in.typeArgs[0]), in.shape(0)) },
		"Full":  func(c *compiler, in *invocation) value { return c.fullTile(in, in.arg(0), in.shape(1)) },
		"Iota": func(c *compiler, in *invocation) value {
			c.mustBeBlockCode(in.name)
			shape := in.shape(1)
			return c.iota(in.axis(0, len(shape)), shape)
		},
		"MMA": (*compiler).mma,
	})
	permute := func(c *compiler, in *invocation) value {
		x := in.tile(self)
		axes := in.permutation(x.rank())
		if slices.IsSorted(axes) {
			return x
		}
		return c.reshaped(ir.Permute, axes, x, permuted(x.shape(), axes))
	}
	define("tile.Tile", map[string]intrinsic{
		"Rank": orZero(func(c *compiler, x value) *ir.Value { return c.int(x.(*tileValue).rank()) }),
		"Dim": func(c *compiler, in *invocation) value {
			x := in.arg(self).(*tileValue)
			return c.int(x.shape()[in.axis(0, x.rank())])
		},
		"Permute": permute, "T": permute,
		"Reshape": (*compiler).tileReshape, "Broadcast": (*compiler).tileBroadcast,
		"Extract": (*compiler).extract, "Concat": (*compiler).concat, "Item": (*compiler).item,
	})
}

func (c *compiler) fullTile(in *invocation, x value, shape []int) value {
	c.mustBeBlockCode(in.name)
	c.mustBePlain(in.typeArgs[0])
	return c.splat(x, shape)
}

func (c *compiler) splat(x value, shape []int) *tileValue {
	return &tileValue{mapped(c.flatten(x), func(leaf *ir.Value) *ir.Value {
		return c.Value(ir.Splat, nil, ir.TileOf(leaf.Kind(), shape...), leaf)
	})}
}

func (c *compiler) iota(axis int, shape []int) *tileValue {
	return &tileValue{[]*ir.Value{c.Value(ir.Iota, axis, ir.TileOf(ir.I64, shape...))}}
}

// reshaped applies to each leaf of x an operation that gives the shape.
func (c *compiler) reshaped(code ir.Code, attr any, x *tileValue, shape []int, more ...*ir.Value) *tileValue {
	return &tileValue{mapped(x.leaves, func(leaf *ir.Value) *ir.Value {
		return c.Value(code, attr, ir.TileOf(leaf.Kind(), shape...), append([]*ir.Value{leaf}, more...)...)
	})}
}

func (c *compiler) tileReshape(in *invocation) value {
	x, shape := in.tile(self), in.shape(0)
	if from, to := x.leaves[0].Type.Len(), ir.TileOf(ir.Bool, shape...).Len(); from != to {
		c.fail("cannot reshape a tile of shape %v, with %d elements, to %v, with %d; use Broadcast to repeat elements, or Extract to drop some", x.shape(), from, shape, to)
	}
	return c.reshaped(ir.Reshape, nil, x, shape)
}

func (c *compiler) tileBroadcast(in *invocation) value {
	x, shape := in.tile(self), in.shape(0)
	if common, ok := commonShape(x.shape(), shape); !ok || !slices.Equal(common, shape) {
		c.fail("cannot broadcast a tile of shape %v to %v; "+broadcastRule, x.shape(), shape)
	}
	return c.broadcast(x, shape)
}

const broadcastRule = "counting from the last axis, extents must be equal or 1, so Reshape to line the axes up"

func withRank(shape []int, rank int) []int {
	return append(slices.Repeat([]int{1}, rank-len(shape)), shape...)
}

// commonShape follows NumPy's rule.
func commonShape(a, b []int) (common []int, ok bool) {
	common = withRank(a, max(len(a), len(b)))
	for axis, extent := range withRank(b, len(common)) {
		if extent != common[axis] && min(extent, common[axis]) != 1 {
			return nil, false
		}
		common[axis] = max(common[axis], extent)
	}
	return common, true
}

func (c *compiler) broadcast(x *tileValue, shape []int) *tileValue {
	return c.reshaped(ir.Broadcast, nil, c.reshaped(ir.Reshape, nil, x, withRank(x.shape(), len(shape))), shape)
}

func (c *compiler) concat(in *invocation) value {
	x, y := in.tile(self), in.tile(1)
	axis, shape := in.axis(0, x.rank()), x.shape()
	if y.rank() == x.rank() {
		shape[axis] = y.shape()[axis]
	}
	if !slices.Equal(shape, y.shape()) {
		c.fail("Concat needs tiles that differ only on axis %d, and got %v and %v; Reshape or Broadcast one to match", axis, x.shape(), y.shape())
	}
	shape[axis] += x.shape()[axis]
	c.checkedShape(shape)
	joined := &tileValue{}
	for i, leaf := range x.leaves {
		joined.leaves = append(joined.leaves, c.Value(ir.Concat, axis, ir.TileOf(leaf.Kind(), shape...), leaf, y.leaves[i]))
	}
	return joined
}

func (c *compiler) extract(in *invocation) value {
	x := in.tile(self)
	axis, i, size, shape := in.axis(0, x.rank()), in.scalar(1), in.constant(2, "the size of a run"), x.shape()
	extent := shape[axis]
	c.mustNotBeLeftZero(size, in.node(2), "the size of a run")
	if size <= 0 || size > extent {
		c.failAt(in.node(2), "the size of a run must be from 1 to the tile's extent of %d, and this is %d", extent, size)
	}
	c.check(c.below(i, c.int(extent/size)), diag.TileExtract, i, c.int(size), c.int(extent))
	if shape[axis] = size; size == extent {
		return x
	}
	return c.reshaped(ir.Extract, axis, x, shape, i)
}

func (c *compiler) item(in *invocation) value {
	x := in.tile(self)
	if x.leaves[0].Type.Len() != 1 {
		c.fail("Item needs a tile of one element, and this one has shape %v; reduce it first, or Extract the element", x.shape())
	}
	leaves := mapped(x.leaves, func(leaf *ir.Value) *ir.Value { return c.Value(ir.Item, nil, ir.Scalar(leaf.Kind()), leaf) })
	return c.unflatten(in.result, &leaves)
}
