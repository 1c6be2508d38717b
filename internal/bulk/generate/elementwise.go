package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// An operation leaves its result in x.
type operation struct {
	name string
	do   func(x, y VecVirtual)
}

// Of equal operands, or with a NaN, VMAXPS and VMINPS give the second. Taking both orders gives Go's meaning.
var operations = []operation{
	{"add", func(x, y VecVirtual) { VADDPS(y, x, x) }},
	{"sub", func(x, y VecVirtual) { VSUBPS(y, x, x) }},
	{"mul", func(x, y VecVirtual) { VMULPS(y, x, x) }},
	{"div", func(x, y VecVirtual) { VDIVPS(y, x, x) }},
	{"max", func(x, y VecVirtual) {
		nan, other := isNaN(x, y), YMM()
		VMAXPS(x, y, other)
		VMAXPS(y, x, x)
		VANDPS(other, x, x)
		VORPS(nan, x, x)
	}},
	{"min", func(x, y VecVirtual) {
		other := YMM()
		VMINPS(x, y, other)
		VMINPS(y, x, x)
		VORPS(other, x, x)
	}},
}

func isNaN(x, y VecVirtual) VecVirtual {
	const unordered = 3
	mask := YMM()
	VCMPPS(U8(unordered), x, y, mask)
	return mask
}

// eachRow runs body with the start of a row of each matrix.
func eachRow(matrices []string, body func(starts []Register)) {
	var starts []Register
	for _, m := range matrices {
		starts = append(starts, field(m, "data"))
	}
	loop("row", param("rows"), 1, func() {
		body(starts)
		for i, m := range matrices {
			ADDQ(field(m, "down"), starts[i])
		}
	})
}

func apply(op operation) {
	routine(op.name+"AVX2", "func(out, x, y matrix, rows, columns int)", func() {
		eachRow([]string{"out", "x", "y"}, func(starts []Register) {
			// An operand that repeats is read from a vector of copies, with a step of 0.
			cursor := func(name string, start Register) (at, step Register) {
				copies, v := AllocLocal(32), YMM()
				at, step = GP64(), field(name, "across")
				VBROADCASTSS(Mem{Base: start}, v)
				VMOVUPS(v, copies)
				LEAQ(copies, at)
				SHLQ(U8(3), step)
				CMOVQNE(start, at)
				return at, step
			}
			out := copyOf(starts[0])
			xAt, xStep := cursor("x", starts[1])
			yAt, yStep := cursor("y", starts[2])
			loop("vector", param("columns"), 8, func() {
				x, y := YMM(), YMM()
				VMOVUPS(Mem{Base: xAt}, x)
				VMOVUPS(Mem{Base: yAt}, y)
				op.do(x, y)
				VMOVUPS(x, Mem{Base: out})
				ADDQ(xStep, xAt)
				ADDQ(yStep, yAt)
				ADDQ(U8(32), out)
			})
		})
	})
}

// A format is how memory holds the float32s of a vector.
type format struct {
	name string
	size uint8
	load func(Mem, VecVirtual)
	// storer sets up constants, and returns the code of a store. Of a NaN it makes what plain Go does.
	storer func() func(VecVirtual, Mem)
}

var f32 = format{name: "Float32", size: 4, load: func(m Mem, v VecVirtual) { VMOVUPS(m, v) }}

var f16 = format{"F16", 2, func(m Mem, v VecVirtual) { VCVTPH2PS(m, v) }, func() func(VecVirtual, Mem) {
	const nearestEven = 0
	nan := repeated(0x7fffffff)
	return func(v VecVirtual, m Mem) {
		VBLENDVPS(isNaN(v, v), nan, v, v)
		VCVTPS2PH(U8(nearestEven), v, m)
	}
}}

