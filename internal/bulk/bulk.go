// Package bulk holds the loops under the cpu device's tile operations: copies, conversions,
// arithmetic and products, on strided memory. It knows types by their Kind and not as type
// parameters, so it is compiled once, and not into each package of kernels.
//
// Each loop is written in plain Go. On amd64 the busiest also have AVX2 or AVX-512 code, which
// folder generate writes. That does the same operations in the same order, so only a NaN's bits can differ.
package bulk

import "unsafe"

//go:generate go run -C generate . -out ../vector_amd64.s -stubs ../vector_amd64.go -pkg bulk

// Operand is elements in memory. Their shape is given beside it, and lines up with Strides from the
// last axis. They repeat along the axes that it lacks.
type Operand struct {
	Data    unsafe.Pointer
	Size    int   // of an element
	Strides []int // in elements
}

// step is the stride, in bytes, of the i-th axis from the last.
func (o *Operand) step(i int) int {
	if i >= len(o.Strides) {
		return 0
	}
	return o.Strides[len(o.Strides)-1-i] * o.Size
}

func (o *Operand) matrix() matrix { return matrix{o.Data, o.step(1), o.step(0)} }

// matrix is two axes of an Operand, with strides in bytes.
type matrix struct {
	data         unsafe.Pointer
	down, across int
}

// from returns the part of m that starts at an element, which must exist.
func (m matrix) from(row, column int) matrix {
	return matrix{unsafe.Add(m.data, row*m.down+column*m.across), m.down, m.across}
}

func (m matrix) transposed() matrix { return matrix{m.data, m.across, m.down} }

func at[T any](m matrix, row, column int) *T {
	return (*T)(unsafe.Add(m.data, row*m.down+column*m.across))
}

// axis has the steps of three operands.
type axis struct{ extent, a, b, c int }

// eachMatrix cuts three operands into as few matrices as their strides allow.
func eachMatrix(shape []int, a, b, c *Operand, f func(a, b, c matrix, rows, columns int)) {
	// next takes axes from the last, for as long as they are as good as one.
	taken := 0
	next := func() axis {
		x := axis{1, a.Size, b.Size, c.Size}
		for ; taken < len(shape); taken++ {
			y := axis{shape[len(shape)-1-taken], a.step(taken), b.step(taken), c.step(taken)}
			if x.extent == 1 {
				x = y
			} else if y.extent == 1 || y.a == x.a*x.extent && y.b == x.b*x.extent && y.c == x.c*x.extent {
				x.extent *= y.extent
			} else {
				break
			}
		}
		return x
	}
	across, down := next(), next()
	count, inner := 1, taken
	for _, extent := range shape[:len(shape)-inner] {
		count *= extent
	}
	for n := range count {
		x, y, z := matrix{a.Data, down.a, across.a}, matrix{b.Data, down.b, across.b}, matrix{c.Data, down.c, across.c}
		for i, rest := inner, n; rest > 0; i++ {
			extent := shape[len(shape)-1-i]
			j := rest % extent
			rest, x.data, y.data, z.data = rest/extent, unsafe.Add(x.data, j*a.step(i)), unsafe.Add(y.data, j*b.step(i)), unsafe.Add(z.data, j*c.step(i))
		}
		f(x, y, z, down.extent, across.extent)
	}
}
