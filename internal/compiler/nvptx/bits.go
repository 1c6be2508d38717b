package nvptx

import (
	"fmt"

	"github.com/gotile/gotile/internal/ir"
)

// MulHigh returns the upper half of a product.
func (b Builder) MulHigh(x, y *ir.Value) *ir.Value {
	return b.Compute("mul.hi."+x.Kind().PTX(), x.Kind(), x, y)
}

// Join makes an unsigned integer of two halves.
func (b Builder) Join(low, high *ir.Value) *ir.Value {
	k := ir.Unsigned(2 * low.Kind().Size())
	return b.eval(ir.Pure, k, fmt.Sprint("mov.b", k.Width()), values{low, high})
}

// Halves cuts a U32 into two values of kind k.
func (b Builder) Halves(k ir.Kind, word *ir.Value) values {
	a := assemble(k, 2)
	a.add("mov.b32", a.outputs(), word)
	return b.finish(a, ir.Pure)
}

// PickBytes makes a U32 of the bytes of two others. Each hexadecimal digit of selector numbers one.
func (b Builder) PickBytes(x, y *ir.Value, selector int) *ir.Value {
	return b.eval(ir.Pure, ir.U32, "prmt.b32", x, y, selector)
}

// PickBytesBy is PickBytes with a selector that is known only at run time.
func (b Builder) PickBytesBy(x, y, selector *ir.Value) *ir.Value {
	return b.Compute("prmt.b32", ir.U32, x, y, selector)
}

// AndXor returns x&mask ^ flip. The assembler would keep two operations apart that each have a constant.
func (b Builder) AndXor(x, mask, flip *ir.Value) *ir.Value {
	return b.eval(ir.Pure, ir.U32, "lop3.b32", x, mask, flip, 0xf0&0xcc^0xaa)
}

// Funnel shifts a U32 left by fewer than 32 bits, and fills it from the top of another.
func (b Builder) Funnel(low, high, bits *ir.Value) *ir.Value {
	return b.Compute("shf.l.wrap.b32", ir.U32, low, high, bits)
}
