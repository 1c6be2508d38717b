package tile

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/printing"
)

// E8M0 is a scale of the MX formats: 2 to the power of its byte less 127, or NaN if that
// byte is 255. It has no arithmetic. Make one with [Bitcast].
type E8M0 struct{ e8m0 uint8 }

// Float32 returns x's value, exactly.
func (x E8M0) Float32() float32 { return narrow.E8M0(x.e8m0) }

// Format makes package fmt print x as it does a float32.
func (x E8M0) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }

// Scaled is an element of a factor of [ScaledMMA].
type Scaled interface{ E4M3 | E5M2 | E2M1x2 }

// Scale is the scale of a block of such elements: an E8M0 is that of 32, and an E4M3 that of 16.
type Scale interface{ E8M0 | E4M3 }

// ScaledMMA is [MMA] of factors in which each block of elements along K has a scale:
// MXFP8 is fp8 with E8M0 scales, MXFP4 is E2M1x2 with E8M0, and NVFP4 is E2M1x2 with E4M3.
//
// The shapes are [M,K], [M,K/block], [K,N], [K/block,N] and [M,N]. Pairs lie along K, and so halve that extent.
// An E4M3 scale's sign is ignored, and a NaN scale makes all of its block NaN.
//
// An element times its scale is exact if it is 0, or from 2⁻¹²⁶ to below 2¹²⁸ in size.
// Outside that range, a device may round it as a BF16, which overflows to an infinity.
func ScaledMMA[A, B Scaled, S Scale](a Tile[A], aScales Tile[S], b Tile[B], bScales Tile[S], acc Tile[float32]) Tile[float32] {
	return MMA(scaled(a, aScales), scaled(b.T(), bScales.T()).T(), acc)
}

// scaled multiplies each block of each row by its scale.
func scaled[T Scaled, S Scale](x Tile[T], scales Tile[S]) Tile[BF16] {
	var values, factors Tile[float32]
	if nibbleOf[T]() != nil {
		values = unpack[float32](x, 1)
	} else {
		values = as[float32](x)
	}
	block := 32
	if powers, ok := any(scales).(Tile[E8M0]); ok {
		factors = Map(powers, E8M0.Float32)
	} else {
		block, factors = 16, Map(scales, func(s S) float32 { return E4M3{cast[uint8](s) & 0x7f}.Float32() })
	}
	rows, blocks := factors.Dim(0), factors.Dim(1)
	if !slices.Equal(values.layout.extents(), []int{rows, blocks * block}) {
		diag.Fail("ScaledMMA needs a scale for each %d elements along K, and got %d for %d", block, factors.layout.count, values.layout.count)
	}
	return as[BF16](values.Reshape(rows, blocks, block).Mul(factors.Reshape(rows, blocks, 1))).Reshape(rows, blocks*block)
}
