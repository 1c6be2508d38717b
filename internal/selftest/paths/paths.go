// Package paths has a small kernel for each way in which a target's code can differ from the portable code.
// Their numbers are such that no sum rounds, so there is one right result.
package paths

import (
	"embed"
	"math/rand/v2"
	"unsafe"

	"github.com/gotile/gotile/tile"
)

// Source is that of the kernels.
//
//go:embed kernels.go
var Source embed.FS

// Upload puts a matrix on the device.
type Upload func(data []byte, rows int) tile.Array[uint8]

// A Path makes a kernel, the same on each call, and says which array it writes.
type Path struct {
	Name string
	Make func(multiprocessors int, upload Upload) (tile.Kernel, tile.Array[uint8])
}

// All lists the paths.
func All() []Path {
	return []Path{
		{"a conversion of fp8", func(_ int, upload Upload) (tile.Kernel, tile.Array[uint8]) {
			in := matrix(upload, 16, 256, func(i int) uint8 { return uint8(i%127 | i&128) }) // all but NaN
			out := upload(make([]byte, in.Len()), 16)
			return conversions{tile.Reinterpret[tile.E4M3](in), tile.Reinterpret[tile.E5M2](out)}, out
		}},
		{"a product of fp8", multiplies(product[tile.E4M3, float32, float32]{N: 64}, false)},
		{"a product of bf16", multiplies(product[tile.BF16, float32, tile.BF16]{N: 128}, false)},
		{"a transposed product that adds", multiplies(product[tile.BF16, float32, tile.BF16]{N: 64, Adds: true}, true)},
		{"a product in pairs", multiplies(product[tile.BF16, float32, tile.BF16]{N: 256, Paired: true}, false)},
		{"a product of tf32", multiplies(product[tile.TF32, float32, float32]{N: 64, Adds: true}, false)},
		{"a product of int8", multiplies(product[int8, int32, int32]{N: 64}, false)},
		{"a product of MXFP8", scales[tile.E4M3, tile.E8M0](4, []uint8{0, 0x30, 0x38, 0xb8, 0xc0}, []uint8{126, 127, 128})},
		{"a product of MXFP4", scales[tile.E2M1x2, tile.E8M0](8, []uint8{0x10, 0x2a, 0x93, 0x4c}, []uint8{126, 127, 128})},
		{"a product of NVFP4", scales[tile.E2M1x2, tile.E4M3](16, []uint8{0x10, 0x2a, 0x93, 0x4c}, []uint8{0x30, 0x3c, 0xc0})},
		{"a chain of products", func(_ int, upload Upload) (tile.Kernel, tile.Array[uint8]) {
			draw := small[tile.F16]()
			q, k, v, out := matrix(upload, 256, 64, draw), matrix(upload, 256, 64, draw), matrix(upload, 256, 64, draw), matrix(upload, 256, 64, small[float32]())
			return chain{q, k, v, out}, tile.Reinterpret[uint8](out)
		}},
		{"a long row", func(_ int, upload Upload) (tile.Kernel, tile.Array[uint8]) {
			draw := small[int32]()
			in, out := matrix(upload, 2, longRow, draw), matrix(upload, 2, longRow, draw)
			return longRows{in, out}, tile.Reinterpret[uint8](out)
		}},
	}
}

// multiplies gives k more blocks than the card has multiprocessors, so that a CTA comes to a second, and more steps than stages.
// The last block and step are not whole.
func multiplies[F, Sum, Result tile.Number](k product[F, Sum, Result], transposed bool) func(int, Upload) (tile.Kernel, tile.Array[uint8]) {
	return func(multiprocessors int, upload Upload) (tile.Kernel, tile.Array[uint8]) {
		k.Step = 128 / int(unsafe.Sizeof(*new(F)))
		m, depth, draw := 128*(multiprocessors+2)-16, 9*k.Step+k.Step/2, small[F]()
		if transposed {
			k.A, k.B = matrix(upload, depth, m, draw).T(), matrix(upload, depth, k.N, draw)
		} else {
			k.A, k.B = matrix(upload, m, depth, draw), matrix(upload, k.N, depth, draw).T()
		}
		k.Out = matrix(upload, m, k.N, small[Result]())
		return k, tile.Reinterpret[uint8](k.Out)
	}
}

// scales makes a product whose factors and scales are drawn from the given bytes.
func scales[F tile.Scaled, S tile.Scale](blocks int, elements, scales []uint8) func(int, Upload) (tile.Kernel, tile.Array[uint8]) {
	return func(_ int, upload Upload) (tile.Kernel, tile.Array[uint8]) {
		const steps = 3
		random := rand.New(rand.NewPCG(1, 2))
		among := func(bytes []uint8, rows, columns int) tile.Array[uint8] {
			return matrix(upload, rows, steps*columns, func(int) uint8 { return bytes[random.IntN(len(bytes))] })
		}
		k := scaledProduct[F, S]{
			tile.Reinterpret[F](among(elements, 256, 128)), tile.Reinterpret[F](among(elements, 128, 128)),
			tile.Reinterpret[S](among(scales, 256, blocks)), tile.Reinterpret[S](among(scales, 128, blocks)),
			matrix(upload, 256, 128, small[float32]()), blocks,
		}
		return k, tile.Reinterpret[uint8](k.Out)
	}
}

// small draws from -1, 0 and 1.
func small[T tile.Number]() func(int) T {
	random, values := rand.New(rand.NewPCG(1, 2)), [...]T{tile.Convert[T](-1), tile.Convert[T](0), tile.Convert[T](1), tile.Convert[T](0)}
	return func(int) T { return values[random.Uint64()%4] }
}

func matrix[T tile.Number](upload Upload, rows, columns int, element func(i int) T) tile.Array[T] {
	data := make([]T, rows*columns)
	for i := range data {
		data[i] = element(i)
	}
	return tile.Reinterpret[T](upload(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), len(data)*int(unsafe.Sizeof(data[0]))), rows))
}
