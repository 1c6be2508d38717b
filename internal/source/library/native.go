package library

import (
	"math"
	"math/bits"
	"sync"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// Native returns the real function that a library function stands in for, or nil.
// With it a call on constants gives a constant, and the very one that the cpu device gets.
func Native(importPath, name string) any { return natives()[importPath][name] }

var natives = sync.OnceValue(func() map[string]map[string]any {
	return map[string]map[string]any{
		TilePath: {"CeilDiv": tile.CeilDiv, "Random": tile.Random},
		MathfPath: {
			"Abs": mathf.Abs, "Ceil": mathf.Ceil, "Cos": mathf.Cos, "Erf": mathf.Erf, "Exp": mathf.Exp, "Exp2": mathf.Exp2,
			"FMA": mathf.FMA, "FastExp2": mathf.FastExp2, "FastLog2": mathf.FastLog2, "FastRcp": mathf.FastRcp,
			"FastRsqrt": mathf.FastRsqrt, "FastTanh": mathf.FastTanh, "Floor": mathf.Floor, "Inf": mathf.Inf, "IsInf": mathf.IsInf,
			"IsNaN": mathf.IsNaN, "Log": mathf.Log, "Log1p": mathf.Log1p, "Log2": mathf.Log2, "NaN": mathf.NaN, "Pow": mathf.Pow,
			"Round": mathf.Round, "RoundToEven": mathf.RoundToEven, "Rsqrt": mathf.Rsqrt, "Sin": mathf.Sin, "Sqrt": mathf.Sqrt,
			"Tanh": mathf.Tanh,
		},
		"math": {
			"Abs": math.Abs, "Acos": math.Acos, "Acosh": math.Acosh, "Asin": math.Asin, "Asinh": math.Asinh, "Atan": math.Atan,
			"Atan2": math.Atan2, "Atanh": math.Atanh, "Cbrt": math.Cbrt, "Ceil": math.Ceil, "Copysign": math.Copysign,
			"Cos": math.Cos, "Cosh": math.Cosh, "Dim": math.Dim, "Erf": math.Erf, "Erfc": math.Erfc, "Erfcinv": math.Erfcinv,
			"Erfinv": math.Erfinv, "Exp": math.Exp, "Exp2": math.Exp2, "Expm1": math.Expm1, "FMA": math.FMA,
			"Float32bits": math.Float32bits, "Float32frombits": math.Float32frombits, "Float64bits": math.Float64bits,
			"Float64frombits": math.Float64frombits, "Floor": math.Floor, "Frexp": math.Frexp, "Gamma": math.Gamma,
			"Hypot": math.Hypot, "Ilogb": math.Ilogb, "Inf": math.Inf, "IsInf": math.IsInf, "IsNaN": math.IsNaN, "J0": math.J0,
			"J1": math.J1, "Jn": math.Jn, "Ldexp": math.Ldexp, "Lgamma": math.Lgamma, "Log": math.Log, "Log10": math.Log10,
			"Log1p": math.Log1p, "Log2": math.Log2, "Logb": math.Logb, "Max": math.Max, "Min": math.Min, "Mod": math.Mod,
			"Modf": math.Modf, "NaN": math.NaN, "Nextafter": math.Nextafter, "Nextafter32": math.Nextafter32, "Pow": math.Pow,
			"Pow10": math.Pow10, "Remainder": math.Remainder, "Round": math.Round, "RoundToEven": math.RoundToEven,
			"Signbit": math.Signbit, "Sin": math.Sin, "Sincos": math.Sincos, "Sinh": math.Sinh, "Sqrt": math.Sqrt, "Tan": math.Tan,
			"Tanh": math.Tanh, "Trunc": math.Trunc, "Y0": math.Y0, "Y1": math.Y1, "Yn": math.Yn,
		},
		"math/bits": {
			"Add": bits.Add, "Add32": bits.Add32, "Add64": bits.Add64, "Div": bits.Div, "Div32": bits.Div32, "Div64": bits.Div64,
			"LeadingZeros": bits.LeadingZeros, "LeadingZeros16": bits.LeadingZeros16, "LeadingZeros32": bits.LeadingZeros32,
			"LeadingZeros64": bits.LeadingZeros64, "LeadingZeros8": bits.LeadingZeros8, "Len": bits.Len, "Len16": bits.Len16,
			"Len32": bits.Len32, "Len64": bits.Len64, "Len8": bits.Len8, "Mul": bits.Mul, "Mul32": bits.Mul32, "Mul64": bits.Mul64,
			"OnesCount": bits.OnesCount, "OnesCount16": bits.OnesCount16, "OnesCount32": bits.OnesCount32,
			"OnesCount64": bits.OnesCount64, "OnesCount8": bits.OnesCount8, "Rem": bits.Rem, "Rem32": bits.Rem32,
			"Rem64": bits.Rem64, "Reverse": bits.Reverse, "Reverse16": bits.Reverse16, "Reverse32": bits.Reverse32,
			"Reverse64": bits.Reverse64, "Reverse8": bits.Reverse8, "ReverseBytes": bits.ReverseBytes,
			"ReverseBytes16": bits.ReverseBytes16, "ReverseBytes32": bits.ReverseBytes32, "ReverseBytes64": bits.ReverseBytes64,
			"RotateLeft": bits.RotateLeft, "RotateLeft16": bits.RotateLeft16, "RotateLeft32": bits.RotateLeft32,
			"RotateLeft64": bits.RotateLeft64, "RotateLeft8": bits.RotateLeft8, "Sub": bits.Sub, "Sub32": bits.Sub32,
			"Sub64": bits.Sub64, "TrailingZeros": bits.TrailingZeros, "TrailingZeros16": bits.TrailingZeros16,
			"TrailingZeros32": bits.TrailingZeros32, "TrailingZeros64": bits.TrailingZeros64, "TrailingZeros8": bits.TrailingZeros8,
		},
	}
})