var bf16 = format{"BF16", 2, func(m Mem, v VecVirtual) {
	VPMOVZXWD(m, v)
	VPSLLD(U8(16), v, v)
}, func() func(VecVirtual, Mem) {
	one, underHalf := repeated(1), repeated(0x7fff)
	return func(v VecVirtual, m Mem) {
		nan, odd := isNaN(v, v), YMM()
		VPSRLD(U8(16), v, odd)
		VPAND(one, odd, odd)
		VPADDD(underHalf, v, v)
		VPADDD(odd, v, v)
		VPSRLD(U8(16), v, v)
		VBLENDVPS(nan, underHalf, v, v)
		VMOVDQU(halves(v), m)
	}
}}

var u8 = format{"Uint8", 1, func(m Mem, v VecVirtual) {
	VPMOVZXBD(m, v)
	VCVTDQ2PS(v, v)
}, func() func(VecVirtual, Mem) {
	least, most := repeated(0), repeated(math.Float32bits(255))
	return func(v VecVirtual, m Mem) {
		VMAXPS(least, v, v) // which is 0 for a NaN
		VMINPS(most, v, v)
		VCVTTPS2DQ(v, v)
		packed := halves(v)
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, m)
	}
}}

// halves returns the words of v in 16 bits each.
func halves(v VecVirtual) VecVirtual {
	high := XMM()
	VEXTRACTI128(U8(1), v, high)
	VPACKUSDW(high, v.AsX(), high)
	return high
}

func widen(f format) {
	convert("widen"+f.name, f32, f, func() func(VecVirtual, Mem) { return func(v VecVirtual, m Mem) { VMOVUPS(v, m) } })
}

func narrow(f format) { convert("narrow"+f.name, f, f32, f.storer) }

func convert(name string, to, from format, storer func() func(VecVirtual, Mem)) {
	routine(name+"AVX2", "func(to, from matrix, rows, columns int)", func() {
		store := storer()
		eachRow([]string{"to", "from"}, func(starts []Register) {
			out, in := copyOf(starts[0]), copyOf(starts[1])
			loop("vector", param("columns"), 8, func() {
				v := YMM()
				from.load(Mem{Base: in}, v)
				store(v, Mem{Base: out})
				ADDQ(U8(8*from.size), in)
				ADDQ(U8(8*to.size), out)
			})
		})
	})
}

// transpose takes eight columns at a time, and goes down them by fours. Each half of a vector holds a square of 4×4.
func transpose() {
	routine("transposeAVX2", "func(to, from matrix, rows, columns int)", func() {
		to, from, down, across := field("to", "data"), field("from", "data"), field("to", "down"), field("from", "across")
		loop("columns", param("columns"), 8, func() {
			in, out := rowsFrom(copyOf(from), across, 8), copyOf(to)
			loop("rows", param("rows"), 4, func() {
				var v [4]VecVirtual
				for i := range v {
					v[i] = YMM()
					VMOVUPS(in.row(i), v[i].AsX())
					VINSERTF128(U8(1), in.row(4+i), v[i], v[i])
				}
				for _, interleave := range []func(...Op){VUNPCKLPS, VUNPCKHPS} {
					left, right := YMM(), YMM()
					interleave(v[1], v[0], left)
					interleave(v[3], v[2], right)
					for _, pairs := range []U8{0x44, 0xee} {
						row := YMM()
						VSHUFPS(pairs, right, left, row)
						VMOVUPS(row, Mem{Base: out})
						ADDQ(down, out)
					}
				}
				in.advance(U8(16))
			})
			LEAQ(Mem{Base: from, Index: across, Scale: 8}, from)
			ADDQ(U8(32), to)
		})
	})
}

// prefetch asks for lines in the second cache, which can await more at once than the first.
func prefetch() {
	routine("prefetchAVX2", "func(start uintptr, lines int)", func() {
		at := param("start")
		loop("line", param("lines"), 1, func() {
			PREFETCHT1(Mem{Base: at})
			ADDQ(U8(64), at)
		})
	})
}
