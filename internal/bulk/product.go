package bulk

import "unsafe"

// Factor is a matrix of Float32, F16 or BF16.
type Factor struct {
	Operand
	Kind Kind
}

const (
	outerDepth   = 256 // terms that an outer product sums before it adds them to acc
	panelColumns = 64  // of b, packed together
	blockRows    = 512 // of a, packed together

	mostDotRows = 8    // of a. With more, it pays to transpose b.
	dotDepth    = 8192 // is to dot products what outerDepth is to outer ones
	dotRows     = 3
	dotColumns  = 4
)

// Scratch is where Multiply packs factors, as float32s.
type Scratch struct {
	a         [blockRows * outerDepth]float32
	b, turned [outerDepth * panelColumns]float32
	edge      [blockRows * 2 * lanes]float32
}

func floats(first *float32, width int) matrix { return matrix{unsafe.Pointer(first), 4 * width, 4} }

// Thin reports whether a product is better made as its transpose, so that its result is contiguous down.
func Thin(m, n int) bool { return n < min(m, 2*lanes) }

// Multiply sets out = acc + a·b, for shapes [m,k], [k,n] and [m,n]. The sums are float32s, and the rows
// of out are contiguous. The order of the terms depends on the extents, and on the axis along which b is contiguous.
func Multiply(out, acc *Operand, a, b *Factor, m, n, k int, scratch *Scratch) {
	p := multiplier{out.matrix(), acc.matrix(), a.matrix(), b.matrix(), a.Kind, b.Kind, scratch}
	dots := m <= mostDotRows && n > 1 && p.b.down == b.Size && p.b.across != b.Size
	if dots || p.acc.across != 4 {
		copyMatrix(4, p.out, p.acc, m, n)
		p.acc = p.out
	}
	for done, depth := 0, 0; done < k; done, p.acc = done+depth, p.out {
		if dots && k-done >= lanes {
			depth = min(k-done, dotDepth) &^ (lanes - 1)
			p.from(0, 0, done).byDots(m, n, depth)
			continue
		}
		depth = min(k-done, outerDepth)
		for i := 0; i < m; i += blockRows {
			p.from(i, 0, done).byOuterProducts(min(m-i, blockRows), n, depth)
		}
	}
}

type multiplier struct {
	out, acc, a, b matrix
	aKind, bKind   Kind
	scratch        *Scratch
}

// from returns the part of p that starts at a row, a column and a term.
func (p multiplier) from(i, j, s int) multiplier {
	p.out, p.acc, p.a, p.b = p.out.from(i, j), p.acc.from(i, j), p.a.from(i, s), p.b.from(s, j)
	return p
}

// byOuterProducts adds each sum's terms in turn, by FMAs from -0, and then adds that to acc.
// A panel of b stays in the cache while all of a goes past it.
func (p multiplier) byOuterProducts(m, n, depth int) {
	a := p.a
	if p.aKind != Float32 || n > panelColumns && max(a.down, a.across) > 4*max(m, depth) { // rows far apart collide in the cache
		if a = floats(&p.scratch.a[0], depth); p.a.across > p.a.down {
			a = floats(&p.scratch.a[0], m).transposed()
		}
		convertMatrix(Float32, p.aKind, a, p.a, m, depth)
	}
	kernels := host.outer
	for j := 0; j < n; j += kernels[0].columns {
		for kernels[0].columns > n-j && kernels[0].columns > kernels[len(kernels)-1].columns {
			kernels = kernels[1:]
		}
		width := kernels[0].columns
		columns := min(width, n-j)
		out, acc, b := p.out.from(0, j), p.acc.from(0, j), p.b.from(0, j)
		if p.bKind != Float32 || b.across != 4 || columns < width || m > 2*kernels[0].rows && b.down > 4*panelColumns {
			b = p.pack(b, depth, columns, width)
		}
		if columns < width {
			edge := floats(&p.scratch.edge[0], width)
			copyMatrix(4, edge, acc, m, columns)
			multiplyPanel(kernels, edge, edge, a, b, m, depth)
			copyMatrix(4, out, edge, m, columns)
		} else {
			multiplyPanel(kernels, out, acc, a, b, m, depth)
		}
	}
}

func multiplyPanel(kernels []outerProduct, out, acc, a, b matrix, m, depth int) {
	for i := 0; i < m; i += kernels[0].rows {
		// Single rows are slow, so two short kernels are better than a tall one that leaves a few.
		for left := m - i; kernels[0].rows > left || left == 8 && kernels[0].rows == 6; {
			kernels = kernels[1:]
		}
		kernels[0].run(out.from(i, 0), acc.from(i, 0), a.from(i, 0), b, depth)
	}
}

// pack returns columns of b as a panel of the given width, with zeros to fill it.
func (p multiplier) pack(b matrix, depth, columns, width int) matrix {
	panel, kind := floats(&p.scratch.b[0], width), p.bKind
	if columns < width {
		clear(p.scratch.b[:depth*width])
	}
	if kind != Float32 && b.down == kind.size() {
		turned := floats(&p.scratch.turned[0], depth).transposed()
		convertMatrix(Float32, kind, turned, b, depth, columns)
		b, kind = turned, Float32
	}
	convertMatrix(Float32, kind, panel, b, depth, columns)
	return panel
}

// byDots reads b once, where it lies, as a few rows by large weights need. Each lane of a vector adds
// its share of the terms by FMAs from -0. The lanes are then added as a tree, and that to out.
func (p multiplier) byDots(m, n, depth int) {
	a := p.a
	if p.aKind != Float32 || a.across != 4 {
		a = floats(&p.scratch.a[0], depth)
		convertMatrix(Float32, p.aKind, a, p.a, m, depth)
	}
	dot := host.dot[p.bKind]
	if dot[0] == nil {
		p.byPlainDots(a, m, n, depth)
		return
	}
	whole, step := n&^(dotColumns-1), n
	if m > dotRows { // b is read again, so take what stays in the cache
		step = dotColumns * max(1, 2048/depth)
	}
	for j := 0; j < whole; j += step {
		for i := 0; i < m; i += dotRows {
			dot[min(m-i, dotRows)-1](p.out.from(i, j), a.from(i, 0), p.b.from(0, j), min(step, whole-j), depth)
		}
	}
	for j := whole; j < n; j++ {
		edge, column := floats(&p.scratch.edge[0], dotColumns), matrix{p.b.from(0, j).data, p.b.down, 0}
		copyMatrix(4, edge, p.out.from(0, j), m, 1)
		for i := 0; i < m; i += dotRows {
			dot[min(m-i, dotRows)-1](edge.from(i, 0), a.from(i, 0), column, dotColumns, depth)
		}
		copyMatrix(4, p.out.from(0, j), edge, m, 1)
	}
}
