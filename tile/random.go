package tile

import "math/bits"

// Random returns 128 random bits, the same on the host and on every device. It is
// Philox 4x32-10 with key (seed low, seed high) and counter (low, high, 0, 0).
func Random(seed, counter uint64) [4]uint32 {
	k0, k1 := uint32(seed), uint32(seed>>32)
	c := [4]uint32{uint32(counter), uint32(counter >> 32)}
	for range 10 {
		hi0, lo0 := bits.Mul32(0xd2511f53, c[0])
		hi1, lo1 := bits.Mul32(0xcd9e8d57, c[2])
		c = [4]uint32{hi1 ^ c[1] ^ k0, lo1, hi0 ^ c[3] ^ k1, lo0}
		k0, k1 = k0+0x9e3779b9, k1+0xbb67ae85
	}
	return c
}
