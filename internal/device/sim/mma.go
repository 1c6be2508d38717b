package sim

import (
	"math"
	"strconv"
	"strings"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/ptx"
)

// productShape takes a qualifier such as m16n8k16, which must have m rows.
func (d *decoder) productShape(m int) (n, k int) {
	prefix := "m" + strconv.Itoa(m) + "n"
	shape := d.TakeFunc(func(q string) bool { return strings.HasPrefix(q, prefix) })
	columns, depth, _ := strings.Cut(strings.TrimPrefix(shape, prefix), "k")
	n, _ = strconv.Atoi(columns)
	k, _ = strconv.Atoi(depth)
	if n == 0 || k == 0 {
		alu.Refuse("it needs a shape of %d rows", m)
	}
	return n, k
}

// productTypes takes the shape and the types of an mma or wgmma.
func (d *decoder) productTypes(m int) (acc *accumulator, a, b element, n, k int) {
	n, k = d.productShape(m)
	acc = &accumulator{Type: namedType(d.Need("f32", "f16", "s32"))}
	a, b = d.element(), d.element()
	acc.saturates = acc.Kind == alu.Signed && d.Has("satfinite")
	floats := acc.Kind == alu.Float
	alike := a.Bits == b.Bits && (a.Kind == alu.Float) == floats && (b.Kind == alu.Float) == floats && (a.Type == b.Type || a.Bits == 8)
	alu.Require(alike && (acc.Bits == 32 || a.Name == "f16" || a.Bits == 8), "it has no such types")
	return acc, a, b, n, k
}

func (d *decoder) mma() {
	if d.PeekType() == alu.F64 {
		d.doubleProduct()
		return
	}
	if d.Has("block_scale") {
		d.scaledProduct()
		return
	}
	acc, a, b, n, k := d.productTypes(16)
	if a.Kind == alu.Float && a.Bits == 8 {
		d.requireVersion(8, 4)
		if k == 16 || acc.Bits == 16 {
			d.requireVersion(8, 7)
		}
	}
	alu.Require(n == 8 && (k*a.Bits == 128 || k*a.Bits == 256), "it has no such shape")
	d.warpProduct(d.args(4), acc, a, b, k, nil)
}

// warpProduct decodes the fragments of an mma of 16 by 8. If there are scales, scale applies them.
func (d *decoder) warpProduct(args []ptx.Operand, acc *accumulator, a, b element, k int, scale func(*warp, *product)) {
	d.Need("row")
	d.Need("col")
	d.Need(acc.Name)
	words := k * a.Bits / 128 // in a lane's fragment of B
	count, register := acc.Bits/8, acc.Type
	if acc.Bits == 16 {
		register = alu.B32
	}
	as, bs := each(args[1], 2*words, d.source, alu.B32, exact), each(args[2], words, d.source, alu.B32, exact)
	acc.from, acc.to = each(args[3], count, d.source, register, exact), each(args[0], count, d.dest, register, exact)
	d.aligned(func(w *warp) {
		p := w.cta.launch.operandRoom(k)
		p.loadA(w, &a, as)
		for j, register := range bs { // register j of lane 4r+c is word c+4j of column r
			for lane, bits := range w.at(register) {
				b.unpack(p.b.row(lane/4), lane%4+4*j, bits)
			}
		}
		if scale != nil {
			scale(w, p)
		}
		p.multiply(w, acc, 8, 1, allLanes)
	})
}

// doubleProduct decodes the mma of f64. Its fragments lie as those of tf32 do,
// and each sum is a chain of fused multiply-adds, in order of K.
func (d *decoder) doubleProduct() {
	d.NeedsHopper(true)
	n, k := d.productShape(16)
	alu.Require(n == 8 && (k == 4 || k == 8 || k == 16), "it has no such shape")
	for _, qualifier := range []string{"row", "col", "f64", "f64", "f64", "f64"} {
		d.Need(qualifier)
	}
	args := d.args(4)
	as, bs := each(args[1], k/2, d.source, alu.F64, exact), each(args[2], k/4, d.source, alu.F64, exact)
	from, to := each(args[3], 4, d.source, alu.F64, exact), each(args[0], 4, d.dest, alu.F64, exact)
	d.aligned(func(w *warp) {
		element := func(v *value, lane int) float64 { return math.Float64frombits(w.at(v)[lane]) }
		var results [4]alu.Vec
		for i := range results {
			for lane := range warpSize {
				r, column, sum := lane/4, lane%4*2+i%2, element(from[i], lane)
				for j := range k {
					sum = math.FMA(element(as[j/4*2+i/2], 4*r+j%4), element(bs[j/4], 4*column+j%4), sum)
				}
				results[i][lane] = math.Float64bits(sum)
			}
		}
		for i, dst := range to {
			*w.at(dst) = results[i]
		}
	})
}
