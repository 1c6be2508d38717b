// Package printing formats values for package fmt: tiles and narrow floats, so that a
// kernel's Printf gives the same text on every device, and whole arrays, as NumPy does.
package printing

import (
	"fmt"
	"io"
)

// Narrow is the value of a narrow float. It prints as a float32, and takes %s too.
type Narrow float32

// Format implements fmt.Formatter.
func (x Narrow) Format(f fmt.State, verb rune) {
	if verb == 's' {
		verb = 'v'
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), float32(x))
}

// Tile prints like nested slices, with the verb applied to each element.
type Tile[T any] struct {
	Shape    []int
	Elements []T // in row-major order
}

// Format implements fmt.Formatter.
func (t Tile[T]) Format(f fmt.State, verb rune) {
	if len(t.Shape) == 0 {
		fmt.Fprintf(f, fmt.FormatString(f, verb), t.Elements[0])
		return
	}
	io.WriteString(f, "[")
	for i := range t.Shape[0] {
		if i > 0 {
			io.WriteString(f, " ")
		}
		n := len(t.Elements) / t.Shape[0]
		Tile[T]{t.Shape[1:], t.Elements[i*n:][:n]}.Format(f, verb)
	}
	io.WriteString(f, "]")
}

// Pair returns the two elements of a byte, which print as an array of narrow floats.
func Pair(low, high float32) Tile[Narrow] {
	return Tile[Narrow]{[]int{2}, []Narrow{Narrow(low), Narrow(high)}}
}
