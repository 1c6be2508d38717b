package legalize

import (
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// nibbles returns the word of two floats that are 4-bit elements, or those less small integers. Otherwise it returns nil.
func (h halves) nibbles(v two) *ir.Value {
	if !v.are(ir.Sub) {
		if word, bias := h.biased(v); word != nil {
			return h.fma(word, h.constant(1), h.constant(-bias))
		}
		return h.smallFloats(v)
	}
	// A zero point joins the bias, once for all the elements that share it.
	word, bias := h.biased(v.operand(0))
	if zeros := v.operand(1); word != nil && h.staysExact(zeros[0], bias) && h.staysExact(zeros[1], bias) {
		return h.fma(word, h.constant(1), h.fma(h.narrowed(zeros), h.constant(-1), h.constant(-bias)))
	}
	return nil
}

// fraction is the number of a float's bits after the point.
func (h halves) fraction() int {
	if h.kind == ir.F16 {
		return 10
	}
	return 7
}

// biased returns two integers of 4 bits as floats that are too great by bias: from a power of two on, a float's bits count in ones.
func (h halves) biased(v two) (word *ir.Value, bias float64) {
	if v = (two{h.unrounded(v[0]), h.unrounded(v[1])}); !v.are(ir.Convert) || !v.operand(0)[0].Kind().IsInt() {
		return nil, 0
	}
	// with takes off an operation with one constant for both, and returns that constant.
	v = v.operand(0)
	with := func(code ir.Code, suits func(*ir.Value) bool) int64 {
		v = two{unextended(v[0]), unextended(v[1])}
		if !v.are(code) || v.operand(1)[0] != v.operand(1)[1] || !v.operand(1)[0].IsConst() || !suits(v.operand(1)[0]) {
			return 0
		}
		c := v.operand(1)[0].Int()
		v = v.operand(0)
		return c
	}
	small := func(c *ir.Value) bool { return c.Kind().IsSigned() && -16 <= c.Int() && c.Int() <= 16 }
	offset := with(ir.Sub, small)
	offset -= with(ir.Add, small)
	flip := with(ir.Xor, func(c *ir.Value) bool { return c.IsInt(8) })
	word, shift := h.spread(v, false)
	if word == nil {
		return nil, 0
	}
	power := math.Ldexp(1, h.fraction())
	return h.AndXor(h.Shr(word, shift), h.both(15), h.both(uint32(h.Float(h.kind, power).Bits)|uint32(flip))), power + float64(offset)
}

// unrounded takes off the conversion of a 16-bit float to float32.
func (h halves) unrounded(x *ir.Value) *ir.Value {
	if x.Is(ir.Convert) && x.Def.Args[0].Kind() == h.kind {
		return x.Def.Args[0]
	}
	return x
}

// staysExact reports whether the float x is an integer that a half holds, also when it is added to bias or taken from a nibble.
func (h halves) staysExact(x *ir.Value, bias float64) bool {
	most := math.Ldexp(2, h.fraction())
	if x = h.unrounded(x); x.IsConst() {
		return x.Float() == math.Trunc(x.Float()) && -most/2 <= x.Float() && x.Float()+bias <= most
	} else if !x.Is(ir.Convert) || !convertsInteger(x.Def) || !h.isSmall(x.Def) || x.Kind() != ir.F32 && x.Kind() != h.kind {
		return false
	}
	fact := h.known.Operand(x.Def, 0)
	return -most/2 <= float64(fact.Lo) && float64(fact.Hi)+bias <= most
}

// smallFloats converts two elements of E2M1x2s. With their fields moved to a half's, they are too small by its bias, subnormal or not.
func (h halves) smallFloats(v two) *ir.Value {
	if !v.are(ir.Convert) || v.operand(0)[0].Kind() != ir.E2M1x2 {
		return nil
	}
	word, shift := h.spread(v.operand(0), true)
	if word == nil {
		return nil
	} else if word = h.And(word, h.both(15<<shift)); h.kind == ir.F16 {
		return h.times(h.And(h.Or(h.Shl(word, 12-shift), h.Shl(word, 9-shift)), h.both(1<<15|7<<9)), h.constant(0x1p14))
	}
	return h.times(h.And(h.Mul(word, h.u32((1<<12|1<<6)>>shift)), h.both(1<<15|7<<6)), h.constant(0x1p126))
}

// powers converts the E8M0 that is byte i of a word to a BF16, together with its neighbour.
func (l legalizer) powers(word *ir.Value, i int) *ir.Value {
	h := halves{legalizer: l, kind: ir.BF16}
	both := h.Compute("max.bf16x2", ir.U32, h.Shl(h.PickBytes(word, h.u32(0), 0x4140+i/2*0x202), 7), h.constant(0x1p-127))
	return h.Halves(ir.BF16, h.fma(both, h.constant(0), both))[i%2] // 255 was an infinity
}

// A nibble is 4 bits of a byte, or of a word. at counts from the lowest.
type nibble struct {
	of *ir.Value
	at int
}

// nibbleOf returns the one that x is, or none. With onlyLow, the other bits of x need not be clear.
func nibbleOf(x *ir.Value, onlyLow bool) (n nibble) {
	if x = unextended(x); x.Is(ir.And) && x.Def.Args[1].IsInt(15) {
		x, onlyLow = unextended(x.Def.Args[0]), true
	}
	if x.Is(ir.Shr) && x.Def.Args[1].IsInt(4) {
		x, n.at = unextended(x.Def.Args[0]), 1
	}
	switch {
	case x.Kind() != ir.U8 && x.Kind() != ir.E2M1x2 || n.at == 0 && !onlyLow:
		return nibble{}
	case x.Is(ir.Unpack):
		return nibble{x.Def.Args[0], 2*x.Def.Attr.(int) + n.at}
	}
	return nibble{x, n.at}
}

// spread returns a word that has two nibbles so many bits into its halves, among other bits. It is nil
// unless they share a byte, or already lie half a word apart.
func (h halves) spread(v two, onlyLow bool) (word *ir.Value, shift int) {
	const twice = 1<<12 | 1
	switch x, y := nibbleOf(v[0], onlyLow), nibbleOf(v[1], onlyLow); {
	case x.of == nil || x.of != y.of:
	case y.at == x.at+4:
		return h.Shr(x.of, x.at/2*8), x.at % 2 * 4
	case y.at != x.at+1 || x.at%2 != 0:
	case x.of.Kind() == ir.U32: // a dot product picks the byte as it multiplies
		return h.Compute("dp2a."+[]string{"lo", "hi"}[x.at/4]+".u32.u32", ir.U32, h.u32(twice<<(x.at%4*8)), x.of, h.u32(0)), 0
	default:
		return h.Mul(h.bits(x.of), h.u32(twice)), 0
	}
	return nil, 0
}

// unextended takes off the conversions that keep an integer's value, and those between a pair and its byte.
func unextended(x *ir.Value) *ir.Value {
	for x.Is(ir.Convert) || x.Is(ir.Bitcast) {
		from, to := x.Def.Args[0].Kind(), x.Kind()
		if !(from.IsInt() && to.IsInt() && to.Holds(from) || from == ir.U8 && to == ir.E2M1x2 || from == ir.E2M1x2 && to == ir.U8) {
			break
		}
		x = x.Def.Args[0]
	}
	return x
}
