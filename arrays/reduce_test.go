package arrays_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// reduction draws the axes to pass, the shape of the result, and the elements that go into each of its own.
func (f fixture) reduction(shape []int) (axes, result []int, members [][]int) {
	axes = f.Perm(len(shape))[:f.IntN(len(shape)+1)]
	reduced, keep := axes, f.IntN(2) == 0
	if len(axes) == 0 {
		reduced = f.Perm(len(shape))
	}
	for axis, extent := range shape {
		if !slices.Contains(reduced, axis) {
			result = append(result, extent)
		} else if keep {
			result = append(result, 1)
		}
	}
	f.Log("axes", axes)
	return axes, result, groups(shape, reduced...)
}

func fold[T any](values []T, op arrays.Op[T]) T {
	total := op.Identity()
	for _, v := range values {
		total = op.Apply(total, v)
	}
	return total
}

func checkReduce(f fixture) {
	shape := f.shape()
	src, data := filled(f, f.affine, shape...)
	axes, result, members := f.reduction(shape)
	dst := blank[affine](f, result...)
	f.finish(arrays.Reduce(f.dev, dst, src, compose{}, axes...))
	equal(f, dst, tabulate(len(members), func(i int) affine { return fold(picked(data, members[i]), compose{}) }))
}

// checkSum adds small whole numbers, whose sums are exact in any order.
func checkSum[To, From tile.Number](f fixture) {
	shape := f.shape()
	src, data := filled(f, small[From](f), shape...)
	axes, result, members := f.reduction(shape)
	dst := blank[To](f, result...)
	f.finish(arrays.Sum(f.dev, dst, src, axes...))
	equal(f, dst, tabulate(len(members), func(i int) To {
		sum := 0
		for _, at := range members[i] {
			sum += tile.Convert[int](data[at])
		}
		return tile.Convert[To](sum)
	}))
}

func TestReduce(t *testing.T) {
	property(t, checkReduce, checkSum[float32, float32], checkReduce, checkSum[int, uint8], checkSum[tile.BF16, tile.BF16],
		checkSum[int8, int64], checkSum[float64, tile.F16], checkSum[float32, uint32])
}

// checkExtremes compares Ts as Ws.
func checkExtremes[T tile.Number, W arrays.Real](f fixture) {
	shape := f.shape()
	for axis := range shape {
		shape[axis] = max(shape[axis], 1)
	}
	src, data := filled(f, numbers[T](f), shape...)
	axes, result, members := f.reduction(shape)
	best, place, extreme := arrays.Max[T], arrays.ArgMax[int32, T], slices.Max[[]W]
	if f.IntN(2) == 0 {
		best, place, extreme = arrays.Min, arrays.ArgMin, slices.Min
	}
	dst, index := blank[T](f, result...), blank[int32](f, result...)
	f.finish(cmp.Or(best(f.dev, dst, src, axes...), place(f.dev, index, src, axes...)))
	want, wantIndex := []T{}, []int32{}
	for _, group := range members {
		values := tabulate(len(group), func(i int) W { return tile.Convert[W](data[group[i]]) })
		v := extreme(values)
		want = append(want, tile.Convert[T](v))
		wantIndex = append(wantIndex, int32(slices.IndexFunc(values, func(other W) bool { return cmp.Compare(v, other) == 0 })))
	}
	equal(f, dst, want)
	equal(f, index, wantIndex)
}

func TestExtremes(t *testing.T) {
	property(t, checkExtremes[float32, float32], checkExtremes[tile.BF16, float32], checkExtremes[uint64, uint64], checkExtremes[int8, int8],
		checkExtremes[float64, float64], checkExtremes[int, int], checkExtremes[uint32, uint32], checkExtremes[tile.E4M3, float32])
}

// tile.Convert makes no E5M2 that is infinite, so the drawn cases have none.
func TestExtremesKeepInfinities(t *testing.T) {
	onDevices(t, func(f fixture) {
		const greatest, infinity, minus = 0x7b, 0x7c, 0x80
		src := gotiletest.FromSlice(f, f.dev, []uint8{0, infinity, minus | infinity, minus | infinity, greatest, 0}, 3, 2)
		dst := gotiletest.New[uint8](f, f.dev, 3)
		f.finish(arrays.Max(f.dev, tile.Reinterpret[tile.E5M2](dst), tile.Reinterpret[tile.E5M2](src), 1))
		equal(f, dst, []uint8{infinity, minus | infinity, greatest})
	})
}

