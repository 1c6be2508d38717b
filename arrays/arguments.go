package arrays

import (
	"slices"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// An argument is an array, with the name that errors call it by.
type argument[T any] struct {
	tile.Array[T]
	c     *call
	name  string
	shape []int
}

func named[T any](c *call, name string, a tile.Array[T]) argument[T] {
	c.need(a != tile.Array[T]{}, "%s is a zero Array: make it with gotile.New", name)
	return argument[T]{a, c, name, shapeOf(a)}
}

func (a argument[T]) needShape(shape []int) {
	a.c.need(slices.Equal(a.shape, shape), "%s needs the shape %v, but it is %v", a.name, shape, a.shape)
}

func (a argument[T]) needAxis(axis int) {
	a.c.need(0 <= axis && axis < a.Rank(), "%s is %v, so it has no axis %d: axes count from 0", a.name, a.shape, axis)
}

// broadcast returns a, repeated to fill shape by NumPy's rule.
func (a argument[T]) broadcast(shape []int) tile.Array[T] {
	added := len(shape) - a.Rank()
	fits := added >= 0 && slices.EqualFunc(a.shape, shape[added:], func(from, to int) bool { return from == to || from == 1 })
	a.c.need(fits, "%s is %v, which does not broadcast to %v", a.name, a.shape, shape)
	return a.Broadcast(shape...)
}

// apart refuses an output that overlaps itself or another argument.
func apart[T, U any](out argument[T], other argument[U]) {
	out.c.check(overlap.Check(overlap.Out(out.name, out.Array), overlap.In(other.name, other.Array)))
}

// apartOrSame is apart, but lets out replace in, element by element.
func apartOrSame[T, U any](out argument[T], in argument[U]) {
	out.c.check(overlap.Check(overlap.Out(out.name, out.Array), overlap.Reusable(in.name, in.Array)))
}

// checkFunction refuses a nil function, and an output that overlaps itself or an array in the function.
func checkFunction[T any](out argument[T], name string, f any) {
	out.c.need(f != nil, "the function is nil")
	out.c.check(overlap.Check(overlap.Out(out.name, out.Array), overlap.Held(name, f)))
}

// needIndices refuses an array whose elements cannot number n places.
func needIndices[I tile.Integer](index argument[I], n int) {
	index.c.need(n == 0 || int(I(n-1)) == n-1, "%s is of %T, which cannot hold the index %d", index.name, I(0), n-1)
}
