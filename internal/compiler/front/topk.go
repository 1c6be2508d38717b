package front

import "github.com/gotile/gotile/internal/ir"

// mostRounds is the greatest k for which reductions beat a Sort.
const mostRounds = 32

// topK ranks unsigned keys, since a warp finds the greatest of those in one instruction. Beside its
// key an element has a tag: twice its place, and 1 more if it is -0, which has the key of 0.
func (c *compiler) topK(in *invocation) value {
	x := in.numbers(self)
	axis, k, shape := in.axis(0, x.rank()), in.constant(1, "the k of TopK"), x.shape()
	c.mustNotBeLeftZero(k, in.node(1), "the k of TopK")
	if k < 1 || k > shape[axis] {
		c.failAt(in.node(1), "TopK needs a k from 1 to the tile's extent of %d, and this is %d; use a longer tile, with a pad that loses", shape[axis], k)
	}
	kind := x.kinds()[0]
	ranked := c.mapLeaves(in, []*tileValue{x, c.iota(axis, shape)}, []ir.Kind{ir.Unsigned(max(4, kind.Size())), ir.U32}, func(xs []*ir.Value) []*ir.Value {
		key, negativeZero := c.keyOf(xs[0])
		return []*ir.Value{key, c.Or(c.Shl(c.Convert(ir.U32, xs[1]), 1), c.Select(negativeZero, c.Int(ir.U32, 1), c.Int(ir.U32, 0)))}
	})
	if k > mostRounds {
		ranked = c.along(in, ir.Sort, ranked, false, func(xs []*ir.Value) []*ir.Value { return []*ir.Value{c.Lt(xs[2], xs[0])} })
	} else {
		ranked = c.greatestFirst(in, ranked, axis, k)
	}
	if k < shape[axis] {
		shape[axis] = k
		ranked = c.reshaped(ir.Extract, axis, ranked, shape, c.int(0))
	}
	both := c.mapLeaves(in, []*tileValue{ranked}, []ir.Kind{kind, ir.I64}, func(xs []*ir.Value) []*ir.Value {
		return []*ir.Value{c.numberOfKey(kind, xs[0], c.And(xs[1], c.Int(ir.U32, 1))), c.Convert(ir.I64, c.Shr(xs[1], 1))}
	})
	return tuple(&tileValue{both.leaves[:1]}, &tileValue{both.leaves[1:]})
}

// greatestFirst takes the best key and its tag out of what is left, k times, and puts them at the start of a tile of the same shape.
func (c *compiler) greatestFirst(in *invocation, left *tileValue, axis, k int) *tileValue {
	kinds, none := left.kinds(), c.Const(ir.U32, 1<<32-1)
	reduce := func(code ir.Code, x *tileValue) *tileValue {
		return c.along(in, ir.Reduce, x, true, func(xs []*ir.Value) []*ir.Value { return []*ir.Value{c.Binary(code, xs[0], xs[1])} })
	}
	found := left
	for round := range k {
		key := reduce(ir.Max, &tileValue{left.leaves[:1]})
		tag := reduce(ir.Min, c.mapLeaves(in, []*tileValue{left, key}, kinds[1:], func(xs []*ir.Value) []*ir.Value {
			return []*ir.Value{c.Select(c.Eq(xs[0], xs[2]), xs[1], none)}
		}))
		found = c.mapLeaves(in, []*tileValue{c.iota(axis, left.shape()), key, tag, found}, kinds, func(xs []*ir.Value) []*ir.Value {
			here := c.Eq(xs[0], c.int(round))
			return []*ir.Value{c.Select(here, xs[1], xs[3]), c.Select(here, xs[2], xs[4])}
		})
		left = c.mapLeaves(in, []*tileValue{left, tag}, kinds, func(xs []*ir.Value) []*ir.Value {
			taken := c.Eq(xs[1], xs[2])
			return []*ir.Value{c.Select(taken, c.Int(kinds[0], 0), xs[0]), c.Select(taken, none, xs[1])}
		})
	}
	return found
}

// keyOf maps a number to an unsigned one of at least 32 bits, in TopK's order.
func (c *compiler) keyOf(x *ir.Value) (key, negativeZero *ir.Value) {
	kind, word := x.Kind(), ir.Unsigned(x.Kind().Size())
	key, negativeZero = c.Bitcast(word, x), c.Bool(false)
	if sign := c.Const(word, 1<<(kind.Width()-1)); kind.IsSigned() {
		key = c.Xor(key, sign)
	} else if !kind.IsInt() {
		if kind.IsNarrow() {
			x = c.Convert(ir.F32, x)
		}
		negativeZero = c.Eq(key, sign)
		key = c.Select(c.Ne(x, x), c.Int(word, -1), c.Select(c.Lt(sign, key), c.Not(key), c.Or(key, sign)))
	}
	return c.Convert(ir.Unsigned(max(4, kind.Size())), key), negativeZero
}

// numberOfKey undoes keyOf. negativeZero is 0 or 1.
func (c *compiler) numberOfKey(kind ir.Kind, key, negativeZero *ir.Value) *ir.Value {
	word := ir.Unsigned(kind.Size())
	key = c.Convert(word, key)
	if sign := c.Const(word, 1<<(kind.Width()-1)); kind.IsSigned() {
		key = c.Xor(key, sign)
	} else if !kind.IsInt() {
		key = c.Sub(key, c.Convert(word, negativeZero))
		key = c.Select(c.Lt(key, sign), c.Not(key), c.Xor(key, sign))
	}
	return c.Bitcast(kind, key)
}
