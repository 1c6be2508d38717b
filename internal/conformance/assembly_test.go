package conformance

import (
	"math"
	"math/bits"

	"github.com/gotile/gotile/tile"
)

// addAssembly tries instructions of the sort that users put in //gotile:ptx, with operands of every size.
func addAssembly(s *suite) {
	addFormula[bitAssembly](s, "ptx/bits", edges, [2]row{{1, 0xff, 0xf0}, {1 << 31, 8, 0xf1, 0xff}})
	addFormula[packedAssembly](s, "ptx/packed", edges, [2]row{{0x0102, 0x03ff, 7}, {7 - 2 + 3, 0x7f7f, 0x0102 << 32, 1}})
	addFormula[floatAssembly](s, "ptx/floats", between(-300, 300), [2]row{{5, -3}, {2, 0x3f00c060, 0x3800, 0}})
}

//gotile:ptx "brev.b32 $0, $1;"
func reverse(x uint32) uint32 { return bits.Reverse32(x) }

//gotile:ptx "popc.b64 $0, $1;"
func population(x uint64) uint32 { return uint32(bits.OnesCount64(x)) }

//gotile:ptx "lop3.b32 $0, $1, $2, $3, 0xe8;"
func majority(a, b, c uint32) uint32 { return a&b | a&c | b&c }

//gotile:ptx "prmt.b32 $0, $1, $2, 0x7614;"
func mixBytes(a, b uint32) uint32 { return b&0xffff00ff | a&0xff00 }

type bitAssembly struct{}

func (bitAssembly) eval(in row) row {
	a, b, c := uint32(in[0]), uint32(in[1]), uint32(in[2])
	return row{int(reverse(a)), int(population(uint64(in[1]))), int(majority(a, b, c)), int(mixBytes(a, b))}
}

//gotile:ptx "dp4a.s32.s32 $0, $1, $2, $3;"
func dot4(a, b uint32, sum int32) int32 {
	for shift := 0; shift < 32; shift += 8 {
		sum += int32(int8(a>>shift)) * int32(int8(b>>shift))
	}
	return sum
}

//gotile:ptx "cvt.pack.sat.s8.s32.b32 $0, $1, $2, 0;"
func packBytes(high, low int32) uint32 {
	return uint32(uint8(min(max(high, -128), 127)))<<8 | uint32(uint8(min(max(low, -128), 127)))
}

//gotile:ptx "mov.b64 {$0, $1}, $2;"
func halvesOf(x uint64) (low, high uint32) { return uint32(x), uint32(x >> 32) }

//gotile:ptx "setp.lt.s16 $0|$1, $2, $3;"
func order(a, b int16) (less, notLess bool) { return a < b, a >= b }

type packedAssembly struct{}

func (packedAssembly) eval(in row) (out row) {
	low, high := halvesOf(uint64(in[0]))
	out = row{int(dot4(low, uint32(in[1]), int32(in[2]))), int(packBytes(int32(low), int32(in[1]))), int(low)<<32 | int(high)}
	if less, notLess := order(int16(in[0]), int16(in[1])); less && !notLess {
		out[3] = 1
	}
	return out
}

//gotile:ptx "cvt.rni.s32.f32 $0, $1;"
func nearest(x float32) int32 { return int32(math.RoundToEven(float64(x))) }

//gotile:ptx "cvt.rn.bf16x2.f32 $0, $1, $2;"
func packHalves(high, low float32) uint32 {
	return uint32(tile.Convert[bf16](high).Bits())<<16 | uint32(tile.Convert[bf16](low).Bits())
}

//gotile:ptx "add.sat.f16 $0, $1, $2;"
func saturatedSum(a, b f16) f16 { return tile.Convert[f16](min(max(a.Float32()+b.Float32(), 0), 1)) }

//gotile:ptx "cvt.sat.u8.s32 $0, $1;"
func saturatedByte(x int32) uint8 { return uint8(min(max(x, 0), 255)) }

type floatAssembly struct{}

func (floatAssembly) eval(in row) row {
	x, y := float32(in[0])/2, float32(in[1])
	return row{int(nearest(x)), int(packHalves(x-2, y-0.5)),
		int(saturatedSum(tile.Convert[f16](x+1), tile.Convert[f16](y)).Bits()), int(saturatedByte(int32(in[1])))}
}
