package narrow

import "math"

// Nibble is a format of 4 bits, given by the value of each code. Two share a byte, the first in its low half.
type Nibble [16]float32

var minusZero = math.Float32frombits(1 << 31)

var (
	E2M1  = &Nibble{0, 0.5, 1, 1.5, 2, 3, 4, 6, minusZero, -0.5, -1, -1.5, -2, -3, -4, -6}
	Int4  = &Nibble{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}
	Uint4 = &Nibble{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
)

// Pairs has the formats by the names of package tile's types.
var Pairs = map[string]*Nibble{"E2M1x2": E2M1, "Int4x2": Int4, "Uint4x2": Uint4}

// Values returns the two elements of a byte.
func (f *Nibble) Values(b uint8) (low, high float32) { return f[b&15], f[b>>4] }

// Nearest returns the code of the value nearest to x, or of two the even one. NaN gives 0.
func (f *Nibble) Nearest(x float32) (code uint8) {
	if f == E2M1 && x == x && math.Signbit(float64(x)) {
		return f.Nearest(-x) | 8
	}
	distance := func(code uint8) float64 { return math.Abs(float64(f[code]) - float64(min(max(x, -16), 16))) }
	for next := range uint8(len(f)) {
		if d, least := distance(next), distance(code); d < least || d == least && next%2 < code%2 {
			code = next
		}
	}
	return code
}

// E8M0 returns 2^(b-127), or NaN for 255.
func E8M0(b uint8) float32 {
	if b == 255 {
		return float32(math.NaN())
	}
	return math.Float32frombits(max(uint32(b)<<23, 1<<22))
}

// IsCode reports whether package tile's type of that name is a byte that has no arithmetic: a pair, or E8M0.
func IsCode(name string) bool { return Pairs[name] != nil || name == "E8M0" }
