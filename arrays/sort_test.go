package arrays_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// lines draws a shape whose last axis is mostly the longest.
func (f fixture) lines() []int {
	shape := f.shape()
	axis, last := f.longAxis(shape), len(shape)-1
	shape[axis], shape[last] = shape[last], shape[axis]
	return shape
}

// firstOfLines returns where the first k elements of each sorted line of n come from: in the array, and in the line. It compares Ks as Ws.
func firstOfLines[W cmp.Ordered, K any](data []K, convert func(K) W, n, k int, order arrays.Order) (from []int, index []int32) {
	keys := tabulate(len(data), func(i int) W { return convert(data[i]) })
	for line := range slices.Chunk(tabulate(len(data), func(i int) int { return i }), max(n, 1)) {
		slices.SortFunc(line, func(i, j int) int {
			if order == arrays.Descending {
				return cmp.Or(cmp.Compare(keys[j], keys[i]), i-j)
			}
			return cmp.Or(cmp.Compare(keys[i], keys[j]), i-j)
		})
		from = append(from, line[:k]...)
	}
	return from, tabulate(len(from), func(i int) int32 { return int32(from[i] % n) })
}

func checkSort[K tile.Number, W arrays.Real](f fixture) {
	shape, order := f.lines(), oneOf(f, arrays.Ascending, arrays.Descending)
	src, data := filled(f, numbers[K](f), shape...)
	dst, n := outputFor(f, src, shape), shape[len(shape)-1]
	from, index := firstOfLines(data, tile.Convert[W, K], n, n, order)
	switch f.IntN(4) {
	case 0:
		f.finish(arrays.Sort(f.dev, dst, src, order))
	case 1:
		places := blank[int32](f, shape...)
		f.finish(arrays.ArgSort(f.dev, places, src, order))
		equal(f, places, index)
		return
	case 2:
		checkValues(f, dst, src, order, shape, from, f.affine)
	default:
		checkValues(f, dst, src, order, shape, from, func() [3]affine { return [3]affine{f.affine(), f.affine(), f.affine()} })
	}
	if got, want := bytesOf(gotiletest.ToSlice(f, dst)), bytesOf(picked(data, from)); !slices.Equal(got, want) { // even a NaN keeps its bits
		equal(f, dst, picked(data, from))
		f.Error("the bits differ")
	}
}

func checkValues[K tile.Number, V any](f fixture, dst, src tile.Array[K], order arrays.Order, shape, from []int, value func() V) {
	values, data := filled(f, value, shape...)
	dstValues := outputFor(f, values, shape)
	f.finish(arrays.SortByKey(f.dev, dst, dstValues, src, values, order))
	equal(f, dstValues, picked(data, from))
}

func TestSort(t *testing.T) {
	property(t, checkSort[float32, float32], checkSort[int8, int8], checkSort[tile.BF16, float32], checkSort[int, int], checkSort[float64, float64],
		checkSort[tile.E5M2, float32], checkSort[uint32, uint32], checkSort[tile.E4M3, float32], checkSort[tile.F16, float32], checkSort[tile.TF32, float32])
}

// A float32 that is viewed as a TF32 has low bits, which do not count.
func TestSortOfTF32GoesByValue(t *testing.T) {
	onDevices(t, func(f fixture) {
		const one, infinity, minusZero = 0x3f800000, 0x7f800000, 0x80000000
		src := gotiletest.FromSlice(f, f.dev, []uint32{one + 1<<13, one + 1<<13 - 1, infinity + 1, one, 0, minusZero + 7})
		index := gotiletest.New[int32](f, f.dev, 6)
		f.finish(arrays.ArgSort(f.dev, index, tile.Reinterpret[tile.TF32](src), arrays.Ascending))
		equal(f, index, []int32{4, 5, 1, 3, 0, 2})
	})
}

func checkTopK[K tile.Number, W arrays.Real](f fixture) {
	shape, order, first := f.lines(), arrays.Descending, arrays.TopK[K, int32]
	if f.IntN(2) == 0 {
		order, first = arrays.Ascending, arrays.BottomK
	}
	last := len(shape) - 1
	k := min(oneOf(f, 1, 2, 10, 10, 100, 1500, f.IntN(shape[last]+1)), shape[last])
	f.Log("k", k)
	src, data := filled(f, numbers[K](f), shape...)
	dst, places := blank[K](f, with(shape, last, k)...), blank[int32](f, with(shape, last, k)...)
	f.finish(first(f.dev, dst, places, src))
	from, index := firstOfLines(data, tile.Convert[W, K], shape[last], k, order)
	equal(f, places, index)
	equal(f, dst, picked(data, from))
}

func TestTopK(t *testing.T) {
	property(t, checkTopK[float32, float32], checkTopK[uint8, uint8], checkTopK[tile.F16, float32], checkTopK[int64, int64])
}
