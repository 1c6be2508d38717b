package tile

import (
	"github.com/gotile/gotile/internal/bulk"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/native"
	"github.com/gotile/gotile/internal/view"
)

// MMA returns acc + a·b, for shapes [M,K], [K,N] and [M,N]. A is B, or both are
// fp8, or both are 8-bit integers. Float operands need a float Acc.
//
// Any axes before the last two are a batch of such products. Those of a and b broadcast to those of acc.
//
// The operands are converted to Acc, or to float32 where Acc is a narrow float.
// Products are added in an unspecified order, at the tensor cores' precision.
// float32 operands keep all their bits: convert them to [TF32] to use tensor cores.
func MMA[A, B, Acc Number](a Tile[A], b Tile[B], acc Tile[Acc]) Tile[Acc] {
	aShape, bShape, accShape := a.mustExist().extents(), b.mustExist().extents(), acc.mustExist().extents()
	if !view.Multiplies(aShape, bShape, accShape) {
		diag.Fail("MMA needs shapes [M K], [K N] and [M N], after any batch axes, and got %v, %v and %v", aShape, bShape, accShape)
	}
	switch kind := kindOf[Acc](); {
	case acc.Rank() > 2:
		sums := blank[Acc](rowMajor(accShape))
		for i := range accShape[0] {
			sums.member(acc.Rank(), i).set(MMA(a.member(acc.Rank(), i), b.member(acc.Rank(), i), acc.member(acc.Rank(), i)))
		}
		return sums
	case kind.IsInteger() && sizeOf[A]() == 1:
		return addBytes(as[float32](a), as[float32](b), acc)
	case kind.IsInteger():
		return as[Acc](product(as[int64](as[Acc](a)), as[int64](as[Acc](b)), as[int64](acc)))
	case kind == bulk.Float64:
		return as[Acc](product(as[float64](a), as[float64](b), as[float64](acc)))
	case bulk.Thin(a.Dim(0), b.Dim(1)):
		return as[Acc](multiply(factorOf(b.T()), factorOf(a.T()), as[float32](acc.T()), a.Dim(1)).T())
	}
	return as[Acc](multiply(factorOf(a), factorOf(b), as[float32](acc), a.Dim(1)))
}

// member returns what x gives to the i-th place on the first axis of a batch of the given rank. It shares x's elements.
func (x Tile[T]) member(rank, i int) Tile[T] {
	if x.Rank() < rank {
		return x
	}
	return x.part(0, min(i, x.Dim(0)-1), 1).Reshape(x.layout.extents()[1:]...)
}

// factorOf leaves 16-bit floats as they are, since a product converts them as it reads them.
func factorOf[T any](x Tile[T]) bulk.Factor {
	if kind := kindOf[T](); kind == bulk.F16 || kind == bulk.BF16 {
		return bulk.Factor{Operand: x.operand(), Kind: kind}
	}
	return bulk.Factor{Operand: as[float32](x).operand(), Kind: bulk.Float32}
}

func multiply(a, b bulk.Factor, acc Tile[float32], depth int) Tile[float32] {
	r := blank[float32](acc.layout.packed())
	out, sums := r.operand(), acc.operand()
	bulk.Multiply(&out, &sums, &a, &b, r.Dim(0), r.Dim(1), depth, native.Scratch())
	return r
}

// addBytes multiplies 8-bit integers as float32s, which hold the sums of so many of their products exactly.
func addBytes[Acc any](a, b Tile[float32], acc Tile[Acc]) Tile[Acc] {
	const step = 256
	for first, depth := 0, a.Dim(1); first < depth; first += step {
		n := min(step, depth-first)
		sums := MMA(a.part(1, first, n), b.part(0, first, n), Zeros[float32](a.Dim(0), b.Dim(1)))
		acc = acc.Add(as[Acc](Map(sums, func(sum float32) int32 { return int32(sum) })))
	}
	return acc
}

func product[W int64 | float64](a, b, acc Tile[W]) Tile[W] {
	depth, n := b.Dim(0), b.Dim(1)
	sums, left, right := blank[W](acc.layout.packed()), a.flat(), b.flat()
	sums.set(acc)
	for i := range a.Dim(0) {
		row, as, bs := sums.elements[i*n:][:n], left[i*depth:][:depth], right
		for ; len(as) >= 4; as, bs = as[4:], bs[4*n:] {
			addFourRows(row, as, bs)
		}
		for k, factor := range as {
			for j, v := range bs[k*n:][:n] {
				row[j] += factor * v
			}
		}
	}
	return sums
}

// addFourRows is the inner loop. Four rows at a time spare most loads and stores of sum.
func addFourRows[W int64 | float64](sum, factors, rows []W) {
	n := len(sum)
	f0, f1, f2, f3 := factors[0], factors[1], factors[2], factors[3]
	r0, r1, r2, r3 := rows[:n], rows[n:][:n], rows[2*n:][:n], rows[3*n:][:n]
	for j := range sum {
		sum[j] += (f0*r0[j] + f1*r1[j]) + (f2*r2[j] + f3*r3[j])
	}
}
