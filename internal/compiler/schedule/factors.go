package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// Factor says where an operand of a product is read from.
type Factor struct {
	Place  Place
	Slabs  linear.Slabs  // in a ring or in scratch
	Layout linear.Layout // in which threads need it, unless wgmma reads it from shared memory
}

// Place is where a Factor is.
type Place uint8

const (
	InScratch Place = iota // copied there from registers
	InRing
	InRegisters
)

func (p Place) String() string { return [...]string{"scratch", "its ring", "registers"}[p] }

// ScratchBytes is the room that a factor needs.
func (f Factor) ScratchBytes() int {
	if f.Place != InScratch {
		return 0
	}
	return abi.AlignUp(f.Slabs.Bytes(), tileAlign)
}

// factor plans the operand whose axis outer is that of the sums; its other axis is K.
func (p *Product) factor(v *ir.Value, outer int) Factor {
	slabs := func(inner int) linear.Slabs {
		return linear.Slabs{Shape: Shape(v), Size: v.Kind().Size(), Inner: inner}
	}
	f := Factor{Slabs: slabs(1 - outer)}
	if p.Unit != Scalar {
		f.Layout = fragments(Shape(v), f.Slabs.Size, outer, p.Sums)
	}
	root, view := trace(v)
	if slot := SlotOf(root); slot != nil {
		for _, s := range []linear.Slabs{slabs(1 - outer), slabs(outer)} {
			if p.canRead(s, outer) && slices.Equal(view.Then(slot.Slabs.Offsets()), s.Offsets()) {
				f.Place, f.Slabs = InRing, s
				return f
			}
		}
	}
	switch {
	case outer == 0 && p.Unit != Scalar && !root.Is(ir.TileLoad):
		f.Place = InRegisters
	case sourceAxis(v, sourceDepth) == outer && p.canRead(slabs(outer), outer):
		f.Slabs = slabs(outer) // so that it is written as it was read
	}
	return f
}

// sourceDepth is the number of Maps through which a factor is followed to its load.
const sourceDepth = 6

// canRead reports whether a product can take a factor from shared memory.
// Along M or N, wgmma reads only 16-bit elements, in whole rows.
func (p *Product) canRead(s linear.Slabs, outer int) bool {
	return p.Unit != Warpgroup || s.Inner != outer || s.Size == 2 && s.Width() >= 32 && (outer == 0 || s.Width() <= 2*p.Width)
}

// loadsOfProducts returns, in program order, the TileLoads and Gathers from which a factor of an MMA is computed.
func (p *Plan) loadsOfProducts() []*ir.Op {
	feeds := p.sourcesOfFactors()
	return slices.DeleteFunc(p.collect(ir.TileLoad, ir.Gather), func(op *ir.Op) bool { return !feeds[op] })
}

// sourcesOfFactors returns the Ops from which some factor is computed by Maps and views alone.
func (p *Plan) sourcesOfFactors() map[*ir.Op]bool {
	feeds := map[*ir.Op]bool{}
	var visit func(v *ir.Value)
	visit = func(v *ir.Value) {
		if op := v.Def; op != nil && !feeds[op] {
			feeds[op] = true
			if op.Code == ir.Map || isView(op) {
				for _, arg := range op.Args {
					visit(arg)
				}
			}
		}
	}
	for _, op := range p.collect(ir.MMA) {
		visit(op.Args[0])
		visit(op.Args[1])
	}
	return feeds
}
