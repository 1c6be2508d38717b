package tiling

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// factor says where an operand of a product is read from.
type factor struct {
	*ir.Value
	place place
	inner int // the axis that is contiguous in shared memory
}

type place uint8

const (
	inScratch place = iota // copied there from registers
	inChannel
	inRegisters
)

// factor plans the operand whose axis outer is that of the sums; its other axis is K.
func (p *product) factor(v *ir.Value, outer int) factor {
	slabs := func(inner int) linear.Slabs { return v.Type.InShared(inner).Slabs() }
	root, view := plan.Trace(v)
	if plan.IsShared(root) {
		for _, inner := range []int{1 - outer, outer} {
			if s := slabs(inner); p.canRead(s, outer) && s.IsViewOf(root.Type.Slabs(), view) {
				return factor{v, inChannel, inner}
			}
		}
	}
	switch {
	case outer == 0 && p.Unit != ir.Threadwise && (p.async == nil || p.async.Scales == ir.Invalid) && !root.Is(ir.TileLoad):
		return factor{v, inRegisters, 1}
	case plan.SourceAxis(v, plan.SourceDepth) == outer && p.canRead(slabs(outer), outer):
		return factor{v, inScratch, outer} // so that it is written as it was read
	}
	return factor{v, inScratch, 1 - outer}
}

// canRead reports whether a product can take a factor from shared memory.
// Along M or N, an asynchronous instruction reads whole runs of 16 bytes from the start of a row, if it reads any.
func (p *product) canRead(s linear.Slabs, outer int) bool {
	if p.async == nil || s.Inner != outer {
		return true
	}
	extent := p.Width
	if outer == 0 {
		extent = plan.InstructionRows(p.Unit, s.Shape[0])
	}
	return p.async.Transposes && extent*s.Size%16 == 0 && (extent == s.Shape[outer] || extent*s.Size%s.Width() == 0)
}

// stashed returns the factors that pass through scratch.
func (p *product) stashed() (tiles []*ir.Value) {
	for _, f := range p.factors {
		if f.place == inScratch {
			tiles = append(tiles, f.Value)
		}
	}
	return tiles
}

// operands builds the factors, where the product reads them.
func (p *product) operands(b *ir.Builder) (operands []*ir.Value) {
	var stash *ir.Op
	if tiles := p.stashed(); tiles != nil {
		stash = b.Op(ir.Stash, nil, tiles)
	}
	for _, f := range p.factors {
		v, shared := f.Value, f.Type.InShared(f.inner)
		switch f.place {
		case inScratch:
			v = b.AddResult(stash, shared)
		case inRegisters:
			if plan.IsShared(v) { // as it lies there, the product cannot read it
				v = b.Op(ir.Reshape, nil, []*ir.Value{v}, v.Type.Unplaced()).Result()
			}
		case inChannel:
			if v = plan.RootOf(v); v.Type != shared {
				v = b.Op(ir.SharedView, nil, []*ir.Value{v}, shared).Result()
			}
		}
		operands = append(operands, v)
	}
	return operands
}
