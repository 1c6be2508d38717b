// Package alu gives their meaning to the PTX instructions that only compute,
// as functions over the 32 lanes of a warp.
//
// Decode looks an instruction up in integerOps (integer.go, with bits.go) or
// floatOps (float.go); conversions are in convert.go. Floats of every Format are
// computed as float64, and rounded once. An Opcode hands out its qualifiers as they
// are understood, here and in package sim, and a Refusal ends decoding.
package alu

import "slices"

// Vec is a register of a warp. The bits above the register's width are unspecified.
type Vec [32]uint64

// Kernel computes every lane of d, which may be one of the operands.
type Kernel func(d, a, b, c, e *Vec)

// Op is a decoded instruction.
type Op struct {
	Result         Type
	Operands       []Type
	Run            Kernel
	EndsInConstant bool // the last operand cannot be a register
	FoldsThird     bool // from sm_100 on it may have a third operand, and is then applied twice
}

// Decode takes the qualifiers of an instruction that computes one register
// from others. It reports false, and takes none, for any other instruction.
func Decode(o *Opcode) (Op, bool) {
	switch o.Name {
	case "cvt":
		return convert(o), true
	case "slct":
		return selectBySign(o), true
	}
	onIntegers, onFloats := integerOps[o.Name], floatOps[o.Name]
	if onFloats != nil && o.Has("f32x2") {
		return singlePair(o), true
	}
	if o.PeekType().Kind == Pred || onIntegers == nil && onFloats == nil {
		return Op{}, false
	}
	t, decode := o.Type(), onIntegers
	if t.Kind == Float {
		decode = onFloats
	}
	t.Require(decode != nil)
	return decode(o, t), true
}

// lanewise makes an Op whose result and operands all have type t. The commonest
// instructions pass a Kernel that calls each, which Go inlines into one loop;
// unary, binary and ternary are shorter to use, and cost a call for each lane.
func lanewise(t Type, operands int, k Kernel) Op {
	return Op{Result: t, Operands: slices.Repeat([]Type{t}, operands), Run: k}
}

func each(d *Vec, f func(i int) uint64) {
	for i := range d {
		d[i] = f(i)
	}
}

func unary(t Type, f func(a uint64) uint64) Op {
	return lanewise(t, 1, func(d, a, _, _, _ *Vec) {
		for i := range d {
			d[i] = f(a[i])
		}
	})
}

func binary(t Type, f func(a, b uint64) uint64) Op {
	return lanewise(t, 2, func(d, a, b, _, _ *Vec) {
		for i := range d {
			d[i] = f(a[i], b[i])
		}
	})
}

func ternary(t Type, f func(a, b, c uint64) uint64) Op {
	return lanewise(t, 3, func(d, a, b, c, _ *Vec) {
		for i := range d {
			d[i] = f(a[i], b[i], c[i])
		}
	})
}

// Folded is op, of two operands, applied to its own result and a third.
func (op Op) Folded() Op {
	return lanewise(op.Result, 3, func(d, a, b, c, _ *Vec) {
		var inner Vec
		op.Run(&inner, a, b, b, b)
		op.Run(d, &inner, c, c, c)
	})
}

// from is op with other types of operands.
func (op Op) from(operands ...Type) Op {
	op.Operands = operands
	return op
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
