package bulk

import (
	"math"

	"github.com/gotile/gotile/internal/narrow"
)

// Kind says how a type's bits stand for a number.
type Kind uint8

const (
	Int8 Kind = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	F16
	BF16
	TF32
	E4M3
	E5M2
	kinds
)

var sizes = [kinds]uint8{1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 2, 2, 4, 1, 1}

func (k Kind) size() int { return int(sizes[k]) }

func (k Kind) IsSigned() bool  { return k <= Int64 }
func (k Kind) IsInteger() bool { return k <= Uint64 }
func (k Kind) IsNarrow() bool  { return k >= F16 }

func (k Kind) format() *narrow.Format { return narrow.Formats[k-F16] }

// ConvertBits is tile.Convert, on the low bits of words. It goes through int64, uint64 or float64, whichever is exact.
func ConvertBits(to, from Kind, bits uint64) uint64 {
	const infinity = 0x7f800000
	switch {
	case to == from:
		return bits
	case from == BF16 && to == Float32:
		return bits << 16
	case from == Float32 && to == BF16 && bits&^(1<<31) <= infinity:
		return (bits + 0x7fff + bits>>16&1) >> 16
	case from == Float32:
		return fromFloat(to, float64(math.Float32frombits(uint32(bits))))
	case from == Float64:
		return fromFloat(to, math.Float64frombits(bits))
	case from.IsNarrow():
		return fromFloat(to, float64(from.format().Float32(uint32(bits))))
	case from.IsSigned():
		spare := 64 - 8*from.size()
		return fromInteger(to, int64(bits)<<spare>>spare, (*narrow.Format).FromInt)
	}
	return fromInteger(to, bits, (*narrow.Format).FromUint)
}

func fromInteger[N int64 | uint64](to Kind, n N, round func(*narrow.Format, N) uint32) uint64 {
	switch {
	case to.IsInteger():
		return uint64(n)
	case to == Float32:
		return uint64(math.Float32bits(float32(n)))
	case to == Float64:
		return math.Float64bits(float64(n))
	}
	return uint64(round(to.format(), n))
}

func fromFloat(to Kind, x float64) uint64 {
	switch {
	case to == Float32:
		return uint64(math.Float32bits(float32(x)))
	case to == Float64:
		return math.Float64bits(x)
	case to.IsNarrow():
		return uint64(to.format().FromFloat(x))
	case to.IsSigned():
		return uint64(narrow.Signed(x, 8*to.size()))
	}
	return narrow.Unsigned(x, 8*to.size())
}

// native is the kinds that Go has arithmetic for.
type native interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}
