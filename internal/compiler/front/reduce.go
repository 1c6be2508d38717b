package front

import (
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

func init() {
	withFunction := func(code ir.Code) intrinsic {
		return func(c *compiler, in *invocation) value {
			elem := in.typeArgs[0]
			return c.along(in, code, in.tile(self), false, func(xs []*ir.Value) []*ir.Value {
				return c.apply(in, in.arg(1), []types.Type{elem, elem}, xs)
			})
		}
	}
	withOperator := func(code ir.Code) intrinsic {
		return func(c *compiler, in *invocation) value {
			x := in.numbers(self)
			result := c.along(in, ir.Reduce, c.widened(in, x), true, func(xs []*ir.Value) []*ir.Value {
				return []*ir.Value{c.Binary(code, xs[0], xs[1])}
			})
			if k := x.kinds()[0]; k.IsNarrow() {
				return c.as(in, k, result)
			}
			return result
		}
	}
	define("tile.Tile", map[string]intrinsic{
		"Reduce": withFunction(ir.Reduce), "Scan": withFunction(ir.Scan), "Sort": withFunction(ir.Sort),
		"Sum": withOperator(ir.Add), "Max": withOperator(ir.Max), "Min": withOperator(ir.Min),
		"ArgMax": (*compiler).placeOfBest, "ArgMin": (*compiler).placeOfBest, "TopK": (*compiler).topK,
	})
}

// widened returns a tile of narrow floats as float32, and any other as it is.
func (c *compiler) widened(in *invocation, x *tileValue) *tileValue {
	if x.kinds()[0].IsNarrow() {
		return c.as(in, ir.F32, x)
	}
	return x
}

// along makes a Reduce, Scan or Sort of x on the axis that is argument 0.
func (c *compiler) along(in *invocation, code ir.Code, x *tileValue, unordered bool, f func([]*ir.Value) []*ir.Value) *tileValue {
	return c.alongAxis(in, code, x, in.axis(0, x.rank()), unordered, f)
}

func (c *compiler) alongAxis(in *invocation, code ir.Code, x *tileValue, axis int, unordered bool, f func([]*ir.Value) []*ir.Value) *tileValue {
	shape := x.shape()
	if code == ir.Reduce {
		shape[axis] = 1
	}
	results := mapped(x.kinds(), func(k ir.Kind) ir.Type { return ir.TileOf(k, shape...) })
	op := c.Op(code, ir.Along{Axis: axis, Unordered: unordered}, slices.Clone(x.leaves), results...)
	c.elementwise(in, op, slices.Concat(x.leaves, x.leaves), f)
	return &tileValue{slices.Clone(op.Results)}
}

// placeOfBest reduces pairs of a value and its index, by a rule that does not depend on their order.
func (c *compiler) placeOfBest(in *invocation) value {
	x := c.widened(in, in.numbers(self))
	pairs := &tileValue{[]*ir.Value{x.leaves[0], c.iota(in.axis(0, x.rank()), x.shape()).leaves[0]}}
	best := c.along(in, ir.Reduce, pairs, true, func(xs []*ir.Value) []*ir.Value {
		a, i, b, j := xs[0], xs[1], xs[2], xs[3]
		better := c.Lt(b, a)
		if in.name == "ArgMin" {
			better = c.Lt(a, b)
		}
		aIsNaN, bIsNaN := c.Ne(a, a), c.Ne(b, b)
		tied := c.Or(c.Eq(a, b), c.And(aIsNaN, bIsNaN))
		first := c.Select(tied, c.Lt(i, j), c.Or(better, aIsNaN))
		return []*ir.Value{c.Select(first, a, b), c.Select(first, i, j)}
	})
	return &tileValue{best.leaves[1:]}
}
