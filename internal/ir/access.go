package ir

import (
	"slices"

	"github.com/gotile/gotile/internal/signature"
)

// Access is the memory that a TileLoad, TileStore or TileAdd touches. The tile's
// element at coordinates c is the view's element at Offsets+c, if that lies
// within Dims. All but Base are I64s, one an axis of the tile.
type Access struct {
	Base    *Value
	Dims    []*Value
	Strides []*Value // in bytes
	Offsets []*Value // in elements
	Window  *Window  // nil where the view is not simply a box in one argument
}

// Window places a view in an array argument that has the tile's element size.
// It survives Slice, Chunk, Index and Permute.
type Window struct {
	Array   *signature.Layout
	Ordinal *Value   // of the array in its list, or 0
	Dims    []*Value // the argument's extents
	Origin  []*Value // where the view starts, on each axis of the argument
	Axes    []int    // the argument's axis for each axis of the view
}

// placement is the attribute of an access that has a Window.
type placement struct {
	array *signature.Layout
	axes  []int
}

// SetAccess sets all operands of op but the first, and its attribute.
func (op *Op) SetAccess(a Access) {
	op.Args, op.Attr = slices.Concat(op.Args[:1], []*Value{a.Base}, a.Dims, a.Strides, a.Offsets), nil
	if w := a.Window; w != nil {
		op.Args = slices.Concat(op.Args, []*Value{w.Ordinal}, w.Dims, w.Origin)
		op.Attr = &placement{w.Array, w.Axes}
	}
}

// Accessed returns the type of the tile that op loads or stores.
func (op *Op) Accessed() Type {
	if len(op.Results) > 0 {
		return op.Result().Type
	}
	return op.Args[0].Type
}

// Access returns a copy of what SetAccess set.
func (op *Op) Access() Access {
	rest := op.Args[2:]
	take := func(n int) []*Value {
		head := slices.Clone(rest[:n])
		rest = rest[n:]
		return head
	}
	rank := op.Accessed().Rank()
	a := Access{Base: op.Args[1], Dims: take(rank), Strides: take(rank), Offsets: take(rank)}
	if p, ok := op.Attr.(*placement); ok {
		a.Window = &Window{p.array, take(1)[0], take(p.array.Rank), take(p.array.Rank), slices.Clone(p.axes)}
	}
	return a
}
