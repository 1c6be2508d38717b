package front

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	views "github.com/gotile/gotile/internal/view"
)

func (c *compiler) mma(in *invocation) value {
	a, b, acc := in.tile(0).leaves[0], in.tile(1).leaves[0], in.tile(2).leaves[0]
	s, t := a.Type, b.Type
	if !views.Multiplies(s.Shape(), t.Shape(), acc.Type.Shape()) {
		advice := "cut the operands to match"
		if i, j := s.Rank()-1, t.Rank()-1; min(i, j) > 0 && s.Dim(i) != t.Dim(j-1) && s.Dim(i) == t.Dim(j) {
			advice = "transpose the second with T()"
		}
		c.fail("MMA needs shapes [M K], [K N] and [M N], after any batch axes, and got %v, %v and %v; %s", s.Shape(), t.Shape(), acc.Type.Shape(), advice)
	}
	if s.Kind != t.Kind && (s.Kind.Size() != 1 || t.Kind.Size() != 1 || s.Kind.IsInt() != t.Kind.IsInt()) {
		c.fail("MMA needs operands of one type, or both fp8, or both 8-bit integers, and got %s and %s; convert one with tile.As",
			typeName(in.typeArgs[0]), typeName(in.typeArgs[1]))
	}
	if acc.Kind().IsInt() && !s.Kind.IsInt() {
		c.fail("MMA cannot add products of %s to %s; use a float32 accumulator", typeName(in.typeArgs[0]), typeName(in.typeArgs[2]))
	}
	return c.products(in, in.tile(0), in.tile(1), in.tile(2))
}

// products writes a batch in the IR's products, which are of matrices, by taking its first axis apart.
func (c *compiler) products(in *invocation, a, b, acc *tileValue) *tileValue {
	shape := acc.shape()
	if len(shape) == 2 {
		return &tileValue{[]*ir.Value{c.Value(ir.MMA, nil, acc.leaves[0].Type, a.leaves[0], b.leaves[0], acc.leaves[0])}}
	}
	reshape := func(x *tileValue, shape ...int) *tileValue { return c.reshaped(ir.Reshape, nil, x, shape) }
	aShape, bShape, last := withRank(a.shape(), len(shape)), withRank(b.shape(), len(shape)), len(shape)-1
	a, b = reshape(a, aShape...), reshape(b, bShape...)
	m, n, k := shape[last-1], shape[last], aShape[last]
	switch rows := linear.Shape(shape[:last]).Len(); {
	case linear.Shape(bShape).Len() == k*n && slices.Equal(aShape[:last], shape[:last]) && linear.Ceil(rows)*linear.Ceil(max(n, k)) <= ir.MaxTileLen:
		// All share their second factor, and so are the rows of one product.
		return reshape(c.products(in, reshape(a, rows, k), reshape(b, k, n), reshape(acc, rows, n)), shape...)
	case shape[0] == 1:
		return reshape(c.products(in, reshape(a, aShape[1:]...), reshape(b, bShape[1:]...), reshape(acc, shape[1:]...)), shape...)
	case m*n*k < leastProduct && linear.Shape(shape).Indices()*linear.Ceil(k) <= mostTerms && len(shape) < views.MaxRank:
		return c.termwise(in, reshape(a, append(aShape, 1)...), reshape(b, slices.Insert(bShape, last-1, 1)...), acc)
	}
	size := 1
	if shape[0]%2 == 0 {
		size = shape[0] / 2
	}
	var sums *tileValue
	for i := range shape[0] / size {
		part := func(x *tileValue) *tileValue {
			if x.shape()[0] == 1 {
				return x
			}
			return c.reshaped(ir.Extract, 0, x, slices.Replace(x.shape(), 0, 1, size), c.int(i))
		}
		if next := c.products(in, part(a), part(b), part(acc)); i == 0 {
			sums = next
		} else {
			sums = c.reshaped(ir.Concat, 0, sums, slices.Replace(next.shape(), 0, 1, (i+1)*size), next.leaves[0])
		}
	}
	return sums
}

const (
	leastProduct = 16 * 8 * 16 // terms, of an instruction of the tensor cores
	mostTerms    = 1 << 14     // that are held at once
)

// termwise multiplies small matrices element by element, all at once. a is [M K 1] and b is [1 K N], after the batch.
func (c *compiler) termwise(in *invocation, a, b, acc *tileValue) *tileValue {
	kind := acc.kinds()[0]
	if kind.IsNarrow() {
		kind = ir.F32
	}
	by := func(code ir.Code) func([]*ir.Value) []*ir.Value {
		return func(x []*ir.Value) []*ir.Value { return []*ir.Value{c.Binary(code, x[0], x[1])} }
	}
	terms := c.mapLeaves(in, []*tileValue{c.as(in, kind, a), c.as(in, kind, b)}, []ir.Kind{kind}, by(ir.Mul))
	sums := c.reshaped(ir.Reshape, nil, c.alongAxis(in, ir.Reduce, terms, terms.rank()-2, true, by(ir.Add)), acc.shape())
	return c.as(in, acc.kinds()[0], c.mapLeaves(in, []*tileValue{c.as(in, kind, acc), sums}, []ir.Kind{kind}, by(ir.Add)))
}
