package sim

import (
	"math"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/tmem"
	"github.com/gotile/gotile/internal/ptx"
)

// productKind is a .kind of tcgen05.mma. The types are indexed by their codes in the instruction descriptor.
type productKind struct {
	k       int
	factors [8]string
	sums    [4]string
}

var productKinds = map[string]productKind{
	"tf32":     {8, [8]string{2: "tf32"}, [4]string{1: "f32"}},
	"f16":      {16, [8]string{"f16", "bf16"}, [4]string{"f16", "f32"}},
	"i8":       {32, [8]string{"u8", "s8"}, [4]string{2: "s32"}},
	"f8f6f4":   {32, [8]string{"e4m3", "e5m2"}, [4]string{"f16", "f32"}},
	"mxf8f6f4": {k: 32, factors: [8]string{"e4m3", "e5m2", 5: "e2m1"}},
	"mxf4":     {k: 64, factors: [8]string{1: "e2m1"}},
	"mxf4nvf4": {k: 64, factors: [8]string{1: "e2m1"}},
}

// tensorProduct is a decoded tcgen05.mma. Its shape and types are in a register, the instruction descriptor.
type tensorProduct struct {
	kind       string
	sums       cellAddress
	factors    [2]*value   // the descriptors of A and B
	aCells     cellAddress // A, if it is in tensor memory instead
	descriptor *value
	keep       predicate
	scales     [2]cellAddress
	scaleCount int // in a row; 0 without block scales
}

func (d *decoder) tensorProduct() {
	d.takeCTAGroup()
	p, args := new(tensorProduct), d.instr.source.Args
	if d.Has("block_scale") {
		p.kind, _, p.scaleCount = d.scaledKind()
		d.args(7)
		p.scales = [2]cellAddress{d.cellAddress(args[4]), d.cellAddress(args[5])}
	} else {
		p.kind = d.Need("kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8")[len("kind::"):]
		alu.Require(len(args) == 5, "sim knows it only with 5 operands: without disable-output-lane and scale-input-d")
	}
	if _, ok := args[1].(ptx.Address); ok {
		p.aCells = d.cellAddress(args[1])
	} else {
		p.factors[0] = d.source(args[1], alu.B64, exact)
	}
	p.sums, p.factors[1] = d.cellAddress(args[0]), d.source(args[2], alu.B64, exact)
	p.descriptor, p.keep = d.source(args[3], alu.B32, exact), d.condition(args[len(args)-1])
	d.byLane(p.run)
}

// productForm is what an instruction descriptor says.
type productForm struct {
	m, n, k    int
	factors    [2]matrix
	sum        alu.Type
	sign       float64
	saturates  bool
	scale      scaleType
	scaleBytes [2]int // where in its cell a row's first scale is
}

// form decodes the instruction descriptor. The assembler cannot check it, so all that PTX rules out is found here.
func (p *tensorProduct) form(w *warp, lane, ctas int) *productForm {
	bits, kind := int(uint32(w.at(p.descriptor)[lane])), productKinds[p.kind]
	field := func(from, width int) int { return bits >> from & (1<<width - 1) }
	require := func(ok bool, what string) {
		if !ok {
			w.fail(1<<lane, Illegal, "the instruction descriptor %#x has %s", bits, what)
		}
	}
	f := &productForm{m: field(24, 5) << 4, n: field(17, 6) << 3, k: kind.k, sign: 1, saturates: field(3, 1) == 1}
	sum, reserved := kind.sums[field(4, 2)], 3|1<<6|1<<23|7<<29
	if p.scaleCount > 0 {
		sum, reserved = "f32", 3|1<<6|7<<24|1<<31
		f.scale, f.scaleBytes = [...]scaleType{ue4m3, ue8m0}[field(23, 1)], [2]int{field(29, 2), field(4, 2)}
		require(field(23, 1) == 1 || p.scaleCount == 4, "scales of ue4m3, which need blocks of 16")
		require((f.scaleBytes[0]|f.scaleBytes[1])%p.scaleCount == 0, "scales that start at a misaligned byte")
		require(f.m == ctas*tmem.Lanes, "block scales, which sim knows only for 128 rows in each CTA")
	}
	require(field(2, 1) == 0, "a sparse factor, which sim does not know")
	require(bits&reserved == 0 && (!f.saturates || sum == "s32"), "a reserved bit set")
	for i := range f.factors {
		name := kind.factors[field(7+3*i, 3)]
		require(name != "", "a type of factor that sim does not know for this kind")
		m := matrix{elementNamed(name), p.factors[i], field(15+i, 1) == 1}
		require(!m.transposed || m.descriptor != nil && (m.Bits == 8 || m.Bits == 16), "a transposed factor, which sim knows only for 8 and 16 bits in shared memory")
		require(m.descriptor != nil || m.Bits*f.k == 256 && (ctas == 1 || f.m == 256), "a shape or type for which sim does not know A's layout in tensor memory")
		f.factors[i], f.sign = m, f.sign*float64(1-2*field(13+i, 1))
	}
	a, b := f.factors[0], f.factors[1]
	f.sum = alu.Types[sum]
	require(sum != "" && (a.Bits != 16 || a.Type == b.Type && (sum == "f32" || a.Name == "f16")), "types that do not go together")
	require(sum != "s32" || field(13, 2) == 0, "a negated factor of integers")
	step := 8 * ctas
	if b.transposed && b.Bits == 8 || sum == "s32" && (ctas == 2 || f.n > 32) {
		step *= 2
	}
	require((f.m == 64*ctas || f.m == 128*ctas) && 0 < f.n && f.n <= 256 && f.n%step == 0, "no shape that the instruction can have")
	return f
}

