package arrays

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Max is [Reduce] by Go's max, so NaN wins. It is an error to reduce no elements.
func Max[T tile.Number](q gotile.Queue, dst, src tile.Array[T], axes ...int) error {
	return run(q, "Max", func(c *call) { extremesOf[T, int]().values(nonEmpty(reductionOf(c, dst, src, axes)), true) })
}

// Min is like [Max], by Go's min.
func Min[T tile.Number](q gotile.Queue, dst, src tile.Array[T], axes ...int) error {
	return run(q, "Min", func(c *call) { extremesOf[T, int]().values(nonEmpty(reductionOf(c, dst, src, axes)), false) })
}

// ArgMax is like [Max], but gives the index of the first NaN, or else of the first of the greatest elements.
// Along several axes, that is a row-major index among those.
func ArgMax[I tile.Integer, T tile.Number](q gotile.Queue, dst tile.Array[I], src tile.Array[T], axes ...int) error {
	return run(q, "ArgMax", func(c *call) { extremesOf[T, I]().indices(nonEmpty(reductionOf(c, dst, src, axes)), true) })
}

// ArgMin is like [ArgMax], for the least element.
func ArgMin[I tile.Integer, T tile.Number](q gotile.Queue, dst tile.Array[I], src tile.Array[T], axes ...int) error {
	return run(q, "ArgMin", func(c *call) { extremesOf[T, I]().indices(nonEmpty(reductionOf(c, dst, src, axes)), false) })
}

func nonEmpty[Out, In any](r reduction[Out, In]) reduction[Out, In] {
	r.c.need(r.src.Len() > 0 || r.dst.Len() == 0, "src has no elements along the axes, so none is least or greatest")
	return r
}

type extremes[T tile.Number, I tile.Integer] interface {
	values(r reduction[T, T], greatest bool)
	indices(r reduction[I, T], greatest bool)
}

// extremesOf chooses a type that holds every T, and has Go's operators.
func extremesOf[T tile.Number, I tile.Integer]() extremes[T, I] {
	switch wide := sizeOf[T]() > 4; {
	case isFloat[T]() && wide:
		return extremesIn[float64, T, I]{}
	case isFloat[T]():
		return extremesIn[float32, T, I]{}
	case isSigned[T]() && wide:
		return extremesIn[int64, T, I]{}
	case isSigned[T]():
		return extremesIn[int32, T, I]{}
	case wide:
		return extremesIn[uint64, T, I]{}
	}
	return extremesIn[uint32, T, I]{}
}

type extremesIn[W Real, T tile.Number, I tile.Integer] struct{}

func (extremesIn[W, T, I]) folding(greatest bool) folding[T, W] {
	if greatest {
		return folding[T, W]{conversion[T, W]{}, Maximum[W]{}}
	}
	return folding[T, W]{conversion[T, W]{}, Minimum[W]{}}
}

func (e extremesIn[W, T, I]) values(r reduction[T, T], greatest bool) {
	f := e.folding(greatest)
	reduce(r, f, f.op, restoring[W, T]{})
}

// restoring gives back the T that a W was made from.
type restoring[W Real, T tile.Number] struct{}

func (restoring[W, T]) Apply(v W) T {
	result := tile.Convert[T](v)
	if e, isE5M2 := any(&result).(*tile.E5M2); isE5M2 && math.IsInf(float64(v), 0) {
		*e = tile.Bitcast[tile.E5M2](tile.Bitcast[uint8](*e) + 1) // Convert saturates
	}
	return result
}

func (e extremesIn[W, T, I]) indices(r reduction[I, T], greatest bool) {
	if r.dst.Len() > 0 {
		needIndices(named(r.c, "dst", r.dst), r.length())
		f := firstExtreme[T, W]{e.folding(greatest)}
		reduce(r, f, f, indexWithin[W, I]{r.length()})
	}
}

// firstExtreme is the folder and Op of ArgMax and ArgMin, on values with their row-major indices in the whole array.
type firstExtreme[T any, W Real] struct{ extreme folding[T, W] }

// fold reduces twice, which costs less than once with pairs.
func (e firstExtreme[T, W]) fold(p place, x tile.Tile[T]) tile.Tile[pair[W, int]] {
	values, last := e.extreme.lifted(p, x), p.rank-1
	best := values.Reduce(last, e.extreme.op.Apply)
	columns := tile.MapIndex(zip(values, best), func(v pair[W, W], at tile.Coord) int32 {
		if v.a == v.b || v.a != v.a {
			return int32(at[last])
		}
		return math.MaxInt32
	})
	return zip(best, tile.MapIndex(columns.Min(last), func(column int32, at tile.Coord) int { return p.ordinal(at) + int(column) }))
}

func (e firstExtreme[T, W]) Apply(x, y pair[W, int]) pair[W, int] {
	if x.b < 0 || x.a == x.a && e.extreme.op.Apply(x.a, y.a) != x.a {
		return y
	}
	return x
}

func (e firstExtreme[T, W]) Identity() pair[W, int] { return pair[W, int]{e.extreme.op.Identity(), -1} }

// indexWithin turns an index in the whole array into one among the n elements of a result.
type indexWithin[W any, I tile.Integer] struct{ n int }

func (f indexWithin[W, I]) Apply(v pair[W, int]) I { return I(v.b % f.n) }
