package kit

import (
	"iter"
	"math"

	"github.com/gotile/gotile/tile"
)

// Same makes v a constant to gotile but not to Go, which would refuse its overflows.
func Same[T any](v T) T { return v }

// Pick is a conditional expression.
func Pick[T any](cond bool, a, b T) T {
	if cond {
		return a
	}
	return b
}

// Wrap brings i into [0, n).
func Wrap(i, n int) int { return (i%n + n) % n }

// Bits is the same for all NaNs.
func Bits(x float64) int {
	if x != x {
		return 1
	}
	b := math.Float64bits(x)
	return int(b ^ b>>32)
}

// Steps yields lo, lo+step, ... below hi.
func Steps(lo, hi, step int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := lo; i < hi && yield(i); i += step {
		}
	}
}

// Cut is a Slice that never faults.
func Cut[T any](a tile.Array[T], axis, lo, n int) tile.Array[T] {
	lo = min(max(lo, 0), a.Dim(axis))
	return a.Slice(axis, lo, min(lo+max(n, 0), a.Dim(axis)))
}

// Get is an At that gives zero outside a.
func Get[T any](a tile.Array[T], i, j int) (v T) {
	if i >= 0 && i < a.Dim(0) && uint(j) < uint(a.Dim(1)) {
		v = a.At(i, j)
	}
	return v
}

// Put is a Set that does nothing outside a.
func Put[T any](a tile.Array[T], v T, i, j int) {
	if min(i, j) < 0 || i >= a.Dim(0) || a.Dim(1) <= j {
		return
	}
	a.Set(v, i, j)
}

// Lifted views a through a third axis, and back.
func Lifted[T any](a tile.Array[T]) tile.Array[T] {
	return a.Broadcast(3, a.Dim(0), a.Dim(1)).Permute(1, 0, 2).Index(1, 2)
}

// Small wraps each element, which is an integer, into [-n, n].
func Small[T tile.Number](x tile.Tile[T], n int32) tile.Tile[T] {
	return tile.Map(x, func(v T) T { return tile.Convert[T](tile.Convert[int32](v) % (n + 1)) })
}

// Signs is -1 where x is negative, and else 1.
func Signs[T int32 | float32 | float64](x tile.Tile[T]) tile.Tile[T] {
	return tile.Map(x, func(v T) T { return Pick[T](v < 0, -1, 1) })
}

// Scale is 0.5, 1, 2 or 4. An E4M3 may have a sign too.
func Scale[S tile.Scale](n int32) S {
	if _, isPower := any(*new(S)).(tile.E8M0); isPower {
		return tile.Bitcast[S](uint8(126 + n&3))
	}
	return tile.Bitcast[S](uint8(6+n&3)<<3 | uint8(n&4)<<5)
}

// Affine is the function A·x + B.
type Affine struct{ A, B int32 }

// Then composes two. It is associative, and does not commute.
func Then(f, g Affine) Affine { return Affine{g.A * f.A, g.A*f.B + g.B} }

// Pair is a struct with padding.
type Pair struct {
	Key   int8
	Value float32
}

// Bump updates p in place.
func (p *Pair) Bump(by int) {
	if by%2 == 0 {
		p.Value++
	}
	p.Key += int8(by)
}
