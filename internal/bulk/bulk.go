// Package bulk holds the loops under the cpu device's tile operations: copies, conversions,
// arithmetic and products, on strided memory. It knows types by their Kind and not as type
// parameters, so it is compiled once, and not into each package of kernels.
//
// Each loop is written in plain Go. On amd64 the busiest also have AVX2 or AVX-512 code, which
// folder generate writes. That does the same operations in the same order, so only a NaN's bits can differ.
package bulk

import (
	"unsafe"

	"github.com/gotile/gotile/internal/view"
)

//go:generate go run -C generate . -out ../vector_amd64.s -stubs ../vector_amd64.go -pkg bulk

// Operand is elements in memory. Their shape is given beside it.
type Operand struct {
	Data    unsafe.Pointer
	Size    int               // of an element
	Strides [view.MaxRank]int // in elements
}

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

// eachMatrix cuts three operands of one shape into as few matrices as their strides allow.
func eachMatrix(shape []int, a, b, c *Operand, f func(a, b, c matrix, rows, columns int)) {
	type axis struct{ extent, a, b, c int }
	axes, n := [view.MaxRank]axis{{1, a.Size, b.Size, c.Size}, {extent: 1}}, 0 // the last comes first
	for i := len(shape) - 1; i >= 0; i-- {
		next := axis{shape[i], a.Strides[i] * a.Size, b.Strides[i] * b.Size, c.Strides[i] * c.Size}
		if next.extent == 1 {
			continue
		}
		if last := &axes[max(n-1, 0)]; n > 0 && next.a == last.a*last.extent && next.b == last.b*last.extent && next.c == last.c*last.extent {
			last.extent *= next.extent
		} else {
			axes[n] = next
			n++
		}
	}
	across, down, outer := axes[0], axes[1], axes[2:max(n, 2)]
	for i := 0; ; i++ {
		var start axis
		rest := i
		for _, o := range outer {
			j := rest % o.extent
			rest, start.a, start.b, start.c = rest/o.extent, start.a+j*o.a, start.b+j*o.b, start.c+j*o.c
		}
		if rest > 0 {
			return
		}
		f(matrix{unsafe.Add(a.Data, start.a), down.a, across.a}, matrix{unsafe.Add(b.Data, start.b), down.b, across.b},
			matrix{unsafe.Add(c.Data, start.c), down.c, across.c}, down.extent, across.extent)
	}
}
