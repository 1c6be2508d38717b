package sim

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
	"github.com/gotile/gotile/internal/ptx"
)

// moveMatrix decodes ldmatrix and stmatrix. Lane 8m+r gives the address of row r of
// matrix m. Register m of lane 4r+c holds elements 2c and 2c+1 of row r, or of column r if transposed.
func (d *decoder) moveMatrix() {
	d.Need("m8n8")
	d.Need("b16")
	stores, transposed, n := d.Name == "stmatrix", d.Has("trans"), int(d.Need("x1", "x2", "x4")[1]-'0')
	d.NeedsHopper(stores)
	args, decode, kind := d.args(2), d.dest, race.Read
	if stores {
		args, decode, kind = []ptx.Operand{args[1], args[0]}, d.source, race.Write
	}
	registers, rows := each(args[0], n, decode, alu.B32, exact), d.address(args[1], d.space())
	d.aligned(func(w *warp) {
		var places [warpSize]place
		for lane := range 8 * n {
			if places[lane] = w.find(rows, lane, 16); places[lane].owner != w.cta {
				w.fail(1<<lane, Illegal, "a matrix must be in the CTA's shared memory")
			}
		}
		for m, register := range registers {
			var matrix [8][16]byte
			if stores {
				for lane, bits := range w.at(register) {
					binary.LittleEndian.PutUint32(matrix[lane/4][lane%4*4:], uint32(bits))
				}
				transposeIf(transposed, &matrix)
			}
			for r := range matrix {
				a, at := w.access(kind, 0xf<<(4*r)), places[8*m+r]
				if w.touch(&a, at, matrix[r][:]); stores {
					copy(at.data, matrix[r][:])
				} else {
					copy(matrix[r][:], at.data)
				}
			}
			if !stores {
				transposeIf(transposed, &matrix)
				for lane, out := 0, w.at(register); lane < warpSize; lane++ {
					out[lane] = uint64(binary.LittleEndian.Uint32(matrix[lane/4][lane%4*4:]))
				}
			}
		}
	})
}

func transposeIf(so bool, m *[8][16]byte) {
	for r := 0; so && r < 8; r++ {
		for c := range r {
			x, y := (*[2]byte)(m[r][2*c:]), (*[2]byte)(m[c][2*r:])
			*x, *y = *y, *x
		}
	}
}

// product is the operands of one warp's matrix product, each a row of at most 32 bytes along K.
type product struct {
	a [16][32]float64
	b [256][32]float64
}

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
				if values[bits] = float64(int64(t.Width().Extend(bits))); t.Kind == alu.Float {
					values[bits] = t.Format.Value(bits)
				}
			}
			return values
		})
	}
}

func (d *decoder) element() element {
	t := d.Type()
	if t.Name == "tf32" {
		return element{Type: t}
	}
	alu.Require(elementValues[t.Name] != nil, "it cannot multiply .%s", t.Name)
	d.NeedsHopper(t.Kind == alu.Float && t.Bits == 8)
	return element{t, elementValues[t.Name]()}
}

// unpack puts the elements of the given 32-bit word of a row in their place.
func (e *element) unpack(row *[32]float64, word int, bits uint64) {
	switch e.Bits {
	case 32:
		row[word] = e.Format.Value(bits)
	case 16:
		row[2*word], row[2*word+1] = e.values[uint16(bits)], e.values[uint16(bits>>16)]
	default:
		for i := range 4 {
			row[4*word+i] = e.values[uint8(bits>>(8*i))]
		}
	}
}

// loadA reads a fragment of 16 rows: register j of lane 4r+c is word c+4(j/2) of row r+8(j%2).
func (p *product) loadA(w *warp, e *element, registers []*value) {
	for j, register := range registers {
		for lane, bits := range w.at(register) {
			e.unpack(&p.a[lane/4+j%2*8], lane%4+j/2*4, bits)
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
func (p *product) multiply(w *warp, acc *accumulator, n, k int, scale float64, keep uint32) {
	for block := range n / 8 {
		var sums [4][warpSize]float64
		for lane := range warpSize {
			r, c := lane/4, 8*block+lane%4*2
			top, bottom, left, right := p.a[r][:k], p.a[r+8][:k], p.b[c][:k], p.b[c+1][:k]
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

func (acc *accumulator) add(w *warp, block int, sums *[4][warpSize]float64, keep uint32) {
	var results [4]alu.Vec // since the registers read and written may overlap in any way
	count := acc.Bits / 8
	for i := range count {
		out := &results[i]
		for lane, old := range w.at(acc.from[count*block+i]) {
			old &= -uint64(keep >> lane & 1)
			switch {
			case acc.Bits == 16:
				f := acc.Format
				out[lane] = f.Nearest(f.Value(old)+sums[2*i][lane]) | f.Nearest(f.Value(old>>16)+sums[2*i+1][lane])<<16
			case acc.Kind == alu.Float:
				out[lane] = uint64(math.Float32bits(float32(float64(math.Float32frombits(uint32(old))) + sums[i][lane])))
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

// productTypes takes the shape and the types of an mma or wgmma.
func (d *decoder) productTypes(m int) (acc *accumulator, a, b element, n, k int) {
	shape := d.TakeFunc(func(q string) bool { return strings.HasPrefix(q, fmt.Sprintf("m%dn", m)) })
	_, err := fmt.Sscanf(shape, "m%dn%dk%d", &m, &n, &k)
	alu.Require(err == nil, "it needs a shape of %d rows", m)
	acc = &accumulator{Type: namedType(d.Need("f32", "f16", "s32"))}
	a, b = d.element(), d.element()
	acc.saturates = acc.Kind == alu.Signed && d.Has("satfinite")
	floats := acc.Kind == alu.Float
	alike := a.Bits == b.Bits && (a.Kind == alu.Float) == floats && (b.Kind == alu.Float) == floats && (a.Type == b.Type || a.Bits == 8)
	alu.Require(alike && (acc.Bits == 32 || a.Name == "f16" || a.Bits == 8), "it has no such types")
	return acc, a, b, n, k
}

func (d *decoder) mma() {
	acc, a, b, n, k := d.productTypes(16)
	d.Need("row")
	d.Need("col")
	d.Need(acc.Name)
	words := k * a.Bits / 128 // in a lane's fragment of B
	alu.Require(n == 8 && (k*a.Bits == 128 || k*a.Bits == 256), "it has no such shape")
	args, count, register := d.args(4), acc.Bits/8, acc.Type
	if acc.Bits == 16 {
		register = alu.B32
	}
	as, bs := each(args[1], 2*words, d.source, alu.B32, exact), each(args[2], words, d.source, alu.B32, exact)
	acc.from, acc.to = each(args[3], count, d.source, register, exact), each(args[0], count, d.dest, register, exact)
	d.aligned(func(w *warp) {
		p := w.cta.launch.operandRoom()
		p.loadA(w, &a, as)
		for j, register := range bs { // register j of lane 4r+c is word c+4j of column r
			for lane, bits := range w.at(register) {
				b.unpack(&p.b[lane/4], lane%4+4*j, bits)
			}
		}
		p.multiply(w, acc, n, k, 1, allLanes)
	})
}

func (l *launch) operandRoom() *product {
	if l.product == nil {
		l.product = new(product)
	}
	return l.product
}
