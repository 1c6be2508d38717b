// Package alu gives their meaning to the PTX instructions that only compute,
// as functions over the 32 lanes of a warp.
package alu

// Vec is a register of a warp. The bits above the register's width are unspecified.
type Vec [32]uint64

// Kernel computes every lane of d, which may be one of the operands.
type Kernel func(d, a, b, c, e *Vec)

// Op is a decoded instruction.
type Op struct {
	Result   Type
	Operands []Type
	Run      Kernel
}

// Decode takes the qualifiers of an instruction that computes one register
// from others. It reports false, and takes none, for any other instruction.
func Decode(o *Opcode) (Op, bool) {
	if o.Name == "cvt" {
		return convert(o), true
	}
	t, typed := o.PeekType()
	table := integerOps
	if t.Kind == Float {
		table = floatOps
	}
	decode := table[o.Name]
	if !typed || t.Kind == Pred || decode == nil {
		return Op{}, false
	}
	return decode(o, o.Type()), true
}

// lanewise is for the commonest instructions. The kernel calls each, and the
// compiler makes one loop of the two, where unary and the like pay a call a lane.
func lanewise(t Type, operands int, k Kernel) Op { return Op{t, []Type{t, t, t}[:operands], k} }

func each(d *Vec, f func(i int) uint64) {
	for i := range d {
		d[i] = f(i)
	}
}

func unary(t Type, f func(a uint64) uint64) Op {
	return Op{t, []Type{t}, func(d, a, _, _, _ *Vec) {
		for i := range d {
			d[i] = f(a[i])
		}
	}}
}

func binary(t Type, f func(a, b uint64) uint64) Op {
	return Op{t, []Type{t, t}, func(d, a, b, _, _ *Vec) {
		for i := range d {
			d[i] = f(a[i], b[i])
		}
	}}
}

func ternary(t Type, f func(a, b, c uint64) uint64) Op {
	return Op{t, []Type{t, t, t}, func(d, a, b, c, _ *Vec) {
		for i := range d {
			d[i] = f(a[i], b[i], c[i])
		}
	}}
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
