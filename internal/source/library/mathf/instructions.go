// Package mathf stands in for gotile's mathf, whose comments give the error bounds.
//
// Its functions run once for each element in the epilogues of matrix products, so
// they choose with pick and do not branch, but for the sine of a huge argument.
package mathf

import "math"

//gotile:ptx "abs.f32 $0, $1;"
func Abs(x float32) float32 { return native(math.Abs, x) }

//gotile:ptx "sqrt.rn.f32 $0, $1;"
func Sqrt(x float32) float32 { return native(math.Sqrt, x) }

//gotile:ptx "rsqrt.approx.f32 $0, $1;"
func Rsqrt(x float32) float32 { return native(reciprocalRoot, x) }

//gotile:ptx "ex2.approx.f32 $0, $1;"
func Exp2(x float32) float32 { return native(math.Exp2, x) }

//gotile:ptx "cvt.rmi.f32.f32 $0, $1;"
func Floor(x float32) float32 { return native(math.Floor, x) }

//gotile:ptx "cvt.rpi.f32.f32 $0, $1;"
func Ceil(x float32) float32 { return native(math.Ceil, x) }

//gotile:ptx "cvt.rni.f32.f32 $0, $1;"
func RoundToEven(x float32) float32 { return native(math.RoundToEven, x) }

//gotile:ptx "cvt.rzi.f32.f32 $0, $1;"
func trunc(x float32) float32 { return native(math.Trunc, x) }

//gotile:ptx "ex2.approx.ftz.f32 $0, $1;"
func FastExp2(x float32) float32 { return flushed(math.Exp2, x) }

//gotile:ptx "lg2.approx.ftz.f32 $0, $1;"
func FastLog2(x float32) float32 { return flushed(math.Log2, x) }

//gotile:ptx "rcp.approx.ftz.f32 $0, $1;"
func FastRcp(x float32) float32 { return flushed(reciprocal, x) }

//gotile:ptx "rsqrt.approx.ftz.f32 $0, $1;"
func FastRsqrt(x float32) float32 { return flushed(reciprocalRoot, x) }

//gotile:ptx "tanh.approx.f32 $0, $1;"
func FastTanh(x float32) float32 { return native(math.Tanh, x) }

//gotile:ptx "copysign.f32 $0, $2, $1;"
func copysign(x, sign float32) float32 { return float32(math.Copysign(float64(x), float64(sign))) }

//gotile:ptx "selp.f32 $0, $2, $3, $1;"
func pick(cond bool, yes, no float32) float32 {
	if cond {
		return yes
	}
	return no
}

// Round adds just under a half, which the sum rounds up only for a true half.
func Round(x float32) float32 { return trunc(float32(x) + copysign(0x1.fffffep-2, x)) }

func NaN() float32         { return math.Float32frombits(0x7fc00000) }
func IsNaN(x float32) bool { return !(Abs(x) <= Inf(1)) }

func Inf(sign int) float32 { return math.Float32frombits(0xff<<23 | uint32(sign>>32)&(1<<31)) }

func IsInf(x float32, sign int) bool { return x == Inf(sign) || sign == 0 && x == Inf(-1) }

//gotile:ptx "fma.rn.sat.f32 $0, $1, $2, $3;"
func saturatedFMA(x, y, z float32) float32 {
	if sum := FMA(x, y, z); sum > 0 {
		return min(sum, 1)
	}
	return 0 // for NaN too
}
