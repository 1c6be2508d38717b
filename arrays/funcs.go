package arrays

import "github.com/gotile/gotile/tile"

// Func is a function of one element.
type Func[A, R any] interface{ Apply(A) R }

// Func2 is a function of two.
type Func2[A, B, R any] interface{ Apply(A, B) R }

// Func3 is a function of three.
type Func3[A, B, C, R any] interface{ Apply(A, B, C) R }

// Op is a function that is associative, and need not commute. It leaves a value as it is
// when given Identity, on either side. An Op is also a [Func2].
type Op[T any] interface {
	Apply(earlier, later T) T
	Identity() T
}

// Real is the numbers that have Go's operators, which the narrow floats lack.
type Real interface {
	tile.Integer | ~float32 | ~float64
}

// Add is the [Op] a + b.
type Add[T Real] struct{}

// Apply returns a + b.
func (Add[T]) Apply(a, b T) T { return a + b }

// Identity returns 0.
func (Add[T]) Identity() T { return 0 }

// Mul is the [Op] a * b.
type Mul[T Real] struct{}

// Apply returns a * b.
func (Mul[T]) Apply(a, b T) T { return a * b }

// Identity returns 1.
func (Mul[T]) Identity() T { return 1 }

// Maximum is the [Op] max(a, b).
type Maximum[T Real] struct{}

// Apply returns max(a, b).
func (Maximum[T]) Apply(a, b T) T { return max(a, b) }

// Identity returns -Inf, or the least integer.
func (Maximum[T]) Identity() T { return tile.Convert[T](-infinity()) }

// Minimum is the [Op] min(a, b).
type Minimum[T Real] struct{}

// Apply returns min(a, b).
func (Minimum[T]) Apply(a, b T) T { return min(a, b) }

// Identity returns +Inf, or the greatest integer.
func (Minimum[T]) Identity() T { return tile.Convert[T](infinity()) }

type same[T any] struct{}

func (same[T]) Apply(v T) T { return v }

type conversion[From, To tile.Number] struct{}

func (conversion[From, To]) Apply(v From) To { return tile.Convert[To](v) }

type pair[A, B any] struct {
	a A
	b B
}

func zip[A, B any](a tile.Tile[A], b tile.Tile[B]) tile.Tile[pair[A, B]] {
	return tile.Map2(a, b, func(a A, b B) pair[A, B] { return pair[A, B]{a, b} })
}
