package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/examples/nearest/search"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// An algorithm is a use of package arrays on m·n float32s, as one line.
type algorithm struct {
	name  string
	bytes float64 // that it must read and write, for each element
	goals []goal
	setUp func(s *setup, m, n int)
}

var (
	atCopySpeed = []goal{{"eager|static", 1}, {"copy", 0}}
	besideCUB   = []goal{{"eager", 0.8}}
)

var algorithms = []algorithm{
	{"map", 12, atCopySpeed, func(s *setup, m, n int) {
		x, y, out := random[float32](s, 1, m, n), random[float32](s, 1, m, n), zeros[float32](s, m, n)
		s.pose("elementwise", nil)
		compete(s, "gotile", out, func(q gotile.Queue) error { return arrays.Map2(q, out, x, y, arrays.Add[float32]{}) })
	}},
	{"sum", 4, atCopySpeed, func(s *setup, m, n int) {
		x, out := wholeNumbers(s, m*n), zeros[float32](s, 1)
		s.pose("total", nil)
		compete(s, "gotile", out, func(q gotile.Queue) error { return arrays.Sum(q, out, x) })
	}},
	{"argmax", 4, atCopySpeed, func(s *setup, m, n int) {
		x, out := keys(s, m*n), zeros[int](s, 1)
		s.pose("argmax", nil)
		compete(s, "gotile", out, func(q gotile.Queue) error { return arrays.ArgMax(q, out, x) })
	}},
	{"scan", 8, atCopySpeed, func(s *setup, m, n int) {
		x, out := wholeNumbers(s, m*n), zeros[float32](s, m*n)
		s.pose("cumsum", map[string]any{"width": n})
		compete(s, "gotile", out.Reshape(m, n), func(q gotile.Queue) error { return arrays.CumSum(q, out, x, 0) })
	}},
	{"select", 6, atCopySpeed, func(s *setup, m, n int) {
		x, out, count := keys(s, m*n), zeros[float32](s, m*n), zeros[int](s)
		s.pose("positives", map[string]any{"width": n})
		compete(s, "gotile", out.Reshape(m, n).Slice(0, 0, m/4), func(q gotile.Queue) error { return arrays.Select(q, out, count, x, positive{}) })
	}},
	{"sort", 8, besideCUB, func(s *setup, m, n int) {
		x, out := keys(s, m*n), zeros[float32](s, m*n)
		s.pose("sort", map[string]any{"width": n, "result": "values"})
		compete(s, "gotile", out.Reshape(m, n), func(q gotile.Queue) error { return arrays.Sort(q, out, x, arrays.Ascending) })
	}},
	{"sortbykey", 24, besideCUB, func(s *setup, m, n int) { competeSortByKey(s, n, m*n) }},
	{"top10", 4, besideCUB, func(s *setup, m, n int) { competeTopK(s, 1, m*n, 10) }},
	{"top1000", 4, besideCUB, func(s *setup, m, n int) { competeTopK(s, 1, m*n, min(1000, m*n)) }},
}

func algorithmRows(z sizer) (rows []row) {
	for _, a := range algorithms {
		for _, side := range []int{1 << 10, 1 << 11, 3001, 1 << 12, 1 << 13, 1 << 14} {
			n := z.of(side)
			rows = append(rows, row{
				name: fmt.Sprintf("arrays/%s/%d", a.name, side*side), unit: traffic, work: a.bytes * volume(n, n), goals: a.goals,
				setUp: func(s *setup) { a.setUp(s, n, n) },
			})
		}
	}
	for _, size := range [][3]int{{1024, 128256, 50}, {65536, 256, 8}} {
		m, n, k := z.of(size[0]), z.of(size[1]), size[2]
		rows = append(rows, row{
			name: fmt.Sprintf("arrays/top%d/%dx%d", k, size[0], size[1]), unit: traffic, work: 4 * volume(m, n), goals: besideCUB,
			setUp: func(s *setup) { competeTopK(s, m, n, k) },
		})
	}
	for _, size := range [][2]int{{65536, 256}, {16384, 1000}, {4096, 4096}, {128, 128256}} {
		m, n := z.of(size[0]), z.of(size[1])
		rows = append(rows, row{
			name: fmt.Sprintf("arrays/sortbykey/%dx%d", size[0], size[1]), unit: traffic, work: 24 * volume(m, n), goals: besideCUB,
			setUp: func(s *setup) { competeSortByKey(s, n, m, n) },
		})
	}
	for _, size := range [][2]int{{1, 128}, {64, 128}, {1024, 128}, {256, 768}} {
		r := nearestRow(z.of(size[0]), z.of(1_000_000), z.of(size[1]))
		r.name = fmt.Sprintf("nearest/%dx%d", size[0], size[1])
		rows = append(rows, r)
	}
	return rows
}

// competeSortByKey takes for values the indices that PyTorch's sort carries. They are checked in rows of the given width.
func competeSortByKey(s *setup, width int, shape ...int) {
	x, sorted, values, out := keys(s, shape...), zeros[float32](s, shape...), zeros[int](s, shape...), zeros[int](s, shape...)
	positions := zeros[int](s, shape[len(shape)-1])
	check(cmp.Or(arrays.Iota(s.dev, positions), ops.Copy(s.dev, values, positions.Broadcast(shape...))))
	s.pose("sort", map[string]any{"width": width, "result": "indices"})
	compete(s, "gotile", out.Reshape(out.Len()/width, width), func(q gotile.Queue) error { return arrays.SortByKey(q, sorted, out, x, values, arrays.Ascending) })
}

func competeTopK(s *setup, m, n, k int) {
	x, out, index := keys(s, m, n), zeros[float32](s, m, k), zeros[int](s, m, k)
	s.pose("topk", map[string]any{"k": k})
	compete(s, "gotile", out, func(q gotile.Queue) error { return arrays.TopK(q, out, index, x) })
}

func nearestRow(queries, vectors, d int) row {
	const k = 10
	return row{
		unit: flops, work: 2 * volume(queries, vectors, d), goals: []goal{{"eager", 1}},
		setUp: func(s *setup) {
			x, all := random[tile.BF16](s, 1, queries, d), random[tile.BF16](s, 1, vectors, d)
			found := must(search.New(s.dev, all, queries, k))
			s.pose("nearest", map[string]any{"k": k})
			compete(s, "gotile", found.Scores, func(q gotile.Queue) error { return found.Run(q, x) })
		},
	}
}

// keys adds two inputs, since noise alone has too few values to try a sort.
func keys(s *setup, shape ...int) tile.Array[float32] {
	coarse, fine := random[float32](s, 1, shape...), random[float32](s, math.Pi/1024, shape...)
	s.touched -= bytesOf(fine)
	check(arrays.Map2(s.dev, coarse, coarse, fine, arrays.Add[float32]{}))
	return coarse
}

// wholeNumbers adds an input whose sums are exact in any order.
func wholeNumbers(s *setup, n int) tile.Array[float32] {
	x := random[float32](s, 1, n)
	check(arrays.Map(s.dev, x, x, rounded{}))
	return x
}

type (
	rounded  struct{}
	positive struct{}
)

func (rounded) Apply(x float32) float32 { return mathf.RoundToEven(x) }
func (positive) Apply(x float32) bool   { return x > 0 }
