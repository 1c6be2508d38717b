package ir

import "slices"

// Picks says which elements of an argument a Gather takes. Its offsets and masks say as much, but not in the terms that TMA needs.
type Picks struct {
	Window
	Extents []*Value // of the view
	Indices []*Value // for each axis of the view, a tile of the Gather's shape
}

// gatherOperands are those that come before the Picks.
const gatherOperands = 4

// SetPicks appends them to the operands of a Gather.
func (op *Op) SetPicks(p Picks) {
	op.Args = slices.Concat(op.Args[:gatherOperands], []*Value{p.Ordinal}, p.Dims, p.Origin, p.Extents, p.Indices)
	op.Attr = IndexedAttr{Array: p.Array, Axes: p.Axes}
}

// DropPicks takes them away again.
func (op *Op) DropPicks() { op.Args, op.Attr = op.Args[:gatherOperands], nil }

// Picks returns what SetPicks set, or nil.
func (op *Op) Picks() *Picks {
	a := Attr[IndexedAttr](op)
	if a.Array == nil {
		return nil
	}
	ordinal, n, rest := op.Args[gatherOperands], a.Array.Rank, op.Args[gatherOperands+1:]
	return &Picks{Window{a.Array, ordinal, rest[:n], rest[n : 2*n], a.Axes}, rest[2*n:][:len(a.Axes)], rest[2*n+len(a.Axes):]}
}
