package legalize

import (
	"fmt"
	"math"

	"github.com/gotile/gotile/internal/ir"
)

// halves computes the two 16-bit floats of a word at once. A sum, difference or product of such floats that is
// rounded through float32 is the one that is rounded directly, since float32 has twice their bits and two more.
type halves struct {
	legalizer
	kind ir.Kind
	made map[two]*ir.Value
}

// two is the values for the low and the high half.
type two [2]*ir.Value

// are reports whether both are results of code, from operands of one kind.
func (v two) are(code ir.Code) bool {
	return v[0].Is(code) && v[1].Is(code) && v[0].Def.Args[0].Kind() == v[1].Def.Args[0].Kind()
}

func (v two) operand(i int) two { return two{v[0].Def.Args[i], v[1].Def.Args[i]} }

func isHalf(k ir.Kind) bool { return k == ir.F16 || k == ir.BF16 }

// byHalves replaces an Op that can be done for both floats of a word at once.
func (l legalizer) byHalves(op *ir.Op) *ir.Value {
	switch k := op.Args[0].Kind(); {
	case op.Code == ir.Pack && isHalf(k) && op.Args[1].Kind() == k:
		return halves{l, k, map[two]*ir.Value{}}.rounded(two(op.Args))
	case (op.Code == ir.Max || op.Code == ir.Min) && k == ir.F32:
		return l.extreme(op.Code, two(op.Args))
	}
	return nil
}

// extreme compares the same half of two words before it is widened. CSE then finds that the other half takes the same instruction.
func (l legalizer) extreme(code ir.Code, v two) *ir.Value {
	if !v.are(ir.Convert) {
		return nil
	} else if v = v.operand(0); !isHalf(v[0].Kind()) || !v.are(ir.Unpack) || v[0].Def.Attr != v[1].Def.Attr {
		return nil
	}
	words := v.operand(0)
	both := l.Compute(fmt.Sprintf("%v.NaN.%vx2", code, v[0].Kind()), ir.U32, words[:]...)
	return l.Convert(ir.F32, l.Value(ir.Unpack, v[0].Def.Attr, v[0].Type, both))
}

// rounded returns the word of two results of Convert, or nil if there is no short cut. What was computed before the region in hand stays there.
func (h halves) rounded(v two) *ir.Value {
	if !v.are(ir.Convert) || v[0].Def.Parent != h.Region || v[1].Def.Parent != h.Region {
		return nil
	}
	if word := h.nibbles(v); word != nil {
		return word
	} else if word := h.bytes(v.operand(0)); word != nil {
		return word
	} else if v = v.operand(0); v[0].Kind() != ir.F32 {
		return nil
	} else if word := h.nibbles(v); word != nil {
		return word
	} else if !v.are(ir.Add) && !v.are(ir.Sub) && !v.are(ir.Mul) {
		return nil
	}
	x, y := h.exact(v.operand(0)), h.exact(v.operand(1))
	switch {
	case x == nil || y == nil:
		return nil
	case v.are(ir.Add):
		return h.fma(y, h.constant(1), x)
	case v.are(ir.Sub):
		return h.fma(y, h.constant(-1), x)
	}
	return h.times(x, y)
}

// bytes converts two fp8s that are not neighbours to F16, or returns nil. They are put side by
// side first, since one word then serves this pair and that of the other bytes of their halves.
func (h halves) bytes(v two) *ir.Value {
	k := v[0].Kind()
	if h.kind != ir.F16 || k != ir.E4M3 && k != ir.E5M2 || !h.convertsBytes() || !v.are(ir.Unpack) {
		return nil
	}
	words, i, j := v.operand(0), v[0].Def.Attr.(int), v[1].Def.Attr.(int)
	if i%2 != j%2 {
		return nil
	}
	both := h.PickBytes(words[0], words[1], (i&^1|(4+j&^1)<<4)*0x101+0x1100)
	return h.twoHalves(k, h.unpack(ir.U16, both, i%2))
}

// exact returns the word of two float32s, or nil unless it is known to hold them.
func (h halves) exact(v two) *ir.Value {
	if h.made[v] != nil {
		return h.made[v]
	}
	var word *ir.Value
	switch {
	case v[0].IsConst() && v[0] == v[1] && h.Float(h.kind, v[0].Float()).Float() == v[0].Float():
		word = h.constant(v[0].Float())
	case v.are(ir.Convert) && v.operand(0)[0].Kind() == h.kind:
		if word = h.rounded(v.operand(0)); word == nil {
			word = h.packed(v.operand(0))
		}
	case v.are(ir.Convert) && v.operand(0)[0].Kind() == ir.E8M0 && h.kind == ir.BF16:
		word = h.narrowed(v)
	default:
		word = h.nibbles(v)
	}
	h.made[v] = word
	return word
}

func (h halves) packed(v two) *ir.Value { return h.Value(ir.Pack, nil, ir.Scalar(ir.U32), v[:]...) }

// narrowed rounds two float32s.
func (h halves) narrowed(v two) *ir.Value {
	return h.packed(two{h.Convert(h.kind, v[0]), h.Convert(h.kind, v[1])})
}

func (h halves) constant(x float64) *ir.Value { return h.both(uint32(h.Float(h.kind, x).Bits)) }
func (h halves) both(bits uint32) *ir.Value   { return h.u32(bits<<16 | bits) }

// fma is the one instruction that every target has for both kinds.
func (h halves) fma(x, y, z *ir.Value) *ir.Value {
	return h.Compute(fmt.Sprintf("fma.rn.%vx2", h.kind), ir.U32, x, y, z)
}

func (h halves) times(x, y *ir.Value) *ir.Value { return h.fma(x, y, h.constant(math.Copysign(0, -1))) }
