package sim

import (
	"math"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// value is a register or a constant.
type value struct {
	constant *alu.Vec
	slot     int32 // in warp.registers, or in warp.predicates
	operand  int32 // 1 + its index in warp.operands, if some wgmma uses it
	typ      alu.Type
	name     string
	special  bool            // it is one of PTX's special registers
	initial  specialRegister // fills a read-only register as a warp starts
	mentions []mention
	room     [3]mention // which most registers make do with
}

// mention is an instruction's use of a register.
type mention struct {
	pc    int32
	write bool
}

// predicate is a predicate operand. Slot 0 is always false, and slot 1 takes what is thrown away.
type predicate struct {
	slot   int32
	invert uint32
}

var never, always, discarded = predicate{}, predicate{invert: allLanes}, predicate{slot: 1}

func (d *decoder) newRegister(name string, t alu.Type) *value {
	v := &value{name: name, typ: t}
	v.mentions = v.room[:0]
	if t.Kind == alu.Pred {
		v.slot = int32(d.predicates)
		d.predicates++
	} else {
		d.registers = append(d.registers, v)
	}
	return v
}

func (d *decoder) constant(bits uint64) *value {
	v := d.literals[bits]
	if v == nil {
		v = &value{constant: new(alu.Vec)}
		for lane := range v.constant {
			v.constant[lane] = bits
		}
		d.literals[bits] = v
	}
	return v
}

// literal returns the bits of a constant, as an operand of type t.
func literal(o ptx.Operand, t alu.Type) uint64 {
	isFloat := func(bits int) bool {
		return t.Bits == bits && (t.Kind == alu.Untyped || t.Kind == alu.Float && !t.Packed)
	}
	switch o := o.(type) {
	case ptx.Int:
		if t.Kind != alu.Float {
			return uint64(o)
		}
	case ptx.F32:
		if isFloat(32) {
			return uint64(o)
		} else if t.Name == "f64" {
			return math.Float64bits(alu.F32.Format.Value(uint64(o)))
		}
	case ptx.F64:
		if isFloat(64) {
			return uint64(o)
		} else if t == alu.F32 {
			return t.Format.Nearest(math.Float64frombits(uint64(o)))
		}
	}
	panic(alu.Refusal(o.String() + " is no operand of type ." + t.Name))
}

// fit says how a register's width must suit the type of an operand.
type fit bool

const exact, orWider fit = false, true

// mention looks a name up, checks its type, and notes that the instruction at hand uses it.
func (d *decoder) mention(name ptx.Name, t alu.Type, f fit, write bool) *value {
	v := d.lookUp(name)
	have := v.typ
	sized := have.Bits == t.Bits || f == orWider && have.Bits > t.Bits && have.Kind != alu.Float
	alike := have.Kind == alu.Untyped || t.Kind == alu.Untyped || have.Format == t.Format
	if have.Bits != 0 && !(sized && alike) {
		alu.Refuse("%s has type .%s, where .%s is needed", name, have.Name, t.Name)
	}
	if write && (v.constant != nil || v.initial != nil) {
		alu.Refuse("%s cannot be written", name)
	}
	if v.special {
		d.readSpecial(v)
	}
	if v.constant == nil && have.Kind != alu.Pred {
		v.mentions = append(v.mentions, mention{d.pc, write})
	}
	return v
}

func (d *decoder) source(o ptx.Operand, t alu.Type, f fit) *value {
	if name, ok := o.(ptx.Name); ok {
		return d.mention(name, t, f, false)
	}
	return d.constant(literal(o, t))
}

func (d *decoder) dest(o ptx.Operand, t alu.Type, f fit) *value {
	name, ok := o.(ptx.Name)
	if !ok {
		alu.Refuse("%v is no register", o)
	}
	if name == "_" {
		return sink
	}
	return d.mention(name, t, f, true)
}

// sink takes results that are thrown away.
var sink = &value{slot: 0}

// each decodes the n elements of a vector. A single one needs no braces.
func each(o ptx.Operand, n int, decode func(ptx.Operand, alu.Type, fit) *value, t alu.Type, f fit) []*value {
	elements, ok := o.(ptx.Vector)
	if !ok {
		elements = ptx.Vector{o}
	}
	alu.Require(len(elements) == n, "it needs a vector of %d, not of %d", n, len(elements))
	values := make([]*value, n)
	for i, element := range elements {
		values[i] = decode(element, t, f)
	}
	return values
}

var predType = alu.Types["pred"]

// condition decodes a predicate that is read.
func (d *decoder) condition(o ptx.Operand) predicate {
	switch o := o.(type) {
	case ptx.Not:
		return predicate{d.destPredicate(ptx.Name(o)).slot, allLanes}
	case ptx.Int:
		if o == 0 {
			return never
		}
		return always
	}
	return d.destPredicate(o)
}

func (d *decoder) destPredicate(o ptx.Operand) predicate {
	v := d.dest(o, predType, exact)
	if v == sink {
		return discarded
	}
	return predicate{slot: v.slot}
}

// pair splits "a|b", where "|b" is optional.
func pair(o ptx.Operand) (a, b ptx.Operand) {
	if p, ok := o.(ptx.Pair); ok {
		return p[0], p[1]
	}
	return o, ptx.Name("_")
}

// integer decodes a constant within limits.
func integer(o ptx.Operand, least, most int) int {
	n, ok := o.(ptx.Int)
	alu.Require(ok && least <= int(n) && int(n) <= most, "%v must be a constant from %d to %d", o, least, most)
	return int(n)
}
