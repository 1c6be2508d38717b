package front

import (
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/tile"
)

func init() {
	define("tile", map[string]intrinsic{
		"Map": (*compiler).mapFunction, "Map2": (*compiler).mapFunction, "Map3": (*compiler).mapFunction,
		"MapIndex": (*compiler).mapIndex,
		"Where": func(c *compiler, in *invocation) value {
			a := in.tile(1)
			return c.mapLeaves(in, []*tileValue{in.tile(0), a, in.tile(2)}, a.kinds(), func(xs []*ir.Value) (chosen []*ir.Value) {
				for i := range a.leaves {
					chosen = append(chosen, c.Select(xs[0], xs[1+i], xs[1+len(a.leaves)+i]))
				}
				return chosen
			})
		},
		"As": func(c *compiler, in *invocation) value { return c.as(in, kindOf(in.typeArgs[0]), in.tile(0)) },
		"Tile.Scale": func(c *compiler, in *invocation) value {
			x := in.numbers(self)
			return c.mapLeaves(in, []*tileValue{x}, x.kinds(), func(xs []*ir.Value) []*ir.Value {
				return []*ir.Value{c.calculate(ir.Mul, xs[0], in.scalar(0))}
			})
		},
	})
	for name, code := range map[string]ir.Code{"Add": ir.Add, "Sub": ir.Sub, "Mul": ir.Mul, "Div": ir.Div, "Maximum": ir.Max, "Minimum": ir.Min} {
		intrinsics["tile.Tile."+name] = func(c *compiler, in *invocation) value {
			x := in.numbers(self)
			return c.mapLeaves(in, []*tileValue{x, in.tile(0)}, x.kinds(), func(xs []*ir.Value) []*ir.Value {
				return []*ir.Value{c.calculate(code, xs[0], xs[1])}
			})
		}
	}
}

// numbers returns a tile that has arithmetic.
func (in *invocation) numbers(i int) *tileValue {
	if !isNumber(in.typeArgs[0]) {
		in.c.fail("%s needs a tile of numbers, and this one holds %s; use Map2 or Reduce with a function", in.name, typeName(in.typeArgs[0]))
	}
	return in.tile(i)
}

// mapLeaves broadcasts the operands together, and applies f to the numbers of their elements.
func (c *compiler) mapLeaves(in *invocation, operands []*tileValue, results []ir.Kind, f func([]*ir.Value) []*ir.Value) *tileValue {
	var shape []int
	for _, x := range operands {
		var ok bool
		if shape, ok = commonShape(shape, x.shape()); !ok {
			c.fail("%s cannot combine tiles of shapes %v; "+broadcastRule, in.name, mapped(operands, (*tileValue).shape))
		}
	}
	c.checkedShape(shape)
	var args []*ir.Value
	for _, x := range operands {
		args = append(args, c.broadcast(x, shape).leaves...)
	}
	op := c.Op(ir.Map, nil, args, mapped(results, func(k ir.Kind) ir.Type { return ir.TileOf(k, shape...) })...)
	c.elementwise(in, op, args, f)
	return &tileValue{op.Results}
}

// elementwise gives op its region, which takes an element of each of the tiles.
func (c *compiler) elementwise(in *invocation, op *ir.Op, tiles []*ir.Value, f func([]*ir.Value) []*ir.Value) {
	r := op.AddRegion()
	params := mapped(tiles, func(x *ir.Value) *ir.Value { return c.AddParam(r, ir.Scalar(x.Kind())) })
	c.inScope(r, elementCode, "the function given to "+in.name, func() []*ir.Value { return f(params) })
}

func (c *compiler) as(in *invocation, k ir.Kind, x *tileValue) *tileValue {
	if x.leaves[0].Kind() == k && !k.IsFloat() {
		return x
	}
	// Of a float to itself, only the rounding of a product is left.
	if leaf := x.leaves[0]; leaf.Kind() == k && (leaf.Is(ir.TileLoad) || leaf.Is(ir.MMA)) {
		return x
	}
	return c.mapLeaves(in, []*tileValue{x}, []ir.Kind{k}, func(xs []*ir.Value) []*ir.Value { return []*ir.Value{c.convert(k, xs[0])} })
}

// apply calls the user's function fn on values of the given types, made of leaves.
func (c *compiler) apply(in *invocation, fn value, params []types.Type, leaves []*ir.Value) []*ir.Value {
	args := mapped(params, func(t types.Type) value { return c.unflatten(t, &leaves) })
	return c.flatten(c.call(fn, &call{pos: in.pos, args: args}))
}

// resultKinds returns those of the numbers in the elements of the tile that in returns.
func (c *compiler) resultKinds(in *invocation) []ir.Kind {
	elem := typeArguments(in.result)[0]
	c.mustBePlain(elem)
	return mapped(c.flatten(c.zero(elem)), (*ir.Value).Kind)
}

func (c *compiler) mapFunction(in *invocation) value {
	n := len(in.args) - 1
	operands := make([]*tileValue, n)
	for i := range operands {
		operands[i] = in.tile(i)
	}
	return c.mapLeaves(in, operands, c.resultKinds(in), func(xs []*ir.Value) []*ir.Value {
		return c.apply(in, in.arg(n), in.typeArgs[:n], xs)
	})
}

func (c *compiler) mapIndex(in *invocation) value {
	x := in.tile(0)
	operands := []*tileValue{x}
	for axis := range x.rank() {
		operands = append(operands, c.iota(axis, x.shape()))
	}
	params := tupleTypes(in.params[1].Underlying().(*types.Signature).Params())
	return c.mapLeaves(in, operands, c.resultKinds(in), func(xs []*ir.Value) []*ir.Value {
		return c.apply(in, in.arg(1), params, slices.Concat(xs, slices.Repeat([]*ir.Value{c.int(0)}, tile.MaxRank-x.rank())))
	})
}
