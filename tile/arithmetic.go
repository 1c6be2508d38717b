package tile

import "github.com/gotile/gotile/internal/bulk"

// Add returns x + y. Like the other elementwise operations, it broadcasts its
// operands by NumPy's rule. Narrow floats are computed in float32 and rounded once.
func (x Tile[T]) Add(y Tile[T]) Tile[T] { return x.apply(bulk.Add, y) }

// Sub returns x - y.
func (x Tile[T]) Sub(y Tile[T]) Tile[T] { return x.apply(bulk.Sub, y) }

// Mul returns x * y, element by element. For the matrix product see [MMA].
func (x Tile[T]) Mul(y Tile[T]) Tile[T] { return x.apply(bulk.Mul, y) }

// Div returns x / y. An integer divisor of 0 is a fault, in padding too.
func (x Tile[T]) Div(y Tile[T]) Tile[T] { return x.apply(bulk.Div, y) }

// Maximum returns Go's max of each pair: NaN wins, and 0 is more than -0.
func (x Tile[T]) Maximum(y Tile[T]) Tile[T] { return x.apply(bulk.Max, y) }

// Minimum returns Go's min of each pair: NaN wins, and -0 is less than 0.
func (x Tile[T]) Minimum(y Tile[T]) Tile[T] { return x.apply(bulk.Min, y) }

// Scale returns x * v.
func (x Tile[T]) Scale(v T) Tile[T] { return x.Mul(scalar(v)) }

func (x Tile[T]) apply(op bulk.Operation, y Tile[T]) Tile[T] {
	kind := kindOf[T]()
	if kind.IsNarrow() {
		return as[T](as[float32](x).apply(op, as[float32](y)))
	}
	l := x.mustExist().common(y.mustExist())
	r := blank[T](l)
	out, a, b := r.operand(), x.operand(), y.operand()
	bulk.Apply(op, kind, l.extents(), &out, &a, &b)
	return r
}
