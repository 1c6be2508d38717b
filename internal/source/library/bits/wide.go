package bits

//gotile:ptx "mul.hi.u32 $0, $1, $2;"
func mulHi32(x, y uint32) uint32 { return uint32(uint64(x) * uint64(y) >> 32) }

//gotile:ptx "mul.hi.u64 $0, $1, $2;"
func mulHi64(x, y uint64) uint64 { return nativeMulHi(x, y) }

func Mul32(x, y uint32) (hi, lo uint32) { return mulHi32(x, y), x * y }
func Mul64(x, y uint64) (hi, lo uint64) { return mulHi64(x, y), x * y }
func Mul(x, y uint) (hi, lo uint)       { return uint(mulHi64(uint64(x), uint64(y))), x * y }

func Add(x, y, carry uint) (sum, carryOut uint)       { return add(x, y, carry) }
func Add32(x, y, carry uint32) (sum, carryOut uint32) { return add(x, y, carry) }
func Add64(x, y, carry uint64) (sum, carryOut uint64) { return add(x, y, carry) }

func Sub(x, y, borrow uint) (diff, borrowOut uint)       { return sub(x, y, borrow) }
func Sub32(x, y, borrow uint32) (diff, borrowOut uint32) { return sub(x, y, borrow) }
func Sub64(x, y, borrow uint64) (diff, borrowOut uint64) { return sub(x, y, borrow) }

func add[T uint | uint32 | uint64](x, y, carry T) (sum, carryOut T) {
	if x+y < x || x+y+carry < carry {
		carryOut = 1
	}
	return x + y + carry, carryOut
}

func sub[T uint | uint32 | uint64](x, y, borrow T) (diff, borrowOut T) {
	if x < y || x-y < borrow {
		borrowOut = 1
	}
	return x - y - borrow, borrowOut
}

func Div(hi, lo, y uint) (quo, rem uint) {
	q, r := Div64(uint64(hi), uint64(lo), uint64(y))
	return uint(q), uint(r)
}

func Div32(hi, lo, y uint32) (quo, rem uint32) {
	q := (uint64(hi)<<32 | uint64(lo)) / uint64(y)
	if hi >= y {
		panic("runtime error: integer overflow")
	}
	return uint32(q), lo - uint32(q)*y
}

func Div64(hi, lo, y uint64) (quo, rem uint64) {
	if hi == 0 || y == 0 {
		return lo / y, lo % y
	}
	if hi >= y {
		panic("runtime error: integer overflow")
	}
	// Long division. Each step moves a bit of lo into rem, and one of the quotient into quo.
	rem = hi
	for bit := uint64(1 << 63); bit != 0; bit >>= 1 {
		spills := rem>>63 != 0
		rem, lo = rem<<1|lo>>63, lo<<1
		if spills || rem >= y {
			rem, quo = rem-y, quo|bit
		}
	}
	return quo, rem
}

func Rem(hi, lo, y uint) uint       { return uint(Rem64(uint64(hi), uint64(lo), uint64(y))) }
func Rem32(hi, lo, y uint32) uint32 { return uint32(Rem64(0, uint64(hi)<<32|uint64(lo), uint64(y))) }

func Rem64(hi, lo, y uint64) uint64 {
	hi %= y
	_, rem := Div64(hi, lo, y)
	return rem
}
