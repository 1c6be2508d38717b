package arrays

import (
	"math"

	"github.com/gotile/gotile/tile"
)

func infinity() float64 { return math.Inf(1) }

func isFloat[T tile.Number]() bool { return tile.Convert[float64](tile.Convert[T](0.5)) != 0 }

func isSigned[T tile.Number]() bool { return tile.Convert[float64](tile.Convert[T](-1)) < 0 }

// equal is ==, but compares narrow floats by their values, as Go does its own. It is kernel code.
func equal[T comparable](a, b T) bool {
	switch any((*T)(nil)).(type) {
	case *tile.F16, *tile.BF16, *tile.TF32, *tile.E4M3, *tile.E5M2:
		type narrow interface{ Float32() float32 }
		return any(a).(narrow).Float32() == any(b).(narrow).Float32()
	}
	return a == b
}
