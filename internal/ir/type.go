package ir

import (
	"fmt"
	"math/bits"
)

// Kind is the type of a scalar, or of a tile's elements.
type Kind uint8

const (
	Invalid Kind = iota
	Bool         // one byte in memory
	I8
	I16
	I32
	I64
	U8
	U16
	U32
	U64
	F32
	F64
	// The narrow floats have no arithmetic. They are converted, moved and multiplied by MMA.
	F16
	BF16
	TF32
	E4M3
	E5M2
	Ptr // an address; block level only
)

var kinds = [...]struct {
	name string
	size int
}{
	Invalid: {"invalid", 0}, Bool: {"bool", 1},
	I8: {"i8", 1}, I16: {"i16", 2}, I32: {"i32", 4}, I64: {"i64", 8},
	U8: {"u8", 1}, U16: {"u16", 2}, U32: {"u32", 4}, U64: {"u64", 8},
	F32: {"f32", 4}, F64: {"f64", 8},
	F16: {"f16", 2}, BF16: {"bf16", 2}, TF32: {"tf32", 4}, E4M3: {"e4m3", 1}, E5M2: {"e5m2", 1},
	Ptr: {"ptr", 8},
}

func (k Kind) String() string { return kinds[k].name }

// PTX returns the name of the PTX type, without its dot.
func (k Kind) PTX() string {
	switch {
	case k == Bool:
		return "pred"
	case k.IsSigned():
		return "s" + k.String()[1:]
	}
	return k.String()
}

// Size is in bytes.
func (k Kind) Size() int { return kinds[k].size }

// Width is in bits.
func (k Kind) Width() int { return 8 * k.Size() }

func (k Kind) IsInt() bool    { return I8 <= k && k <= U64 }
func (k Kind) IsSigned() bool { return I8 <= k && k <= I64 }
func (k Kind) IsFloat() bool  { return k == F32 || k == F64 }
func (k Kind) IsNarrow() bool { return F16 <= k && k <= E5M2 }

// Unsigned returns the unsigned integer of the given size in bytes.
func Unsigned(size int) Kind { return U8 + Kind(bits.TrailingZeros(uint(size))) }

// Signed returns the signed integer of the given size in bytes.
func Signed(size int) Kind { return I8 + Kind(bits.TrailingZeros(uint(size))) }

// Limits returns the least and the greatest value of an integer kind.
func (k Kind) Limits() (least int64, greatest uint64) {
	if k.IsSigned() {
		return -1 << (k.Width() - 1), 1<<(k.Width()-1) - 1
	}
	return 0, 1<<k.Width() - 1
}

// Holds reports whether every integer of kind other is one of kind k.
func (k Kind) Holds(other Kind) bool {
	return k == other || k.Size() > other.Size() && (k.IsSigned() || !other.IsSigned())
}

// Type is a scalar or a tile. Types compare with ==.
type Type struct {
	Kind Kind
	Tile bool
	rank uint8
	log2 [8]uint8
}

// Scalar returns the type of one k.
func Scalar(k Kind) Type { return Type{Kind: k} }

// TileOf returns the type of a tile. Each extent is a power of two.
func TileOf(k Kind, shape ...int) Type {
	t := Type{Kind: k, Tile: true, rank: uint8(len(shape))}
	for axis, extent := range shape {
		t.log2[axis] = uint8(bits.TrailingZeros(uint(extent)))
	}
	return t
}

// With returns the type that has t's shape and elements of kind k.
func (t Type) With(k Kind) Type {
	t.Kind = k
	return t
}

func (t Type) Rank() int        { return int(t.rank) }
func (t Type) Dim(axis int) int { return 1 << t.log2[axis] }

func (t Type) Shape() []int {
	shape := make([]int, t.rank)
	for axis := range shape {
		shape[axis] = t.Dim(axis)
	}
	return shape
}

// Len is the number of elements.
func (t Type) Len() int {
	n := 1
	for axis := range t.Rank() {
		n *= t.Dim(axis)
	}
	return n
}

// Bytes is the size of all elements.
func (t Type) Bytes() int { return t.Len() * t.Kind.Size() }

func (t Type) String() string {
	if t.Tile {
		return fmt.Sprintf("%v%v", t.Kind, t.Shape())
	}
	return t.Kind.String()
}
