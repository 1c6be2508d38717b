package sim

import (
	"math"
	"slices"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// This file holds block scales: each run of 16 or 32 elements along K is multiplied by a byte of its own.

// e2m1 is fp4, two to a byte with the first in the low bits.
var e2m1 = element{
	alu.Type{Name: "e2m1", Kind: alu.Float, Bits: 4},
	[]float64{0, 0.5, 1, 1.5, 2, 3, 4, 6, math.Copysign(0, -1), -0.5, -1, -1.5, -2, -3, -4, -6},
}

// paddedE2M1 is fp4 in the middle of a byte, as mma takes it where K is 32. PTX gives other bytes no meaning.
func paddedE2M1() element {
	e := element{alu.Type{Name: "e2m1", Kind: alu.Float, Bits: 8}, slices.Repeat([]float64{math.NaN()}, 256)}
	for bits, x := range e2m1.values {
		e.values[bits<<2] = x
	}
	return e
}

// scaleType gives the value of a scale.
type scaleType func(uint8) float64

func ue8m0(bits uint8) float64 {
	if bits == 0xff {
		return math.NaN()
	}
	return math.Ldexp(1, int(bits)-127)
}

var e4m3 = alu.Types["e4m3"].Format

// ue4m3 is e4m3 whose sign must be clear.
func ue4m3(bits uint8) float64 {
	if bits >= 0x80 {
		return math.NaN()
	}
	return e4m3.Value(uint64(bits))
}

// apply multiplies each of count blocks of a row by the next byte of scales.
func (t scaleType) apply(row []float64, count int, scales uint32) {
	for block := range slices.Chunk(row, len(row)/count) {
		scale := t(uint8(scales))
		for i := range block {
			block[i] *= scale
		}
		scales >>= 8
	}
}

// scaledKind takes the kind of a product with block scales, and how many scales a row has.
func (d *decoder) scaledKind() (kind string, k, count int) {
	kind, k = d.Need("kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4")[len("kind::"):], 64
	if kind == "mxf8f6f4" {
		k = 32
	}
	count, named := alu.TakeFrom(d.Opcode, map[string]int{"scale_vec::1X": 1, "scale_vec::2X": 2, "scale_vec::4X": 4})
	if d.Name == "tcgen05" && !named {
		if count, named = alu.TakeFrom(d.Opcode, map[string]int{"block16": k / 16, "block32": k / 32}); named {
			d.requireVersion(8, 8)
		}
	}
	if kind == "mxf4nvf4" {
		d.requireVersion(8, 7)
	} else if !named {
		count = k / 32
	}
	alu.Require(count == k/32 || kind == "mxf4nvf4" && count == 4, "it needs a size of block that suits .kind::%s", kind)
	return kind, k, count
}

// scaledProduct decodes an mma with block scales.
func (d *decoder) scaledProduct() {
	d.requireTarget("sm_120a")
	d.requireVersion(8, 7)
	_, k, count := d.scaledKind()
	n, depth := d.productShape(16)
	alu.Require(n == 8 && depth == k, "it has no such shape")
	acc := &accumulator{Type: namedType(d.Need("f32"))}
	var factors [2]element
	for i := range factors {
		if k == 64 {
			factors[i] = elementNamed(d.Need("e2m1"))
		} else if name := d.Need("e4m3", "e5m2", "e2m1"); name == "e2m1" {
			factors[i] = paddedE2M1()
		} else {
			factors[i] = elementNamed(name)
		}
	}
	scale, name := scaleType(ue8m0), "ue8m0"
	if count == 4 {
		scale, name = ue4m3, "ue4m3"
	}
	d.Need(name)
	args := d.args(8)
	ofA, ofB := d.scaleSelector(args[4], args[5], count, 2), d.scaleSelector(args[6], args[7], count, 1)
	d.warpProduct(args, acc, factors[0], factors[1], k, func(w *warp, p *product) {
		for r := range 8 {
			scale.apply(p.a.row(r), count, ofA(w, 4*r))
			scale.apply(p.a.row(r+8), count, ofA(w, 4*r+1))
			scale.apply(p.b.row(r), count, ofB(w, 4*r))
		}
	})
}

// scaleSelector decodes a register of scales and its {byte, thread}, which chooses some of each four lanes.
// The result reads the scales that a lane would give if both were 0.
func (d *decoder) scaleSelector(data, selector ptx.Operand, count, lanes int) func(w *warp, lane int) uint32 {
	ids, _ := selector.(ptx.Vector)
	alu.Require(len(ids) == 2, "%v is no {byte, thread}", selector)
	scales, byteID, threadID := d.source(data, alu.B32, exact), integer(ids[0], 0, 3), integer(ids[1], 0, 4/lanes-1)
	alu.Require(byteID%count == 0, "%d scales cannot start at byte %d", count, byteID)
	return func(w *warp, lane int) uint32 { return uint32(w.at(scales)[lane+lanes*threadID]) >> (8 * byteID) }
}
