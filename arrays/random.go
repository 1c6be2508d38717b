package arrays

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// Uniform sets the element of dst whose row-major index is i to UniformAt(seed, i).
func Uniform[T tile.Float](q gotile.Queue, dst tile.Array[T], seed uint64) error {
	return run(q, "Uniform", func(c *call) { generate(named(c, "dst", dst), uniform[T]{seed}) })
}

// Normal sets the element of dst whose row-major index is i to NormalAt(seed, i).
func Normal[T tile.Float](q gotile.Queue, dst tile.Array[T], seed uint64) error {
	return run(q, "Normal", func(c *call) { generate(named(c, "dst", dst), normal[T]{seed}) })
}

// UniformAt returns the i-th of a seed's numbers in [0, 1), in a kernel or on the host. It is a whole
// multiple of the step between T's numbers just under 1, made from [tile.Random], and the same on every device.
func UniformAt[T tile.Float](seed uint64, i int) T {
	r, bits := tile.Random(seed, uint64(i)), significandBits[T]()
	if bits > 24 {
		return tile.Convert[T](fraction(r[0], r[1]))
	}
	return tile.Convert[T](float32(r[0]>>(32-bits)) / float32(int32(1)<<bits))
}

// NormalAt is like [UniformAt], for the normal distribution of mean 0 and standard deviation 1.
// It uses the Box–Muller transform, so its last bits may differ between devices.
func NormalAt[T tile.Float](seed uint64, i int) T {
	r := tile.Random(seed, uint64(i))
	if significandBits[T]() > 24 {
		return tile.Convert[T](math.Sqrt(-2*math.Log(1-fraction(r[2], r[3]))) * math.Cos(2*math.Pi*fraction(r[0], r[1])))
	}
	radius := mathf.Sqrt(-2 * mathf.Log((float32(r[2])+1)*0x1p-32))
	return tile.Convert[T](radius * mathf.Cos(float32(int32(r[0]))*(math.Pi*0x1p-31)))
}

// fraction returns 53 bits as a number in [0, 1).
func fraction(high, low uint32) float64 { return float64(uint64(high)<<21|uint64(low>>11)) * 0x1p-53 }

func significandBits[T tile.Float]() int {
	switch any((*T)(nil)).(type) {
	case *tile.E5M2:
		return 3
	case *tile.E4M3:
		return 4
	case *tile.BF16:
		return 8
	case *tile.F16, *tile.TF32:
		return 11
	}
	if tile.Convert[float64](tile.Convert[T](math.Pi)) != math.Pi {
		return 24
	}
	return 53
}

type uniform[T tile.Float] struct{ seed uint64 }

func (u uniform[T]) Apply(i int) T { return UniformAt[T](u.seed, i) }

type normal[T tile.Float] struct{ seed uint64 }

func (n normal[T]) Apply(i int) T { return NormalAt[T](n.seed, i) }
