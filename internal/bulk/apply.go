package bulk

import (
	"math"
	"unsafe"
)

// Operation is one of Go's, on two numbers.
type Operation uint8

const (
	Add Operation = iota
	Sub
	Mul
	Div
	Max
	Min
	operations
)

// Apply sets each element of out to op of those of x and y. They are not narrow floats.
func Apply(op Operation, k Kind, shape []int, out, x, y *Operand) {
	eachMatrix(shape, out, x, y, func(out, x, y matrix, rows, columns int) { applyMatrix(op, k, out, x, y, rows, columns) })
}

// Fold combines [outer, n, inner] elements along their middle axis, by an op that commutes. It folds the
// second half onto the first again and again, so the rounding errors of a sum stay as small as on a GPU.
// scratch has room for [outer, (n+1)/2, inner] elements.
func Fold(op Operation, k Kind, out, x, scratch unsafe.Pointer, outer, n, inner int) {
	size := k.size()
	from, to := matrix{x, n * inner * size, size}, matrix{scratch, (n + 1) / 2 * inner * size, size}
	if n > 1 && n%2 == 1 { // the middle has no partner; in later rounds it is already in place
		copyMatrix(size, to.from(0, n/2*inner), from.from(0, n/2*inner), outer, inner)
	}
	for ; n > 1; from, n = to, (n+1)/2 {
		applyMatrix(op, k, to, from, from.from(0, (n+1)/2*inner), outer, n/2*inner)
	}
	copyMatrix(size, matrix{out, inner * size, size}, from, outer, inner)
}

// ApplyBits is op on the low bits of two words. Narrow floats are computed in float32.
func ApplyBits(op Operation, k Kind, x, y uint64) uint64 {
	switch {
	case k == Float32:
		return uint64(math.Float32bits(operate(op, math.Float32frombits(uint32(x)), math.Float32frombits(uint32(y)))))
	case k.IsSigned():
		return uint64(operate(op, int64(ConvertBits(Int64, k, x)), int64(ConvertBits(Int64, k, y))))
	case k.IsInteger():
		return operate(op, x, y)
	case k == Float64:
		return math.Float64bits(operate(op, math.Float64frombits(x), math.Float64frombits(y)))
	}
	return ConvertBits(k, Float32, ApplyBits(op, Float32, ConvertBits(Float32, k, x), ConvertBits(Float32, k, y)))
}

func operate[T native](op Operation, x, y T) T {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case Max:
		return max(x, y)
	}
	return min(x, y)
}

func applyMatrix(op Operation, k Kind, out, x, y matrix, rows, columns int) {
	done := 0
	if vectors := host.apply[op]; k == Float32 && columns >= lanes && vectors != nil && out.across == 4 && (x.across|y.across)&^4 == 0 {
		done = columns &^ (lanes - 1)
		vectors(out, x, y, rows, done)
	}
	if done < columns {
		applyTo[k](op, out.from(0, done), x.from(0, done), y.from(0, done), rows, columns-done)
	}
}

var applyTo = [...]func(op Operation, out, x, y matrix, rows, columns int){
	apply[int8], apply[int16], apply[int32], apply[int64], apply[uint8], apply[uint16], apply[uint32], apply[uint64], apply[float32], apply[float64],
}

func apply[T native](op Operation, out, x, y matrix, rows, columns int) {
	if columns < min(rows, lanes) {
		out, x, y, rows, columns = out.transposed(), x.transposed(), y.transposed(), columns, rows
	}
	for i := range rows {
		out, x, y := out.from(i, 0), x.from(i, 0), y.from(i, 0)
		switch op { // here, since Go takes no test out of a loop
		case Add:
			for j := range columns {
				*at[T](out, 0, j) = *at[T](x, 0, j) + *at[T](y, 0, j)
			}
		case Sub:
			for j := range columns {
				*at[T](out, 0, j) = *at[T](x, 0, j) - *at[T](y, 0, j)
			}
		case Mul:
			for j := range columns {
				*at[T](out, 0, j) = *at[T](x, 0, j) * *at[T](y, 0, j)
			}
		case Div:
			for j := range columns {
				*at[T](out, 0, j) = *at[T](x, 0, j) / *at[T](y, 0, j)
			}
		case Max:
			for j := range columns {
				*at[T](out, 0, j) = max(*at[T](x, 0, j), *at[T](y, 0, j))
			}
		case Min:
			for j := range columns {
				*at[T](out, 0, j) = min(*at[T](x, 0, j), *at[T](y, 0, j))
			}
		}
	}
}
