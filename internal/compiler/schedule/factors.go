package schedule

import (
	"slices"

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
	return alignUp(f.Slabs.Bytes(), tileAlign)
}

// factor plans the operand whose axis outer is that of the sums; its other axis is K.
func (p *Product) factor(v *ir.Value, outer int) Factor {
	f := Factor{Slabs: linear.Slabs{Shape: Shape(v), Size: v.Kind().Size(), Inner: 1 - outer}}
	if p.Unit != Scalar {
		f.Layout = fragments(Shape(v), f.Slabs.Size, outer, p.Sums)
	}
	root, view := trace(v)
	if slot := SlotOf(root); slot != nil {
		for _, inner := range []int{1 - outer, outer} {
			s := linear.Slabs{Shape: Shape(v), Size: f.Slabs.Size, Inner: inner}
			// Along M or N, wgmma reads only 16-bit elements, in whole rows.
			readable := p.Unit != Warpgroup || inner != outer ||
				s.Size == 2 && s.Width() >= 32 && (outer == 0 || s.Width() <= 2*p.Width)
			if readable && slices.Equal(view.Then(slot.Slabs.Offsets()), s.Offsets()) {
				f.Place, f.Slabs = InRing, s
				return f
			}
		}
	}
	if outer == 0 && p.Unit != Scalar && !root.Is(ir.TileLoad) {
		f.Place = InRegisters
	}
	return f
}
