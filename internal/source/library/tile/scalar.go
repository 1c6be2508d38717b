// Package tile is the part of gotile's tile that is kernel code.
package tile

import "math/bits"

func CeilDiv(a, b int) int {
	q := a / b
	if r := a - q*b; r != 0 && (r < 0) == (b < 0) {
		q++
	}
	return q
}

func Random(seed, counter uint64) [4]uint32 {
	k0, k1 := uint32(seed), uint32(seed>>32)
	x := [4]uint32{uint32(counter), uint32(counter >> 32)}
	// Two rounds, five times, written out so that the GPU runs no loop.
	x, k0, k1 = philoxRound(philoxRound(x, k0, k1))
	x, k0, k1 = philoxRound(philoxRound(x, k0, k1))
	x, k0, k1 = philoxRound(philoxRound(x, k0, k1))
	x, k0, k1 = philoxRound(philoxRound(x, k0, k1))
	x, _, _ = philoxRound(philoxRound(x, k0, k1))
	return x
}

func philoxRound(x [4]uint32, k0, k1 uint32) ([4]uint32, uint32, uint32) {
	hi0, lo0 := bits.Mul32(x[0], 0xD2511F53)
	hi2, lo2 := bits.Mul32(x[2], 0xCD9E8D57)
	return [4]uint32{hi2 ^ x[1] ^ k0, lo2, hi0 ^ x[3] ^ k1, lo0}, k0 + 0x9E3779B9, k1 + 0xBB67AE85
}
