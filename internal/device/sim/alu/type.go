package alu

import "strconv"

// Kind is a family of types.
type Kind uint8

const (
	Untyped Kind = iota
	Unsigned
	Signed
	Float
	Pred
)

// Type is a PTX type.
type Type struct {
	Name   string
	Kind   Kind
	Bits   int
	Format *Format // of a Float, or of each of its halves if Packed
	Packed bool
}

// Types holds every type by name.
var Types = func() map[string]Type {
	types := map[string]Type{"pred": {Name: "pred", Kind: Pred, Bits: 1}}
	for kind, letter := range []string{Untyped: "b", Unsigned: "u", Signed: "s"} {
		for _, bits := range []int{8, 16, 32, 64} {
			name := letter + strconv.Itoa(bits)
			types[name] = Type{Name: name, Kind: Kind(kind), Bits: bits}
		}
	}
	for name, f := range map[string]*Format{"f64": f64, "f32": f32, "tf32": tf32, "f16": f16, "bf16": bf16, "e4m3": e4m3, "e5m2": e5m2} {
		types[name] = Type{name, Float, f.bits, f, false}
		if f.bits <= 16 {
			types[name+"x2"] = Type{name + "x2", Float, 2 * f.bits, f, true}
		}
	}
	return types
}()

// The types that operands have whatever the instruction's own.
var (
	B16, B32, B64 = Types["b16"], Types["b32"], Types["b64"]
	U32, F32      = Types["u32"], Types["f32"]
)

// Width reads integers of one type out of registers.
type Width struct{ mask, sign uint64 }

// Width returns the reader for t.
func (t Type) Width() Width {
	return Width{^uint64(0) >> (64 - t.Bits), bit(t.Kind == Signed) << (t.Bits - 1)}
}

// Extend widens a to 64 bits, with its sign if it has one.
func (w Width) Extend(a uint64) uint64 { return w.rank(a) - w.sign }

// rank maps values to unsigned integers in the same order.
func (w Width) rank(a uint64) uint64 { return a&w.mask ^ w.sign }

func (t Type) doubled() Type { return Types[t.Name[:1]+strconv.Itoa(2*t.Bits)] }
