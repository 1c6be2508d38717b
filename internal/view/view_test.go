package view

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/gotile/gotile/internal/diag"
	"pgregory.net/rapid"
)

func bytesOf(shape ...int) View { return View{Buffer: new(Buffer)}.RowMajor(shape) }

func slice(v View, axis, lo, hi int) View { v.Slice(1, axis, lo, hi); return v }
func chunk(v View, axis, i, n int) View   { v.Chunk(1, axis, i, n); return v }
func step(v View, axis, n int) View       { v.Step(1, axis, n); return v }
func index(v View, axis, i int) View      { v.Index(1, axis, i); return v }

// addresses lists the elements of a view of bytes, in row-major order.
func addresses(v View) []int {
	if v.Axes == 0 {
		return []int{v.Offset}
	}
	var all []int
	for i := range v.Dims[0] {
		all = append(all, addresses(index(v, 0, i))...)
	}
	return all
}

func fails(f func()) (failed bool) {
	defer func() {
		if r := recover(); r != nil {
			_, failed = r.(diag.Failure), true
		}
	}()
	f()
	return false
}

// Reshape succeeds exactly when some strides visit the same elements in the same order.
func TestReshapeFindsStridesWheneverTheyExist(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := bytesOf(rapid.SliceOfN(rapid.IntRange(1, 6), 0, 4).Draw(t, "shape")...)
		for axis := range v.Axes {
			v.Step(1, axis, rapid.SampledFrom([]int{1, 1, 1, -1, 2}).Draw(t, "step"))
		}
		if rapid.Bool().Draw(t, "permute") {
			v = v.Permute(rapid.Permutation([]int{0, 1, 2, 3}[:v.Axes]).Draw(t, "axes"))
		}
		want, shape := addresses(v), []int{v.Len()}
		for range 3 {
			if factor := rapid.IntRange(1, 6).Draw(t, "factor"); shape[0]%factor == 0 {
				shape[0] /= factor
				shape = append(shape, factor)
			}
		}
		only := v.RowMajor(shape)
		for axis := range shape {
			only.Strides[axis] = want[only.Strides[axis]%len(want)] - want[0]
		}
		possible := slices.Equal(addresses(only), want)
		var got []int
		if failed := fails(func() { got = addresses(v.Reshape(shape)) }); failed == possible || possible && !slices.Equal(got, want) {
			t.Fatalf("%v to %v: possible %v, got %v, want %v", v, shape, possible, got, want)
		}
	})
}

func TestViewsSelect(t *testing.T) {
	row, pairs := bytesOf(5), bytesOf(2, 2)
	pairs.Slice(2, 1, 1, 2)
	for name, c := range map[string]struct {
		view View
		want []int
	}{
		"slice":        {slice(row, 0, 1, 3), []int{1, 2}},
		"short chunk":  {chunk(row, 0, 2, 2), []int{4}},
		"far chunk":    {chunk(row, 0, 1<<62, 4), nil},
		"huge chunk":   {chunk(row, 0, 0, math.MaxInt), []int{0, 1, 2, 3, 4}},
		"step":         {step(row, 0, 2), []int{0, 2, 4}},
		"back step":    {step(row, 0, -3), []int{4, 1}},
		"longest step": {step(row, 0, math.MinInt), []int{4}},
		"empty step":   {step(bytesOf(0), 0, -1), nil},
		"broadcast":    {bytesOf(2, 1).Broadcast([]int{2, 2, 2}), []int{0, 0, 1, 1, 0, 0, 1, 1}},
		"reinterpret":  {pairs.Reinterpret(2, 1), []int{2, 3, 6, 7}},
	} {
		if got := addresses(c.view); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestBadViewsFail(t *testing.T) {
	m := bytesOf(4, 6)
	for name, f := range map[string]func(){
		"zero view":           func() { slice(View{}, 0, 0, 0) },
		"axis":                func() { index(m, 2, 0) },
		"reversed bounds":     func() { slice(m, 0, 3, 2) },
		"negative chunk":      func() { chunk(m, 0, -1, 2) },
		"zero step":           func() { step(m, 0, 0) },
		"repeated axis":       func() { m.Permute([]int{1, 1}) },
		"negative extents":    func() { m.Reshape([]int{-4, -6}) },
		"wrapped product":     func() { m.Reshape([]int{1<<61 + 3, 8}) },
		"negative broadcast":  func() { m.Broadcast([]int{-1, 4, 6}) },
		"ragged reinterpret":  func() { m.Reinterpret(1, 4) },
		"shifted reinterpret": func() { slice(m, 1, 1, 5).Reinterpret(1, 2) },
	} {
		if !fails(f) {
			t.Errorf("%s did not fail", name)
		}
	}
}

func TestGridLimits(t *testing.T) {
	for _, counts := range [][]int{nil, {1, 1, 1, 1}, {0, -1}, {1 << 31}, {1 << 32, 1 << 32}} {
		if _, err := NewGrid(counts).Counts(); err == nil {
			t.Errorf("%v is accepted", counts)
		}
	}
	if got, err := NewGrid([]int{1, math.MaxInt32}).Counts(); err != nil || got != [3]int{1, math.MaxInt32, 1} {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEqualViewsPackAlike(t *testing.T) {
	v := bytesOf(3, 5)
	first := v.Pack()
	for n := range 4 * len(recent) { // which push it out of the cache
		if w := v.RowMajor([]int{n}); w.Pack().Unpack() != w {
			t.Fatalf("%v does not come back", w)
		}
	}
	if runtime.GC(); v.Pack() != first {
		t.Error("the view packs otherwise than it did")
	}
}
