// Package kit is what generated kernels import: their inputs, and a few kernel functions.
//
// It does not import the compiler, so Go's build cache keeps a batch of kernels
// while the compiler changes.
package kit

import (
	"embed"
	"math"
	"math/rand/v2"

	"github.com/gotile/gotile/tile"
)

// Source is this package's, to be registered.
//
//go:embed *.go
var Source embed.FS

// A Case is a pointer to a generated kernel.
type Case interface {
	tile.Kernel
	// Make sets its arguments, to the same on every device.
	Make(m Memory)
}

// Memory allocates on one device.
type Memory interface {
	// Upload turns a []T into a tile.Array[T].
	Upload(data any, shape ...int) any
}

// Launch is embedded in each kernel.
type Launch struct {
	Blocks [3]int
	Hint   tile.Hints
}

func (l *Launch) Grid() tile.Grid   { return tile.Blocks(l.Blocks[:]...) }
func (l *Launch) Hints() tile.Hints { return l.Hint }

// Random makes an array of any integers, or of floats that are integers from -2 to 2.
func Random[T any](m Memory, seed uint64, shape ...int) tile.Array[T] {
	r := rand.New(rand.NewPCG(seed, 0))
	n := 1
	for _, extent := range shape {
		n *= extent
	}
	data := make([]T, n)
	for i := range data {
		set(&data[i], r.IntN(5)-2, Integer(r))
	}
	return m.Upload(data, shape...).(tile.Array[T])
}

// Integer draws a value that is small, next to a power of two, or anything.
func Integer(r *rand.Rand) int64 {
	switch r.IntN(4) {
	case 0:
		return int64(r.Uint64())
	case 1:
		power := []int{4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 63}[r.IntN(11)]
		return (1<<power + r.Int64N(3) - 1) * (1 - 2*r.Int64N(2))
	}
	return r.Int64N(25) - 8
}

// Float draws a value that is special, or needs rounding.
func Float(r *rand.Rand) float64 {
	if r.IntN(4) == 0 {
		return []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), 1e-40, 3e9, -0.5}[r.IntN(8)]
	}
	return math.Ldexp(float64(r.IntN(20001)-10000)/1000, r.IntN(9)-4)
}

func set(element any, small int, integer int64) {
	switch p := element.(type) {
	case *bool:
		*p = small > 0
	case *int:
		*p = int(integer)
	case *int8:
		*p = int8(integer)
	case *uint8:
		*p = uint8(integer)
	case *int16:
		*p = int16(integer)
	case *int32:
		*p = int32(integer)
	case *uint32:
		*p = uint32(integer)
	case *uint64:
		*p = uint64(integer)
	case *float32:
		*p = float32(small)
	case *float64:
		*p = float64(small)
	case *tile.F16:
		*p = tile.Convert[tile.F16](small)
	case *tile.BF16:
		*p = tile.Convert[tile.BF16](small)
	case *tile.TF32:
		*p = tile.Convert[tile.TF32](small)
	case *tile.E4M3:
		*p = tile.Convert[tile.E4M3](small)
	case *tile.E5M2:
		*p = tile.Convert[tile.E5M2](small)
	case *tile.E2M1x2:
		*p = tile.PairOf[tile.E2M1x2](float32(small), float32(integer%3))
	case *tile.E8M0:
		*p = Scale[tile.E8M0](1 + int32(small&1))
	case *Pair:
		*p = Pair{int8(integer), float32(small)}
	default:
		panic("kit: no random values for this element type")
	}
}
