package ir

import "math/bits"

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
	// The codes are bytes that are moved, multiplied by an MMA with scales, and converted to F32 alone.
	E2M1x2 // two floats of 4 bits; Convert gives the low one
	E8M0   // a power of two, or NaN
	Ptr    // an address; above thread level only
	Handle // of a Channel or a Buffer
	Stage  // of a channel, from its Consume to its Release
)

var kinds = [...]struct {
	name string
	bits int
}{
	Invalid: {"invalid", 0}, Bool: {"bool", 8},
	I8: {"i8", 8}, I16: {"i16", 16}, I32: {"i32", 32}, I64: {"i64", 64},
	U8: {"u8", 8}, U16: {"u16", 16}, U32: {"u32", 32}, U64: {"u64", 64},
	F32: {"f32", 32}, F64: {"f64", 64},
	F16: {"f16", 16}, BF16: {"bf16", 16}, TF32: {"tf32", 32}, E4M3: {"e4m3", 8}, E5M2: {"e5m2", 8},
	E2M1x2: {"e2m1x2", 8}, E8M0: {"e8m0", 8},
	Ptr: {"ptr", 64}, Handle: {"handle", 0}, Stage: {"stage", 32},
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
func (k Kind) Size() int { return k.Width() / 8 }

// Width is in bits.
func (k Kind) Width() int { return kinds[k].bits }

func (k Kind) IsInt() bool    { return I8 <= k && k <= U64 }
func (k Kind) IsSigned() bool { return I8 <= k && k <= I64 }
func (k Kind) IsFloat() bool  { return k == F32 || k == F64 }
func (k Kind) IsNarrow() bool { return F16 <= k && k <= E5M2 }
func (k Kind) IsCode() bool   { return k == E2M1x2 || k == E8M0 }

// Elements is how many elements of a product one k holds.
func (k Kind) Elements() int {
	if k == E2M1x2 {
		return 2
	}
	return 1
}

// Block is how many elements along K share a scale of kind k.
func (k Kind) Block() int {
	if k == E8M0 {
		return 32
	}
	return 16
}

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
