package bulk

import (
	"math"
	"runtime"
	"unsafe"
)

// These are the micro-kernels of products, in plain Go.

// quad is four sums, which Go keeps in registers as it would not an array.
type quad struct{ s0, s1, s2, s3 float32 }

// noTerms is what sums start from. Adding it changes no number, where 0 would change -0.
func noTerms() quad {
	zero := math.Float32frombits(1 << 31)
	return quad{zero, zero, zero, zero}
}

func (q quad) plusProducts(x, y quad) quad {
	if runtime.GOARCH == "arm64" { // where Go fuses each of these, as they are no constants
		return quad{x.s0*y.s0 + q.s0, x.s1*y.s1 + q.s1, x.s2*y.s2 + q.s2, x.s3*y.s3 + q.s3}
	}
	s0, s1 := float64(x.s0)*float64(y.s0)+float64(q.s0), float64(x.s1)*float64(y.s1)+float64(q.s1)
	s2, s3 := float64(x.s2)*float64(y.s2)+float64(q.s2), float64(x.s3)*float64(y.s3)+float64(q.s3)
	if !mayBeHalfway(s0) && !mayBeHalfway(s1) && !mayBeHalfway(s2) && !mayBeHalfway(s3) {
		return quad{float32(s0), float32(s1), float32(s2), float32(s3)}
	}
	return quad{FMA(x.s0, y.s0, q.s0), FMA(x.s1, y.s1, q.s1), FMA(x.s2, y.s2, q.s2), FMA(x.s3, y.s3, q.s3)}
}

func (q quad) plus(r quad) quad { return quad{q.s0 + r.s0, q.s1 + r.s1, q.s2 + r.s2, q.s3 + r.s3} }
func (q quad) total() float32   { return (q.s0 + q.s1) + (q.s2 + q.s3) }

func repeat(x float32) quad { return quad{x, x, x, x} }

func outer4x4(out, acc, a, b matrix, depth int) {
	q0, q1, q2, q3 := noTerms(), noTerms(), noTerms(), noTerms()
	for s := range depth {
		row := *at[quad](b, s, 0)
		q0 = q0.plusProducts(repeat(*at[float32](a, 0, s)), row)
		q1 = q1.plusProducts(repeat(*at[float32](a, 1, s)), row)
		q2 = q2.plusProducts(repeat(*at[float32](a, 2, s)), row)
		q3 = q3.plusProducts(repeat(*at[float32](a, 3, s)), row)
	}
	for i, q := range [...]quad{q0, q1, q2, q3} {
		*at[quad](out, i, 0) = q.plus(*at[quad](acc, i, 0))
	}
}

func outer1x4(out, acc, a, b matrix, depth int) {
	q := noTerms()
	for s := range depth {
		q = q.plusProducts(repeat(*at[float32](a, 0, s)), *at[quad](b, s, 0))
	}
	*at[quad](out, 0, 0) = q.plus(*at[quad](acc, 0, 0))
}

func (p multiplier) byPlainDots(a matrix, m, n, depth int) {
	type vector struct{ low, high quad }
	for j := range n {
		column := p.b.from(0, j)
		if p.bKind != Float32 {
			column = floats(&p.scratch.b[0], depth).transposed()
			convertMatrix(Float32, p.bKind, column, p.b.from(0, j), depth, 1)
		}
		ys := unsafe.Slice(at[vector](column, 0, 0), depth/lanes)
		for i := range m {
			low, high := noTerms(), noTerms()
			for s, x := range unsafe.Slice(at[vector](a, i, 0), len(ys)) {
				low, high = low.plusProducts(x.low, ys[s].low), high.plusProducts(x.high, ys[s].high)
			}
			*at[float32](p.out, i, j) += low.total() + high.total()
		}
	}
}
