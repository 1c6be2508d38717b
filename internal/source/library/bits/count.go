// Package bits stands in for math/bits.
package bits

const UintSize = 64

//gotile:ptx "clz.b32 $0, $1;"
func clz32(x uint32) uint32 { return uint32(nativeLeadingZeros(uint64(x)) - 32) }

//gotile:ptx "clz.b64 $0, $1;"
func clz64(x uint64) uint32 { return uint32(nativeLeadingZeros(x)) }

//gotile:ptx "popc.b32 $0, $1;"
func popc32(x uint32) uint32 { return uint32(nativeOnesCount(uint64(x))) }

//gotile:ptx "popc.b64 $0, $1;"
func popc64(x uint64) uint32 { return uint32(nativeOnesCount(x)) }

//gotile:ptx "brev.b32 $0, $1;"
func Reverse32(x uint32) uint32 { return uint32(nativeReverse(uint64(x)) >> 32) }

//gotile:ptx "brev.b64 $0, $1;"
func Reverse64(x uint64) uint64 { return nativeReverse(x) }

func LeadingZeros(x uint) int     { return LeadingZeros64(uint64(x)) }
func LeadingZeros8(x uint8) int   { return LeadingZeros32(uint32(x)) - 24 }
func LeadingZeros16(x uint16) int { return LeadingZeros32(uint32(x)) - 16 }
func LeadingZeros32(x uint32) int { return int(clz32(x)) }
func LeadingZeros64(x uint64) int { return int(clz64(x)) }

func Len(x uint) int     { return Len64(uint64(x)) }
func Len8(x uint8) int   { return Len32(uint32(x)) }
func Len16(x uint16) int { return Len32(uint32(x)) }
func Len32(x uint32) int { return 32 - LeadingZeros32(x) }
func Len64(x uint64) int { return 64 - LeadingZeros64(x) }

func TrailingZeros(x uint) int     { return TrailingZeros64(uint64(x)) }
func TrailingZeros8(x uint8) int   { return TrailingZeros32(uint32(x) | 1<<8) }
func TrailingZeros16(x uint16) int { return TrailingZeros32(uint32(x) | 1<<16) }
func TrailingZeros32(x uint32) int { return LeadingZeros32(Reverse32(x)) }
func TrailingZeros64(x uint64) int { return LeadingZeros64(Reverse64(x)) }

func OnesCount(x uint) int     { return OnesCount64(uint64(x)) }
func OnesCount8(x uint8) int   { return OnesCount32(uint32(x)) }
func OnesCount16(x uint16) int { return OnesCount32(uint32(x)) }
func OnesCount32(x uint32) int { return int(popc32(x)) }
func OnesCount64(x uint64) int { return int(popc64(x)) }

func Reverse(x uint) uint       { return uint(Reverse64(uint64(x))) }
func Reverse8(x uint8) uint8    { return uint8(Reverse32(uint32(x)) >> 24) }
func Reverse16(x uint16) uint16 { return uint16(Reverse32(uint32(x)) >> 16) }

func RotateLeft(x uint, k int) uint       { return uint(RotateLeft64(uint64(x), k)) }
func RotateLeft8(x uint8, k int) uint8    { return x<<(uint32(k)&7) | x>>(-uint32(k)&7) }
func RotateLeft16(x uint16, k int) uint16 { return x<<(uint32(k)&15) | x>>(-uint32(k)&15) }
func RotateLeft32(x uint32, k int) uint32 { return x<<(uint32(k)&31) | x>>(-uint32(k)&31) }
func RotateLeft64(x uint64, k int) uint64 { return x<<(uint32(k)&63) | x>>(-uint32(k)&63) }

func ReverseBytes(x uint) uint       { return uint(ReverseBytes64(uint64(x))) }
func ReverseBytes16(x uint16) uint16 { return RotateLeft16(x, 8) }

func ReverseBytes32(x uint32) uint32 {
	return RotateLeft32(x, 8)&0x00ff00ff | RotateLeft32(x, -8)&0xff00ff00
}

func ReverseBytes64(x uint64) uint64 {
	return uint64(ReverseBytes32(uint32(x)))<<32 | uint64(ReverseBytes32(uint32(x>>32)))
}
