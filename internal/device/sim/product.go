package sim

import (
	"math"
	"sync"

	"github.com/gotile/gotile/internal/device/sim/alu"
)

// This file holds the arithmetic that the matrix instructions share.

// product is room for the operands of a matrix product.
type product struct{ a, b factor }

// factor is rows of k elements, one after another.
type factor struct {
	values []float64
	k      int
}

func (f factor) count() int                 { return len(f.values) / f.k }
func (f factor) row(i int) []float64        { return f.values[i*f.k:][:f.k] }
func (f factor) first(rows int) factor      { return f.part(0, rows) }
func (f factor) part(from, rows int) factor { return factor{f.values[from*f.k:][:rows*f.k], f.k} }

// element is the type of a matrix's elements.
type element struct {
	alu.Type
	values []float64 // of every pattern, unless it has 32 bits
}

var elementValues = map[string]func() []float64{}

func init() {
	for _, name := range []string{"f16", "bf16", "e4m3", "e5m2", "s8", "u8"} {
		t := alu.Types[name]
		elementValues[name] = sync.OnceValue(func() []float64 {
			values := make([]float64, 1<<t.Bits)
			for bits := range uint64(len(values)) {
				if t.Kind == alu.Float {
					values[bits] = t.Format.Value(bits)
				} else {
					values[bits] = float64(int64(t.Width().Extend(bits)))
				}
			}
			return values
		})
	}
}

func (d *decoder) element() element {
	t := d.Type()
	alu.Require(t == alu.TF32 || elementValues[t.Name] != nil, "it cannot multiply .%s", t.Name)
	d.NeedsSM(89, t.Kind == alu.Float && t.Bits == 8)
	return elementNamed(t.Name)
}

func elementNamed(name string) element {
	switch name {
	case "tf32":
		return element{Type: alu.TF32}
	case "e2m1":
		return e2m1
	}
	return element{Type: alu.Types[name], values: elementValues[name]()}
}

// unpack puts the elements of the given 32-bit word of a row in their place.
func (e *element) unpack(row []float64, word int, bits uint64) {
	switch e.Bits {
	case 32:
		row[word] = e.Format.Value(bits)
	case 16:
		row[2*word], row[2*word+1] = e.values[uint16(bits)], e.values[uint16(bits>>16)]
	case 8:
		for i := range 4 {
			row[4*word+i] = e.values[uint8(bits>>(8*i))]
		}
	default:
		for i := range 8 {
			row[8*word+i] = e.values[bits>>(4*i)&15]
		}
	}
}

// loadA reads a fragment of 16 rows: register j of lane 4r+c is word c+4(j/2) of row r+8(j%2).
func (p *product) loadA(w *warp, e *element, registers []*value) {
	for j, register := range registers {
		for lane, bits := range w.at(register) {
			e.unpack(p.a.row(lane/4+j%2*8), lane%4+j/2*4, bits)
		}
	}
}

// accumulator is the result of a product, and how it is summed.
type accumulator struct {
	alu.Type
	saturates bool
	from, to  []*value
}

// multiply adds scale·A·Bᵀ to the lanes that keep their sums, and sets the others to it.
// Element i of lane 4r+c is at row r+8(i/2%2) and column 8(i/4)+2c+i%2.
// The sum over K is exact, or nearly; the hardware's is somewhat worse than float32.
func (p *product) multiply(w *warp, acc *accumulator, n int, scale float64, keep uint32) {
	a, b, k := p.a.values, p.b.values, p.a.k
	for block := range n / 8 {
		var sums [4][warpSize]float64
		for lane := range warpSize {
			r, c := lane/4, 8*block+lane%4*2
			top, bottom, left, right := a[r*k:][:k], a[(r+8)*k:][:k], b[c*k:][:k], b[(c+1)*k:][:k]
			var s0, s1, s2, s3 float64
			for i, x := range top {
				y := bottom[i]
				s0, s1, s2, s3 = s0+x*left[i], s1+x*right[i], s2+y*left[i], s3+y*right[i]
			}
			sums[0][lane], sums[1][lane], sums[2][lane], sums[3][lane] = scale*s0, scale*s1, scale*s2, scale*s3
		}
		acc.add(w, block, &sums, keep)
	}
}

// add adds the sums for one block of 8 columns to its registers.
func (acc *accumulator) add(w *warp, block int, sums *[4][warpSize]float64, keep uint32) {
	var results [4]alu.Vec // since the registers read and written may overlap in any way
	count, isSingle := acc.Bits/8, acc.Format == alu.F32.Format
	for i := range count {
		out := &results[i]
		for lane, old := range w.at(acc.from[count*block+i]) {
			old &= -uint64(keep >> uint(lane) & 1)
			switch {
			case isSingle:
				out[lane] = uint64(math.Float32bits(float32(float64(math.Float32frombits(uint32(old))) + sums[i][lane])))
			case acc.Bits == 16:
				f := acc.Format
				out[lane] = f.Nearest(f.Value(old)+sums[2*i][lane]) | f.Nearest(f.Value(old>>16)+sums[2*i+1][lane])<<16
			case acc.saturates:
				out[lane] = alu.Clamp32(int64(int32(old)) + int64(sums[i][lane]))
			default:
				out[lane] = old + uint64(int64(sums[i][lane]))
			}
		}
	}
	for i := range count {
		*w.at(acc.to[count*block+i]) = results[i]
	}
}

// operandRoom returns room for two factors of up to 256 rows, which is as many as any instruction has.
func (l *launch) operandRoom(k int) *product {
	p := &l.product
	if len(p.a.values) < 256*k {
		p.a.values, p.b.values = make([]float64, 256*k), make([]float64, 256*k)
	}
	p.a.k, p.b.k = k, k
	return p
}
