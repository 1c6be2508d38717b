package tile

import (
	"fmt"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/printing"
)

// Pair is a byte that holds two elements of 4 bits, the first in its low half. It has no
// arithmetic: [Unpack] and [Pack] lead to numbers and back.
type Pair interface{ E2M1x2 | Int4x2 | Uint4x2 }

// E2M1x2 is two floats, each ± 0, 0.5, 1, 1.5, 2, 3, 4 or 6. It is PyTorch's float4_e2m1fn_x2.
type E2M1x2 struct{ e2m1x2 uint8 }

// Values returns x's two elements.
func (x E2M1x2) Values() (low, high float32) { return narrow.E2M1.Values(x.e2m1x2) }

// Format makes package fmt print x as it does a [2]float32.
func (x E2M1x2) Format(f fmt.State, verb rune) { printing.Pair(x.Values()).Format(f, verb) }

// Int4x2 is two integers from -8 to 7, in two's complement.
type Int4x2 struct{ int4x2 uint8 }

// Values returns x's two elements.
func (x Int4x2) Values() (low, high float32) { return narrow.Int4.Values(x.int4x2) }

// Format makes package fmt print x as it does a [2]float32.
func (x Int4x2) Format(f fmt.State, verb rune) { printing.Pair(x.Values()).Format(f, verb) }

// Uint4x2 is two integers from 0 to 15.
type Uint4x2 struct{ uint4x2 uint8 }

// Values returns x's two elements.
func (x Uint4x2) Values() (low, high float32) { return narrow.Uint4.Values(x.uint4x2) }

// Format makes package fmt print x as it does a [2]float32.
func (x Uint4x2) Format(f fmt.State, verb rune) { printing.Pair(x.Values()).Format(f, verb) }

func nibbleOf[P any]() *narrow.Nibble {
	switch any((*P)(nil)).(type) {
	case *E2M1x2:
		return narrow.E2M1
	case *Int4x2:
		return narrow.Int4
	case *Uint4x2:
		return narrow.Uint4
	}
	return nil
}

// PairOf rounds two numbers, on the host or in a kernel: to nearest even, and
// saturated at the least and the greatest value. NaN gives 0.
func PairOf[P Pair](low, high float32) P {
	format := nibbleOf[P]()
	return cast[P](format.Nearest(low) | format.Nearest(high)<<4)
}

// Unpack returns [Convert] of the elements of x's pairs, side by side along axis, whose extent doubles.
func Unpack[To Number, P Pair](x Tile[P], axis int) Tile[To] { return unpack[To](x, axis) }

func unpack[To Number, P any](x Tile[P], axis int) Tile[To] {
	var values [16]To
	for code, v := range nibbleOf[P]() {
		if values[code] = Convert[To](v); nibbleOf[P]() != narrow.E2M1 {
			values[code] = Convert[To](int8(v))
		}
	}
	outer, n, inner := x.mustExist().around(axis)
	r, pairs := blank[To](x.layout.resized(axis, 2*n, nil)), x.flat()
	for i := range outer * n {
		low, high := r.elements[2*i*inner:][:inner], r.elements[(2*i+1)*inner:][:inner]
		for j, p := range pairs[i*inner:][:inner] {
			low[j], high[j] = values[cast[uint8](p)&15], values[cast[uint8](p)>>4]
		}
	}
	return r
}

// Pack returns [PairOf] each two neighbours along axis, whose extent is even and halves.
func Pack[P Pair](x Tile[float32], axis int) Tile[P] {
	outer, n, inner := x.mustExist().around(axis)
	if n%2 != 0 {
		diag.Fail("Pack needs an even extent on axis %d, and the shape is %v", axis, x.layout.extents())
	}
	r, values := blank[P](x.layout.resized(axis, n/2, nil)), x.flat()
	for i := range outer * n / 2 {
		for j := range inner {
			r.elements[i*inner+j] = PairOf[P](values[2*i*inner+j], values[(2*i+1)*inner+j])
		}
	}
	return r
}
