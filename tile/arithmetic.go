package tile

// Add returns x + y. Like the other elementwise operations, it broadcasts its
// operands by NumPy's rule. Narrow floats are computed in float32 and rounded once.
func (x Tile[T]) Add(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](add)) }

// Sub returns x - y.
func (x Tile[T]) Sub(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](sub)) }

// Mul returns x * y, element by element. For the matrix product see [MMA].
func (x Tile[T]) Mul(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](mul)) }

// Div returns x / y. An integer divisor of 0 is a fault, in padding too.
func (x Tile[T]) Div(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](div)) }

// Maximum returns Go's max of each pair: NaN wins, and 0 is more than -0.
func (x Tile[T]) Maximum(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](maximum)) }

// Minimum returns Go's min of each pair: NaN wins, and -0 is less than 0.
func (x Tile[T]) Minimum(y Tile[T]) Tile[T] { return Map2(x, y, operator[T](minimum)) }

// Scale returns x * v.
func (x Tile[T]) Scale(v T) Tile[T] {
	times := operator[T](mul)
	return Map(x, func(element T) T { return times(element, v) })
}

type operation uint8

const (
	add operation = iota
	sub
	mul
	div
	maximum
	minimum
)

// operator returns op for a T, which must be a number. Integers are computed in
// 64 bits and wrapped, which gives what Go does at any width.
func operator[T any](op operation) func(T, T) T {
	switch numberOf[T]().class {
	case signed:
		return through[T](builtin[int64](op))
	case unsigned:
		return through[T](builtin[uint64](op))
	case double:
		return through[T](builtin[float64](op))
	}
	return through[T](builtin[float32](op))
}

// wide is the types that arithmetic is done in.
type wide interface {
	int64 | uint64 | float32 | float64
}

func builtin[W wide](op operation) func(W, W) W {
	switch op {
	case add:
		return func(a, b W) W { return a + b }
	case sub:
		return func(a, b W) W { return a - b }
	case mul:
		return func(a, b W) W { return a * b }
	case div:
		return func(a, b W) W { return a / b }
	case maximum:
		return func(a, b W) W { return max(a, b) }
	}
	return func(a, b W) W { return min(a, b) }
}

// through makes f work on T, converting to W and back.
func through[T, W any](f func(W, W) W) func(T, T) T {
	if same, ok := any(f).(func(T, T) T); ok {
		return same
	}
	t, w := numberOf[T](), numberOf[W]()
	return func(a, b T) T { return convert[T](f(convert[W](a, w, t), convert[W](b, w, t)), t, w) }
}
