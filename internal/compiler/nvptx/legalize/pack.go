package legalize

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// packConverted converts and packs at once, or returns nil if there is no short cut.
func (l legalizer) packConverted(parts []*ir.Value) *ir.Value {
	k := parts[0].Kind()
	if !k.IsNarrow() || k.Size() == 1 && !l.convertsBytes() || slices.ContainsFunc(parts, func(v *ir.Value) bool {
		return v.Kind() != k || !v.Is(ir.Convert) || v.Def.Args[0].Kind() == k
	}) {
		return nil
	}
	source := func(i int) *ir.Value { return l.roundToOdd(parts[i].Def.Args[0]) }
	if k.Size() == 2 {
		low, high := source(0), source(1)
		return l.Compute(fmt.Sprintf("cvt.rn.%vx2.f32", k), ir.U32, high, low)
	}
	return l.pack([]*ir.Value{l.twoBytes(k, source(0), source(1)), l.twoBytes(k, source(2), source(3))})
}

// twoBytes converts two float32s to fp8.
func (l legalizer) twoBytes(k ir.Kind, low, high *ir.Value) *ir.Value {
	return l.Compute(fmt.Sprintf("cvt.rn.satfinite.%vx2.f32", k), ir.U16, high, low)
}

// unpackConverted returns part i of word as a float32, or nil if there is no short cut.
func (l legalizer) unpackConverted(k ir.Kind, word *ir.Value, i int) *ir.Value {
	switch {
	case k == ir.BF16 && i == 0:
		return l.Bitcast(ir.F32, l.Shl(word, 16))
	case k == ir.BF16:
		return l.Bitcast(ir.F32, l.And(word, l.u32(0xffff0000)))
	case k.Size() == 1 && l.convertsBytes():
		return l.toFloat32(l.unpackToHalf(k, word, i))
	}
	return nil
}

// unpackToHalf returns part i of a word of fp8s as an F16.
func (l legalizer) unpackToHalf(k ir.Kind, word *ir.Value, i int) *ir.Value {
	return l.unpack(ir.F16, l.twoHalves(k, l.unpack(ir.U16, word, i/2)), i%2)
}

// twoHalves converts two fp8s to F16.
func (l legalizer) twoHalves(k ir.Kind, pair *ir.Value) *ir.Value {
	return l.Compute(fmt.Sprintf("cvt.rn.f16x2.%vx2", k), ir.U32, pair)
}

func (l legalizer) pack(parts []*ir.Value) *ir.Value {
	if len(parts) == 2 {
		return l.Join(parts[0], parts[1])
	}
	pair := func(i int) *ir.Value {
		return l.PickBytes(l.bits(parts[i]), l.bits(parts[i+1]), 0x40)
	}
	return l.PickBytes(pair(0), pair(2), 0x5410)
}

func (l legalizer) unpack(k ir.Kind, word *ir.Value, i int) *ir.Value {
	if k == ir.U8 {
		return l.shorten(k, l.And(l.Shr(word, 8*i), l.u32(0xff)))
	}
	if k.Size() == 1 {
		return l.fromBits(k, l.Shr(word, 8*i))
	}
	return l.Halves(k, word)[i]
}
