// Package narrow converts between Go's numbers and the bits of the floats that
// are narrower than float32. Each conversion rounds once, to nearest even.
package narrow

import (
	"math"
	"math/bits"
)

// Format is a binary floating-point format.
type Format struct {
	Name     string
	Size     int    // in bytes
	fraction int    // bits after the point
	bias     int    // of the exponent
	padding  int    // unused low bits: written as zero, ignored when read
	largest  uint32 // the largest finite value, without padding
	infinite bool   // the pattern after largest is infinity, not NaN
	saturate bool   // overflow gives largest
}

var (
	F16  = &Format{Name: "F16", Size: 2, fraction: 10, bias: 15, largest: 0x7bff, infinite: true}
	BF16 = &Format{Name: "BF16", Size: 2, fraction: 7, bias: 127, largest: 0x7f7f, infinite: true}
	TF32 = &Format{Name: "TF32", Size: 4, fraction: 10, bias: 127, padding: 13, largest: 0x3fbff, infinite: true}
	E4M3 = &Format{Name: "E4M3", Size: 1, fraction: 3, bias: 7, largest: 0x7e, saturate: true}
	E5M2 = &Format{Name: "E5M2", Size: 1, fraction: 2, bias: 15, largest: 0x7b, infinite: true, saturate: true}
)

// Formats lists them all.
var Formats = [...]*Format{F16, BF16, TF32, E4M3, E5M2}

// Named returns the format of the given name, or nil.
func Named(name string) *Format {
	for _, f := range Formats {
		if f.Name == name {
			return f
		}
	}
	return nil
}

func (f *Format) signBit() uint32 { return 1 << (8*f.Size - 1) }

// Float32 returns the value of b, which float32 holds exactly.
func (f *Format) Float32(b uint32) float32 {
	if f.bias == 127 { // the top of a float32
		return math.Float32frombits(b >> f.padding << (23 - f.fraction))
	}
	magnitude := b & (f.signBit() - 1)
	var x float32
	switch {
	case magnitude == f.largest+1 && f.infinite:
		x = float32(math.Inf(1))
	case magnitude > f.largest:
		x = float32(math.NaN())
	case magnitude>>f.fraction == 0:
		x = float32(magnitude) / float32(uint32(1)<<(f.bias-1+f.fraction))
	default:
		x = math.Float32frombits(magnitude<<(23-f.fraction) + uint32(127-f.bias)<<23)
	}
	if b&f.signBit() != 0 {
		return -x
	}
	return x
}

// FromFloat returns the bits nearest to x. A float32 widens to x exactly.
func (f *Format) FromFloat(x float64) uint32 {
	if x != x {
		return (f.signBit() - 1) >> f.padding << f.padding
	}
	// Zeros and float64's subnormals get a leading 1 here, and still round to zero.
	b := math.Float64bits(x)
	return f.round(math.Signbit(x), b<<11|1<<63, int(b>>52&0x7ff)-1023)
}

// FromInt returns the bits nearest to n.
func (f *Format) FromInt(n int64) uint32 {
	if n < 0 {
		return f.FromUint(-uint64(n)) | f.signBit()
	}
	return f.FromUint(uint64(n))
}

// FromUint returns the bits nearest to n.
func (f *Format) FromUint(n uint64) uint32 {
	if n == 0 {
		return 0
	}
	zeros := bits.LeadingZeros64(n)
	return f.round(false, n<<zeros, 63-zeros)
}

// round encodes ±significand·2^(exponent-63), where the significand's top bit is set.
func (f *Format) round(negative bool, significand uint64, exponent int) uint32 {
	dropped := 63 - f.fraction
	below := exponent + f.bias - 1 // the exponent field, less the one that the leading bit adds
	if below < 0 {
		dropped, below = dropped-below, 0
	}
	var magnitude uint64
	if dropped <= 64 {
		const half = 1 << 63
		magnitude = uint64(below)<<f.fraction + significand>>dropped
		if rest := significand << (64 - dropped); rest > half || rest == half && magnitude&1 == 1 {
			magnitude++
		}
	}
	limit := uint64(f.largest)
	if !f.saturate {
		limit++
	}
	b := uint32(min(magnitude, limit)) << f.padding
	if negative {
		b |= f.signBit()
	}
	return b
}

// Signed truncates x to an integer of the given width in bits, saturating. NaN gives 0.
func Signed(x float64, width int) int64 {
	switch bound := float64(uint64(1) << (width - 1)); {
	case x != x:
		return 0
	case x >= bound:
		return 1<<(width-1) - 1
	case x <= -bound:
		return -1 << (width - 1)
	}
	return int64(x)
}

// Unsigned is like Signed, for unsigned integers.
func Unsigned(x float64, width int) uint64 {
	switch {
	case x != x || x <= 0:
		return 0
	case x >= 2*float64(uint64(1)<<(width-1)):
		return math.MaxUint64 >> (64 - width)
	}
	return uint64(x)
}
