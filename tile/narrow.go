package tile

import (
	"fmt"
	"math"

	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/internal/printing"
)

// The narrow floats are structs with unlike fields, so that neither + on their
// bits nor BF16(anF16) compiles. Make them with Convert or Bitcast. == compares bits.

// F16 is IEEE 754 half precision: 5 bits of exponent and 10 of fraction.
type F16 struct{ f16 uint16 }

// Float32 returns x's value, exactly.
func (x F16) Float32() float32 { return narrow.F16.Float32(uint32(x.f16)) }

// Bits returns x's encoding.
func (x F16) Bits() uint16 { return x.f16 }

// String returns x's value in decimal. It is for host code.
func (x F16) String() string { return fmt.Sprint(x.Float32()) }

// Format makes package fmt print x as it does a float32.
func (x F16) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }

// BF16 is bfloat16: float32's 8 bits of exponent, and 7 of fraction.
type BF16 struct{ bf16 uint16 }

// Float32 returns x's value, exactly.
func (x BF16) Float32() float32 { return math.Float32frombits(uint32(x.bf16) << 16) }

// Bits returns x's encoding.
func (x BF16) Bits() uint16 { return x.bf16 }

// String returns x's value in decimal. It is for host code.
func (x BF16) String() string { return fmt.Sprint(x.Float32()) }

// Format makes package fmt print x as it does a float32.
func (x BF16) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }

// TF32 is what tensor cores take in place of float32: its top 19 bits, in 4 bytes.
// The other 13 are written as zero, and do not count in its value.
type TF32 struct{ tf32 uint32 }

// Float32 returns x's value, exactly.
func (x TF32) Float32() float32 { return narrow.TF32.Float32(x.tf32) }

// Bits returns x's encoding.
func (x TF32) Bits() uint32 { return x.tf32 }

// String returns x's value in decimal. It is for host code.
func (x TF32) String() string { return fmt.Sprint(x.Float32()) }

// Format makes package fmt print x as it does a float32.
func (x TF32) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }

// E4M3 has 4 bits of exponent and 3 of fraction. It reaches 448, and has no infinity.
type E4M3 struct{ e4m3 uint8 }

// Float32 returns x's value, exactly.
func (x E4M3) Float32() float32 { return narrow.E4M3.Float32(uint32(x.e4m3)) }

// Bits returns x's encoding.
func (x E4M3) Bits() uint8 { return x.e4m3 }

// String returns x's value in decimal. It is for host code.
func (x E4M3) String() string { return fmt.Sprint(x.Float32()) }

// Format makes package fmt print x as it does a float32.
func (x E4M3) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }

// E5M2 has 5 bits of exponent and 2 of fraction. It reaches 57344.
type E5M2 struct{ e5m2 uint8 }

// Float32 returns x's value, exactly.
func (x E5M2) Float32() float32 { return narrow.E5M2.Float32(uint32(x.e5m2)) }

// Bits returns x's encoding.
func (x E5M2) Bits() uint8 { return x.e5m2 }

// String returns x's value in decimal. It is for host code.
func (x E5M2) String() string { return fmt.Sprint(x.Float32()) }

// Format makes package fmt print x as it does a float32.
func (x E5M2) Format(f fmt.State, verb rune) { printing.Narrow(x.Float32()).Format(f, verb) }
