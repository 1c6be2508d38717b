package bits

import "math/bits"

var (
	nativeLeadingZeros = bits.LeadingZeros64
	nativeOnesCount    = bits.OnesCount64
	nativeReverse      = bits.Reverse64
)

func nativeMulHi(x, y uint64) uint64 {
	hi, _ := bits.Mul64(x, y)
	return hi
}
