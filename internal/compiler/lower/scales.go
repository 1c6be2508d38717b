package lower

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// scaleWord packs the scales that a thread gives one mma.sync for a factor: those of the k-th
// element along K and on, in the row of A (outer is 0) or the column of B that a sum lies in.
func (l *lowerer) scaleWord(p product, outer, k int, sum uint32) *ir.Value {
	scales := p.scales[outer]
	shape, span := scales.Type.Shape(), scales.Kind().Block()/p.A.Elements()
	blocks := shape.Axis(1 - outer)
	first := p.shape.Coordinate(outer).Then(shape.Axis(outer)).Apply(sum) | blocks.Apply(uint32(k/span))
	bytes := l.fragment(scales).along(blocks[:linear.Log2(p.Depth/span)], first)
	if scales.Kind() == ir.E4M3 { // the instruction wants their signs clear
		return l.masked(l.pack(bytes)[0], 0x7f7f7f7f)
	}
	word := l.u32(0)
	for i, x := range bytes {
		word = l.Or(word, l.Shl(l.Convert(ir.U32, l.Bitcast(ir.U8, x)), 8*i))
	}
	return word
}
