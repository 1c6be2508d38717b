package triton

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gotile/gotile/internal/device"
	"github.com/x448/float16"
)

// elementType has encodings of its own, so as to share none with sim.
type elementType struct {
	name, triton string
	bits         int
	encode       func(x float64) uint32
}

// magnitudes are those of fp4, in the order of their codes. Every float has them, and their sums are exact.
var magnitudes = []float64{0, 0.5, 1, 1.5, 2, 3, 4, 6}

// float encodes a number that is exact, and normal or zero.
func float(exponentBits, fractionBits int) func(float64) uint32 {
	return func(x float64) (bits uint32) {
		if fraction, exponent := math.Frexp(math.Abs(x)); x != 0 {
			bits = uint32(exponent-2+1<<(exponentBits-1))<<fractionBits | uint32(math.Ldexp(2*fraction-1, fractionBits))
		}
		if x < 0 {
			bits |= 1 << (exponentBits + fractionBits)
		}
		return bits
	}
}

func integer(x float64) uint32 { return uint32(int32(x)) }

var (
	f32   = &elementType{"f32", "fp32", 32, float(8, 23)}
	f16   = &elementType{"f16", "fp16", 16, float(5, 10)}
	bf16  = &elementType{"bf16", "bf16", 16, float(8, 7)}
	e4m3  = &elementType{"e4m3", "fp8e4nv", 8, float(4, 3)}
	e5m2  = &elementType{"e5m2", "fp8e5", 8, float(5, 2)}
	s8    = &elementType{"s8", "i8", 8, integer}
	s32   = &elementType{"s32", "i32", 32, integer}
	ue8m0 = &elementType{"ue8m0", "u8", 8, func(x float64) uint32 { return uint32(127 + math.Ilogb(x)) }}
	e2m1  = &elementType{"e2m1", "u8", 4, func(x float64) uint32 {
		return uint32(slices.Index(magnitudes, math.Abs(x))) | uint32(math.Float64bits(x)>>63<<3)
	}}
)

// matrix lies row by row.
type matrix struct {
	typ           *elementType
	rows, columns int
	values        []float64
	data          []byte
}

func newMatrix(typ *elementType, rows, columns int, value func(row, column int) float64) *matrix {
	m := &matrix{typ, rows, columns, make([]float64, rows*columns), device.Aligned(rows * columns * typ.bits / 8)}
	for i := range m.values {
		m.values[i] = value(i/columns, i%columns)
		code := typ.encode(m.values[i])
		for bit := range typ.bits {
			at := i*typ.bits + bit
			m.data[at/8] |= byte(code >> bit & 1 << (at % 8))
		}
	}
	return m
}

var random = rand.New(rand.NewPCG(1, 2))

func randomMatrix(typ *elementType, rows, columns int) *matrix {
	return newMatrix(typ, rows, columns, func(int, int) float64 {
		if typ == s8 || typ == s32 {
			return float64(random.IntN(256) - 128)
		}
		return magnitudes[random.IntN(8)] * float64(1-2*random.IntN(2))
	})
}

func randomScales(typ *elementType, rows, columns int) *matrix {
	return newMatrix(typ, rows, columns, func(int, int) float64 {
		if typ == ue8m0 {
			return math.Ldexp(1, random.IntN(5)-2)
		}
		return magnitudes[1+random.IntN(5)]
	})
}

func (m *matrix) at(row, column int) float64 { return m.values[row*m.columns+column] }

func (m *matrix) transposed() *matrix {
	return newMatrix(m.typ, m.columns, m.rows, func(row, column int) float64 { return m.at(column, row) })
}

// interleaved is the order of load_scales in triton_kernels.py.
func (m *matrix) interleaved() *matrix {
	return newMatrix(m.typ, m.rows/128, m.columns*128, func(row, i int) float64 { return m.at(128*row+i/4%4*32+i/16%32, i/512*4+i%4) })
}

// scaledBy has only values. Each scale stands for an equal part of its row.
func (m *matrix) scaledBy(scales *matrix) *matrix {
	scaled := &matrix{rows: m.rows, columns: m.columns}
	for i, x := range m.values {
		scaled.values = append(scaled.values, x*scales.values[i/(m.columns/scales.columns)])
	}
	return scaled
}

// times returns the values of m·bᵀ.
func (m *matrix) times(b *matrix) []float64 {
	sums := make([]float64, m.rows*b.rows)
	for i := range sums {
		for k := range m.columns {
			sums[i] += m.at(i/b.rows, k) * b.at(i%b.rows, k)
		}
	}
	return sums
}

// stored decodes an element of a result.
func (m *matrix) stored(i int) float64 {
	if m.typ == f16 {
		return float64(float16.Frombits(binary.LittleEndian.Uint16(m.data[2*i:])).Float32())
	}
	bits := binary.LittleEndian.Uint32(m.data[4*i:])
	if m.typ == s32 {
		return float64(int32(bits))
	}
	return float64(math.Float32frombits(bits))
}
