package arrays_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/tile"
)

// list returns an array for a result, which may be too short, and what it should then hold.
func list[T any](f fixture, n int, result []T) (tile.Array[T], []T) {
	want := make([]T, n)
	copy(want, result)
	return blank[T](f, n), want
}

func checkList[T any](f fixture, result []T, call func(dst tile.Array[T], count tile.Array[int]) error) {
	dst, want := list(f, oneOf(f, len(result), len(result)+9, len(result)/2), result)
	count, _ := filled(f, f.Int, oneOf(f, nil, []int{1})...)
	f.finish(call(dst, count))
	equal(f, count, []int{len(result)})
	equal(f, dst, want)
}

// rare holds for a share of the values. It would fault on padding.
type rare struct{ share uint32 }

func (r rare) Apply(v affine) bool { return v.B%v.A%100 < r.share }

// inRuns repeats each of a source's values for a while.
func inRuns[T any](f fixture, next func() T) func() T {
	v, length := next(), oneOf(f, 1, 3, 100, 20000)
	return func() T {
		if f.IntN(length) == 0 {
			v = next()
		}
		return v
	}
}

func sameNumber[T tile.Number](a, b T) bool {
	return tile.Convert[float64](a) == tile.Convert[float64](b)
}

func checkUnique[T tile.Number](f fixture) {
	src, data := filled(f, inRuns(f, numbers[T](f)), f.shape()...)
	checkList(f, slices.CompactFunc(data, sameNumber), func(dst tile.Array[T], count tile.Array[int]) error { return arrays.Unique(f.dev, dst, count, src) })
}

func TestSelect(t *testing.T) {
	property(t, func(f fixture) {
		src, data := filled(f, f.affine, f.shape()...)
		keep := rare{oneOf[uint32](f, 0, 1, 50, 50, 100)}
		result := slices.DeleteFunc(data, func(v affine) bool { return !keep.Apply(v) })
		checkList(f, result, func(dst tile.Array[affine], count tile.Array[int]) error {
			return arrays.Select(f.dev, dst, count, src, keep)
		})
	}, func(f fixture) {
		shape := f.shape()
		masks := f.stretchable(shape)
		src, data := filled(f, numbers[uint8](f), shape...)
		mask, flags := filled(f, func() bool { return f.IntN(3) > 0 }, masks...)
		var result []uint8
		for i, v := range data {
			if flags[broadcastIndex(masks, shape, i)] {
				result = append(result, v)
			}
		}
		checkList(f, result, func(dst tile.Array[uint8], count tile.Array[int]) error {
			return arrays.Compress(f.dev, dst, count, src, mask)
		})
	}, checkUnique[float32], checkUnique[tile.BF16], func(f fixture) {
		type largest = [16]affine
		src, data := filled(f, inRuns(f, func() largest { return largest{15: f.affine()} }), 1+f.IntN(2000))
		checkList(f, slices.Compact(data), func(dst tile.Array[largest], count tile.Array[int]) error {
			return arrays.Unique(f.dev, dst, count, src)
		})
	})
}

func checkReduceByKey[K tile.Number](f fixture) {
	shape := f.shape()
	keys, keyData := filled(f, inRuns(f, numbers[K](f)), shape...)
	values, valueData := filled(f, f.affine, shape...)
	var runs []K
	var results []affine
	for i, key := range keyData {
		if i == 0 || !sameNumber(key, keyData[i-1]) {
			runs, results = append(runs, key), append(results, compose{}.Identity())
		}
		results[len(runs)-1] = compose{}.Apply(results[len(runs)-1], valueData[i])
	}
	checkList(f, runs, func(dstKeys tile.Array[K], count tile.Array[int]) error {
		dstValues, want := list(f, dstKeys.Len(), results)
		f.finish(arrays.ReduceByKey(f.dev, dstKeys, dstValues, count, keys, values, compose{}))
		equal(f, dstValues, want)
		return nil
	})
}

func TestReduceByKey(t *testing.T) { property(t, checkReduceByKey[float32], checkReduceByKey[uint8]) }

func checkHistogram[T tile.Number](f fixture) {
	src, data := filled(f, numbers[T](f), f.shape()...)
	bins, lo := oneOf(f, 1, 6, 256, 1000, 9000), float64(-f.IntN(50))
	hi := lo + oneOf(f, float64(bins), 3, 77.7)
	counts, _ := filled(f, f.Int, bins)
	f.finish(arrays.Histogram(f.dev, counts, src, lo, hi))
	want := make([]int, bins)
	for _, v := range data {
		if x := tile.Convert[float64](v); lo <= x && x < hi {
			want[int(math.Floor((x-lo)*float64(bins)/(hi-lo)))]++
		}
	}
	equal(f, counts, want)
}

func TestHistogram(t *testing.T) {
	property(t, checkHistogram[float32], checkHistogram[uint8], checkHistogram[int], checkHistogram[tile.F16])
}
