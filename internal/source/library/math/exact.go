package math

// The functions here do not round.

//gotile:ptx "abs.f64 $0, $1;"
func Abs(x float64) float64 { return Float64frombits(Float64bits(x) &^ signBit) }

//gotile:ptx "cvt.rmi.f64.f64 $0, $1;"
func Floor(x float64) float64 { return nativeFloor(x) }

//gotile:ptx "cvt.rpi.f64.f64 $0, $1;"
func Ceil(x float64) float64 { return -nativeFloor(-x) }

//gotile:ptx "cvt.rzi.f64.f64 $0, $1;"
func Trunc(x float64) float64 { return nativeTrunc(x) }

//gotile:ptx "cvt.rni.f64.f64 $0, $1;"
func RoundToEven(x float64) float64 { return nativeRoundToEven(x) }

// Round adds just under a half, which the sum rounds up only for a true half.
func Round(x float64) float64 { return Trunc(float64(x) + Copysign(0x1.fffffffffffffp-2, x)) }

const signBit, fractionBits = 1 << 63, 1<<52 - 1

func NaN() float64           { return Float64frombits(0x7ff8<<48 | 1) }
func IsNaN(f float64) bool   { return !(Abs(f) <= Inf(1)) }
func Signbit(x float64) bool { return int64(Float64bits(x)) < 0 }

func Inf(sign int) float64 { return Float64frombits(0x7ff<<52 | uint64(sign)&signBit) }

func IsInf(f float64, sign int) bool { return f == Inf(sign) || sign == 0 && f == Inf(-1) }

func finite(x float64) bool { return Abs(x) <= MaxFloat64 }

// regular reports whether x has an exponent: it is not zero, infinite or NaN.
func regular(x float64) bool { return x != 0 && finite(x) }

func Copysign(f, sign float64) float64 {
	return Float64frombits(Float64bits(f)&^signBit | Float64bits(sign)&signBit)
}

// Max and Min differ from the built-in functions: an infinity beats NaN.
func Max(x, y float64) float64 {
	if x == Inf(1) || y == Inf(1) {
		return Inf(1)
	}
	return max(x, y)
}

func Min(x, y float64) float64 { return -Max(-x, -y) }
func Dim(x, y float64) float64 { return max(x-y, 0) }

func Modf(f float64) (int float64, frac float64) {
	int = Trunc(f)
	return int, Copysign(f-int, f)
}

func Frexp(f float64) (frac float64, exp int) {
	if !regular(f) {
		return f, 0
	}
	if Abs(f) < 0x1p-1022 {
		f, exp = f*0x1p64, -64
	}
	b := Float64bits(f)
	return Float64frombits(b&(signBit|fractionBits) | 1022<<52), exp + int(b>>52&0x7ff) - 1022
}

func Ldexp(frac float64, exp int) float64 {
	f, e := Frexp(frac)
	return scale(f, min(max(e+min(max(exp, -4000), 4000), -1200), 1200))
}

// scale returns x·2ⁿ, rounded once, for x near 1 and n within ±1900.
func scale(x float64, n int) float64 { return float64(x * power2(n>>1) * power2(n-n>>1)) }

func power2(n int) float64 { return Float64frombits(uint64(n+1023) << 52) }

func Logb(x float64) float64 {
	if x == 0 {
		return Inf(-1)
	}
	if !finite(x) {
		return Abs(x)
	}
	return float64(Ilogb(x))
}

func Ilogb(x float64) int {
	if x == 0 {
		return MinInt32
	}
	if !finite(x) {
		return MaxInt32
	}
	_, exp := Frexp(x)
	return exp - 1
}

func Nextafter(x, y float64) float64 {
	switch {
	case IsNaN(x) || IsNaN(y):
		return NaN()
	case x == y:
		return x
	case x == 0:
		return Copysign(SmallestNonzeroFloat64, y)
	case (y < x) == (x < 0):
		return Float64frombits(Float64bits(x) + 1)
	}
	return Float64frombits(Float64bits(x) - 1)
}

func Nextafter32(x, y float32) float32 {
	switch {
	case IsNaN(float64(x)) || IsNaN(float64(y)):
		return float32(NaN())
	case x == y:
		return x
	case x == 0:
		return Float32frombits(Float32bits(y)&(1<<31) | 1)
	case (y < x) == (x < 0):
		return Float32frombits(Float32bits(x) + 1)
	}
	return Float32frombits(Float32bits(x) - 1)
}

func Mod(x, y float64) float64 {
	if !finite(x) || !(Abs(y) > 0) {
		return NaN()
	}
	if Abs(x) < Abs(y) {
		return x
	}
	fx, ex := Frexp(Abs(x))
	fy, ey := Frexp(Abs(y))
	divisor := uint64(fy * 0x1p53)
	rest := uint64(fx*0x1p53) % divisor
	for left := ex - ey; left > 0; left -= 11 {
		rest = rest << uint(min(left, 11)) % divisor
	}
	return Copysign(Ldexp(float64(rest), ey-53), x)
}

func Remainder(x, y float64) float64 {
	y = Abs(y)
	r := Mod(Abs(x), 2*y)
	odd := r >= y
	if odd {
		r -= y
	}
	if r > y-r || r == y-r && odd {
		r -= y
	}
	return r * Copysign(1, x)
}
