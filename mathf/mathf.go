// Package mathf is package math for float32, on the host and in kernels.
//
// Special cases (NaN, infinities, zeros) are those of package math. Error bounds
// hold on every device. They are in ulps: units in the last place of the exact result.
package mathf

import (
	"math"

	"github.com/gotile/gotile/internal/bulk"
)

// Abs returns |x|.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// Sqrt returns the square root of x, correctly rounded.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Rsqrt returns 1/√x, within 2 ulps.
func Rsqrt(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// Log returns the natural logarithm of x, within 2 ulps.
func Log(x float32) float32 { return float32(math.Log(float64(x))) }

// Log2 returns the binary logarithm of x, within 2 ulps.
func Log2(x float32) float32 { return float32(math.Log2(float64(x))) }

// Log1p returns Log(1+x), within 2 ulps also where x is near 0.
func Log1p(x float32) float32 { return float32(math.Log1p(float64(x))) }

// Pow returns xʸ, within 1 ulp.
func Pow(x, y float32) float32 { return float32(math.Pow(float64(x), float64(y))) }

// Sin returns the sine of x radians, within 2 ulps for any x.
func Sin(x float32) float32 { return float32(math.Sin(float64(x))) }

// Cos returns the cosine of x radians, within 2 ulps for any x.
func Cos(x float32) float32 { return float32(math.Cos(float64(x))) }

// Erf returns the error function of x, within 2 ulps.
func Erf(x float32) float32 { return float32(math.Erf(float64(x))) }

// Floor returns the greatest integer that is at most x.
func Floor(x float32) float32 { return float32(math.Floor(float64(x))) }

// Ceil returns the least integer that is at least x.
func Ceil(x float32) float32 { return float32(math.Ceil(float64(x))) }

// Round returns the nearest integer, with halves going away from zero.
func Round(x float32) float32 { return float32(math.Round(float64(x))) }

// RoundToEven returns the nearest integer, with halves going to the even one.
func RoundToEven(x float32) float32 { return float32(math.RoundToEven(float64(x))) }

// FMA returns x*y + z, rounded once.
func FMA(x, y, z float32) float32 { return bulk.FMA(x, y, z) }

// Inf returns +Inf if sign >= 0, and -Inf otherwise.
func Inf(sign int) float32 { return float32(math.Inf(sign)) }

// NaN returns a NaN.
func NaN() float32 { return float32(math.NaN()) }

// IsNaN reports whether x is a NaN.
func IsNaN(x float32) bool { return x != x }

// IsInf reports whether x is +Inf, for sign > 0; -Inf, for sign < 0; or either, for sign 0.
func IsInf(x float32, sign int) bool { return math.IsInf(float64(x), sign) }

// FastExp2 approximates 2ˣ in one instruction, within 2.1 ulps.
// Like the other Fast functions, it may flush subnormals to zero.
func FastExp2(x float32) float32 { return Exp2(x) }

// FastLog2 approximates the binary logarithm of x in one instruction. The error
// is at most 2⁻²²: absolute for x from 0.5 to 2, and relative elsewhere.
func FastLog2(x float32) float32 { return Log2(x) }

// FastRcp approximates 1/x in one instruction, within 1 ulp.
func FastRcp(x float32) float32 { return 1 / x }

// FastRsqrt approximates 1/√x in one instruction, within 2 ulps.
func FastRsqrt(x float32) float32 { return Rsqrt(x) }

// FastTanh approximates the hyperbolic tangent of x in one instruction, with a relative error of at most 2⁻¹⁰.
func FastTanh(x float32) float32 { return Tanh(x) }