// run carries the product out. In a pair, each CTA has half the rows of each factor, and the sums for its rows of A.
func (p *tensorProduct) run(w *warp, lane int) {
	group := w.ctaGroup(lane)
	f := p.form(w, lane, len(group))
	strips, align := tmem.Strips(f.m, f.n, len(group)), tmem.Lanes
	if f.m == 64 {
		align = 16
	}
	at, mode, keep := p.sums.at(w, lane, align), tmem.Write, w.holds(p.keep)>>lane&1 == 1
	if keep {
		mode |= tmem.Read
	}
	a := w.tensorOrder().Issue(tmem.Product, 1<<lane, w.pc)
	a.Sums = tmem.Sums{Kind: p.kind, At: at, M: f.m, N: f.n}
	room, reading := w.cta.launch.operandRoom(f.k), w.readsShared(a)
	load := func(t *cta, i int, rows factor) {
		f.factors[i].load(w, t, &reading, f.factors[i].describeForTcgen05(w, lane), rows, 0, true)
	}
	for _, t := range group {
		memory, left, right := t.tensorMemory(), room.a.first(f.m/len(group)), room.b.first(f.n)
		for i, holder := range group {
			load(holder, 1, right.part(i*f.n/len(group), f.n/len(group)))
		}
		if p.factors[0] != nil {
			load(t, 0, left)
		} else {
			p.loadCells(w, a, memory, &f.factors[0].element, left, strips)
		}
		if p.scaleCount > 0 {
			p.applyScales(w, a, memory, f, 0, left)
			p.applyScales(w, a, memory, f, 1, right)
		}
		for _, s := range strips {
			corner := tmem.Address{Lane: at.Lane + s.Lane, Column: at.Column}
			w.checkCells(a, memory.Touch(a, mode, corner, s.Rows, s.Columns))
			f.multiply(memory, corner, left.part(s.Row, s.Rows), right.part(s.Column, s.Columns), keep)
		}
	}
}

// loadCells reads A from tensor memory. Each row has 8 columns, in the lane of its sums.
func (p *tensorProduct) loadCells(w *warp, a *tmem.Access, memory *tmem.Memory, e *element, rows factor, strips []tmem.Strip) {
	at := p.aCells.at(w, first(a.Event.Lanes), 1)
	if at.Lane != a.Sums.At.Lane {
		w.fail(a.Event.Lanes, Misaligned, "A starts at lane %d of tensor memory, and its sums at lane %d", at.Lane, a.Sums.At.Lane)
	}
	for _, s := range strips {
		corner := tmem.Address{Lane: at.Lane + s.Lane, Column: at.Column}
		w.checkCells(a, memory.Touch(a, tmem.Read, corner, s.Rows, 8))
		for i := range 8 * s.Rows {
			e.unpack(rows.row(s.Row+i/8), i%8, uint64(*memory.Cell(corner, i/8, i%8)))
		}
	}
}

// applyScales scales factor i. The scales of row r are at lane r%32 and column r/32, and again in each quarter of the lanes.
func (p *tensorProduct) applyScales(w *warp, a *tmem.Access, memory *tmem.Memory, f *productForm, i int, rows factor) {
	at, count := p.scales[i].at(w, first(a.Event.Lanes), tmem.Lanes), rows.count()
	w.checkCells(a, memory.Touch(a, tmem.Read, at, tmem.Lanes, (count+31)/32))
	for r := range count {
		in := func(quarter int) uint32 {
			return *memory.Cell(at, 32*quarter+r%32, r/32) >> (8 * f.scaleBytes[i]) & (1<<(8*p.scaleCount) - 1)
		}
		if in(1) != in(0) || in(2) != in(0) || in(3) != in(0) {
			w.fail(a.Event.Lanes, Illegal, "the scales of row %d of %c are not the same in each quarter of the lanes", r, 'A'+i)
		}
		f.scale.apply(rows.row(r), p.scaleCount, in(0))
	}
}

// multiply adds A·Bᵀ to the cells from a corner on, or sets them to it. As in product.multiply, each sum is rounded once.
func (f *productForm) multiply(memory *tmem.Memory, corner tmem.Address, a, b factor, keep bool) {
	for column := range b.count() {
		y := b.row(column)
		for row := 0; row < a.count(); row += 4 {
			x0, x1, x2, x3 := a.row(row)[:len(y)], a.row(row + 1)[:len(y)], a.row(row + 2)[:len(y)], a.row(row + 3)[:len(y)]
			var s0, s1, s2, s3 float64
			for k, y := range y {
				s0, s1, s2, s3 = s0+x0[k]*y, s1+x1[k]*y, s2+x2[k]*y, s3+x3[k]*y
			}
			for i, sum := range [...]float64{s0, s1, s2, s3} {
				cell := memory.Cell(corner, row+i, column)
				if !keep {
					*cell = 0
				}
				*cell = f.add(*cell, f.sign*sum)
			}
		}
	}
}

func (f *productForm) add(cell uint32, sum float64) uint32 {
	switch {
	case f.sum.Format == alu.F32.Format:
		return math.Float32bits(float32(float64(math.Float32frombits(cell)) + sum))
	case f.sum.Bits == 16:
		return uint32(f.sum.Format.Nearest(f.sum.Format.Value(uint64(cell&0xffff))+sum)) | halfPoison
	case f.saturates:
		return uint32(alu.Clamp32(int64(int32(cell)) + int64(sum)))
	}
	return cell + uint32(int64(sum))
}
