package arrays_test

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestErrors(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[int] { return gotiletest.New[int](t, dev, shape...) }
	x, square, add, up := of(8), of(4, 4), arrays.Add[int]{}, arrays.Ascending
	bytes, huge, freed := gotiletest.New[int8](t, dev, 200), gotiletest.New[[200]byte](t, dev, 2), of(8)
	if err := gotile.Free(freed); err != nil {
		t.Fatal(err)
	}
	for want, err := range map[string]error{
		"arrays.Map2: y is [3], which does not broadcast to [4 4]":        arrays.Map2(dev, square, of(4, 1), of(3), add),
		"arrays.Map2: dst overlaps y":                                     arrays.Map2(dev, square, square, square.T(), add),
		"dst overlaps x":                                                  arrays.Map2(dev, square, square.Index(0, 0), square, add),
		"x is a zero Array":                                               arrays.Map2(dev, x, tile.Array[int]{}, x, add),
		"dst has a stride of 0 along axis 0":                              arrays.Fill(dev, x.Broadcast(2, 8), 1),
		"the queue is nil":                                                arrays.Iota(nil, x),
		"the device was not opened":                                       arrays.Sort(new(gotile.Device), x, x, up),
		"the array was freed":                                             arrays.CumSum(dev, x, freed, 0),
		"the function is nil":                                             arrays.Generate(dev, x, nil),
		"arrays.Scan: the function is nil":                                arrays.Scan(dev, x, x, nil, 0),
		"src is [8] and dst is [4 4], so src lacks axis 0":                arrays.Gather(dev, square, x, of(4), 0),
		"along axes [1] dst needs the shape [4] or [4 1], but it is [8]":  arrays.Sum(dev, x, square, 1),
		"src is [4 4], so it has no axis -1":                              arrays.Sum(dev, of(4), square, -1),
		"axis 0 is given twice":                                           arrays.Reduce(dev, of(4), square, add, 0, 0),
		"arrays.Min: dst overlaps src":                                    arrays.Min(dev, x.Index(0, 0), x),
		"none is least or greatest":                                       arrays.ArgMax(dev, x, of(8, 0), 1),
		"dst is of int8, which cannot hold the index 199":                 arrays.ArgSort(dev, bytes, of(200), up),
		"arrays.CumSum: dst overlaps src":                                 arrays.CumSum(dev, x.Slice(0, 1, 8), x.Slice(0, 0, 7), 0),
		"src is [], so it has no axis 0":                                  arrays.Sort(dev, of(), of(), up),
		"values needs the shape [8], but it is [7]":                       arrays.SortByKey(dev, x, of(8), x, of(7), up),
		"dstKeys overlaps dstValues":                                      arrays.SortByKey(dev, x, x, of(8), of(8), up),
		"dst asks for 9 elements of lines that have 8":                    arrays.TopK(dev, of(9), of(9), x),
		"index needs the shape [4 2], but it is [2]":                      arrays.BottomK(dev, of(4, 2), of(2), square),
		"arrays.Unique: dst overlaps src":                                 arrays.Unique(dev, x, of(), x),
		"dst needs one axis, but it is [4 4]":                             arrays.Unique(dev, square, of(), x),
		"count needs one element, but it is [2]":                          arrays.Unique(dev, x, of(2), square),
		"an element has 200 bytes, and the limit is 128":                  arrays.Unique(dev, huge.Slice(0, 0, 1), of(), huge.Slice(0, 1, 2)),
		"count overlaps values":                                           arrays.ReduceByKey(dev, of(8), of(8), x.Index(0, 0), of(8), x, add),
		"counts needs one axis, with an element for each bin":             arrays.Histogram(dev, of(0), x, 0, 1),
		"the range from 0 to 1e+308 is too wide":                          arrays.Histogram(dev, x, square, 0, 1e308),
		"the range needs finite ends with lo < hi, but it is from 0 to N": arrays.Histogram(dev, x, square, 0, math.NaN()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// These read an array.
type (
	lookUp    struct{ table tile.Array[int] }
	lookUpSum struct{ table tile.Array[int] }
	lookUpOf3 struct{ table tile.Array[int] }
	isListed  struct{ table tile.Array[int] }
)

func (f lookUp) Apply(i int) int          { return f.table.At(i) }
func (f lookUpSum) Apply(a, b int) int    { return a + b + f.table.At(0) }
func (f lookUpSum) Identity() int         { return -f.table.At(0) }
func (f lookUpOf3) Apply(i, j, k int) int { return f.table.At(i + j + k) }
func (f isListed) Apply(i int) bool       { return f.table.At(0) == i }

// Blocks would read what others are writing.
func TestAnOutputMayNotOverlapAnArrayInAFunction(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[int] { return gotiletest.New[int](t, dev, shape...) }
	x, one := of(8), of(1)
	for want, err := range map[string]error{
		"Map: dst overlaps an array in f":              arrays.Map(dev, x, x, lookUp{x}),
		"Map2: dst overlaps an array in f":             arrays.Map2(dev, x, of(8), of(8), lookUpSum{x}),
		"Map3: dst overlaps an array in f":             arrays.Map3(dev, x, x, x, x, lookUpOf3{x}),
		"Generate: dst overlaps an array in f":         arrays.Generate(dev, x, &lookUp{x.Step(0, -1)}),
		"Reduce: dst overlaps an array in op":          arrays.Reduce(dev, one, x, lookUpSum{one}),
		"s.Scan: dst overlaps an array in op":          arrays.Scan(dev, x, x, lookUpSum{x}, 0),
		"ExclusiveScan: dst overlaps an array in op":   arrays.ExclusiveScan(dev, x, of(8), lookUpSum{x}, 0),
		"Select: dst overlaps an array in keep":        arrays.Select(dev, x, one, of(8), isListed{x}),
		"Select: count overlaps an array in keep":      arrays.Select(dev, x, one, of(8), isListed{one}),
		"ReduceByKey: dstKeys overlaps an array in op": arrays.ReduceByKey(dev, x, of(8), one, of(8), of(8), lookUpSum{x}),
		"ByKey: dstValues overlaps an array in op":     arrays.ReduceByKey(dev, of(8), x, one, of(8), of(8), lookUpSum{x}),
		"ReduceByKey: count overlaps an array in op":   arrays.ReduceByKey(dev, of(8), x, one, of(8), of(8), lookUpSum{one}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	pairs := gotiletest.FromSlice(t, dev, []int{2, 10, 0, 11, 1, 12})
	even, odd := pairs.Step(0, 2), pairs.Slice(0, 1, 6).Step(0, 2)
	if err := arrays.Map(dev, even, even, lookUp{odd}); err != nil {
		t.Fatal(err)
	}
	if got, want := gotiletest.ToSlice(t, pairs), []int{12, 10, 10, 11, 11, 12}; !slices.Equal(got, want) {
		t.Errorf("with a table between the output's elements, got %v, want %v", got, want)
	}
}

func TestAnIndexOutOfRangeIsAFault(t *testing.T) {
	onDevices(t, func(f fixture) {
		index := gotiletest.FromSlice(f, f.dev, []int{0, 5, 1})
		err := cmp.Or(arrays.Gather(f.dev, index, gotiletest.New[int](f, f.dev, 5), index, 0), f.dev.Sync())
		if fault, ok := errors.AsType[*gotile.Fault](err); !ok || !strings.Contains(fault.Message, "index 5 is out of range") {
			f.Errorf("got %v", err)
		}
	})
}

// A graph keeps its temporaries and clears them at each replay. A call on a stream gives them back.
func TestGraphsAndTemporaries(t *testing.T) {
	onDevices(t, func(f fixture) {
		const n = 9000
		x, distinct, count := gotiletest.New[int16](f, f.dev, n), gotiletest.New[int16](f, f.dev, n), gotiletest.New[int](f, f.dev)
		steps := func(q gotile.Queue) error {
			return cmp.Or(arrays.Sort(q, x, x, arrays.Ascending), arrays.Unique(q, distinct, count, x))
		}
		try := func(launch func(gotile.Queue) error) {
			data := tabulate(n, func(int) int16 { return int16(f.IntN(n)) })
			f.finish(cmp.Or(gotile.Write(x, data), launch(f.dev)))
			want := slices.Compact(slices.Sorted(slices.Values(data)))
			equal(f, count, []int{len(want)})
			equal(f, distinct.Slice(0, 0, len(want)), want)
		}
		before := f.dev.Stats().BytesInUse
		if try(steps); f.dev.Stats().BytesInUse != before {
			f.Errorf("%d bytes are in use, after %d", f.dev.Stats().BytesInUse, before)
		}
		graph, err := f.dev.Capture(steps)
		f.finish(err)
		for range 2 {
			runtime.GC()
			try(graph.Launch)
		}
	})
}

func TestOneElement(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	x, y, count := gotiletest.New[int](t, dev), gotiletest.New[int](t, dev), gotiletest.New[int](t, dev)
	list := gotiletest.New[int](t, dev, 1)
	if err := cmp.Or(arrays.Fill(dev, x, 3), arrays.Map2(dev, x, x, x, arrays.Mul[int]{}), arrays.Sum(dev, y, x), arrays.Unique(dev, list, count, y)); err != nil {
		t.Fatal(err)
	}
	gotiletest.Equal(t, list, []int{9})
	gotiletest.Equal(t, count, []int{1})
}

func TestNoLinesNeedNoMemory(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	x := gotiletest.New[int](t, dev, 0, 1<<50)
	if err := arrays.ArgSort(dev, x, x, arrays.Ascending); err != nil {
		t.Fatal(err)
	}
}