// bulky is so large that a tile has room for one.
type (
	bulky     [2049]int64
	firstUsed struct{}
)

func (firstUsed) Identity() bulky { return bulky{} }

func (firstUsed) Apply(a, b bulky) bulky {
	if a[0] == 0 {
		return b
	}
	return a
}

func TestReduceOfBulkyElementsEnds(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	data, dst := []bulky{{}, {1, 2}, {3, 4}}, gotiletest.New[bulky](t, dev)
	if err := arrays.Reduce(dev, dst, gotiletest.FromSlice(t, dev, data), firstUsed{}); err != nil {
		t.Fatal(err)
	}
	gotiletest.Equal(t, dst, data[1:2])
}

// scanned returns the results of op along an axis, up to each element or up to the one before.
func scanned[T any](data []T, shape []int, axis int, op arrays.Op[T], exclusive bool) []T {
	want := make([]T, len(data))
	for _, line := range groups(shape, axis) {
		total := op.Identity()
		for _, i := range line {
			if want[i], total = total, op.Apply(total, data[i]); !exclusive {
				want[i] = total
			}
		}
	}
	return want
}

func checkScan[T any](op arrays.Op[T], values func(fixture) func() T) func(fixture) {
	return func(f fixture) {
		shape := f.shape()
		src, data := filled(f, values(f), shape...)
		dst, axis, exclusive, scan := outputFor(f, src, shape), f.longAxis(shape), f.IntN(2) == 0, arrays.Scan[T]
		if exclusive {
			scan = arrays.ExclusiveScan
		}
		f.finish(scan(f.dev, dst, src, op, axis))
		equal(f, dst, scanned(data, shape, axis, op, exclusive))
	}
}

// longAxis draws an axis, which is mostly the longest.
func (f fixture) longAxis(shape []int) int {
	return oneOf(f, slices.Index(shape, slices.Max(shape)), f.IntN(len(shape)))
}

func checkCumSum[To, From tile.Number](f fixture) {
	shape := f.shape()
	src, data := filled(f, small[From](f), shape...)
	dst, axis := blank[To](f, shape...), f.longAxis(shape)
	f.finish(arrays.CumSum(f.dev, dst, src, axis))
	sums := scanned(tabulate(len(data), func(i int) int { return tile.Convert[int](data[i]) }), shape, axis, arrays.Add[int]{}, false)
	equal(f, dst, tabulate(len(sums), func(i int) To { return tile.Convert[To](sums[i]) }))
}

func TestScan(t *testing.T) {
	composing := checkScan(compose{}, func(f fixture) func() affine { return f.affine })
	property(t, composing, checkCumSum[float32, float32], checkCumSum[int, int8], checkScan(arrays.Maximum[float64]{}, numbers[float64]),
		composing, checkCumSum[tile.F16, tile.F16], checkScan(arrays.Mul[int32]{}, numbers[int32]), checkScan(arrays.Minimum[uint8]{}, numbers[uint8]),
		checkScan(arrays.Add[int]{}, numbers[int]), checkScan(arrays.Add[uint32]{}, numbers[uint32]), checkScan(arrays.Maximum[uint64]{}, numbers[uint64]))
}

func TestSumsOfFloatsAreCloseAndRepeat(t *testing.T) {
	onDevices(t, func(f fixture) {
		n := 1 << 16
		if f.dev.Handle() != 0 {
			n = 1 << 23
		}
		data := tabulate(n, func(int) float32 { return f.Float32() })
		want := scanned(tabulate(n, func(i int) float64 { return float64(data[i]) }), []int{n}, 0, arrays.Add[float64]{}, false)
		src, sums, sum := gotiletest.FromSlice(f, f.dev, data), gotiletest.New[float32](f, f.dev, n), gotiletest.New[float32](f, f.dev)
		add := func() { f.finish(cmp.Or(arrays.CumSum(f.dev, sums, src, 0), arrays.Sum(f.dev, sum, src))) }
		add()
		gotiletest.Near(f, sum, want[n-1:], gotiletest.Tolerance{Rel: 4 * 0x1p-24})
		gotiletest.Near(f, sums, want, gotiletest.Tolerance{Rel: math.Sqrt(8192) * 0x1p-24}) // the cpu device scans a tile in a row
		firstSums, firstSum := gotiletest.ToSlice(f, sums), gotiletest.ToSlice(f, sum)
		for range 2 {
			add()
			equal(f, sums, firstSums)
			equal(f, sum, firstSum)
		}
	})
}
