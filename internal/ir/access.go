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

// Past returns the offset that lies n further along an axis. One so large that this would wrap lies outside every view, and stays there.
func (a Access) Past(b *Builder, axis, n int) *Value {
	return b.Add(b.Min(a.Offsets[axis], b.Int(I64, 1<<62)), b.Int(I64, n))
}

// End returns the extent of the view, if it is cut off n past the offset.
func (a Access) End(b *Builder, axis, n int) *Value {
	return b.Min(a.Dims[axis], b.Max(a.Past(b, axis, n), b.Int(I64, 0)))
}

// Window places a view in an array argument that has the tile's element size.
// It survives Slice, Chunk, Index and Permute.
type Window struct {
	Array   *signature.ArrayFacts
	Ordinal *Value   // of the array in its list, or 0
	Dims    []*Value // the argument's extents
	Origin  []*Value // where the view starts, on each axis of the argument
	Axes    []int    // the argument's axis for each axis of the view
}

// AccessAttr belongs to a TileLoad, TileStore or TileAdd.
type AccessAttr struct {
	Array *signature.ArrayFacts // of its Window, or nil
	Axes  []int
	Lone  bool // it is a store whose elements the block touches just this once

	// The rest is decided at scheduled level.
	Vector    int     // elements that a thread moves at once, where the view allows
	Mirrored  bool    // its rows pass through scratch, to move by whole vectors wherever they start
	Stretched bool    // a warp's runs, though short, make up vectors that follow one another in a row
	TMA       *TMA    // nil if threads make the copy
	Staged    *Staged // nil if a store goes straight from registers
	Continues bool    // it is a later part of one access, and needs no order with the parts before
	Held      bool    // it is a load that stays in registers, as narrow as it came
	Prefetch  bool    // it is a load that only has L2 fetch its tile, and whose result has no use
}

// SetAccess sets all operands of op but the first, and its attribute.
func (op *Op) SetAccess(a Access) {
	op.Args, op.Attr = slices.Concat(op.Args[:1], []*Value{a.Base}, a.Dims, a.Strides, a.Offsets), AccessAttr{}
	if w := a.Window; w != nil {
		op.Args = slices.Concat(op.Args, []*Value{w.Ordinal}, w.Dims, w.Origin)
		op.Attr = AccessAttr{Array: w.Array, Axes: w.Axes}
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
	if p := Attr[AccessAttr](op); p.Array != nil {
		a.Window = &Window{p.Array, take(1)[0], take(p.Array.Rank), take(p.Array.Rank), slices.Clone(p.Axes)}
	}
	return a
}
