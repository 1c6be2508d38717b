package arrays_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
)

type scaleAndAdd struct{ A float32 }

func (f scaleAndAdd) Apply(x, y float32) float32 { return f.A*x + y }

func ExampleMap2() {
	dev := must(gotile.Default())
	x, y := must(gotile.FromSlice(dev, []float32{1, 2}, 2, 1)), must(gotile.FromSlice(dev, []float32{1, 2, 3}))
	table, sums := must(gotile.New[float32](dev, 2, 3)), must(gotile.New[float32](dev, 2))

	err := errors.Join(
		arrays.Map2(dev, table, x, y, scaleAndAdd{A: 10}), // x is [2 1], y is [3] and table [2 3]
		arrays.Sum(dev, sums, table, 1),
	)

	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(gotile.ToSlice(table)), must(gotile.ToSlice(sums)))
	// Output: [11 12 13 21 22 23] [36 66]
}

func ExampleReduceByKey() {
	dev := must(gotile.Default())
	shops, sales := must(gotile.FromSlice(dev, []int32{7, 2, 7, 7, 2})), must(gotile.FromSlice(dev, []float32{1, 2, 3, 4, 5}))
	distinct, totals, count := must(gotile.New[int32](dev, 5)), must(gotile.New[float32](dev, 5)), must(gotile.New[int](dev))

	err := errors.Join(
		arrays.SortByKey(dev, shops, sales, shops, sales, arrays.Ascending),
		arrays.ReduceByKey(dev, distinct, totals, count, shops, sales, arrays.Add[float32]{}),
	)
	if err != nil {
		log.Fatal(err)
	}
	n := must(gotile.ToSlice(count))[0]
	fmt.Println(must(gotile.ToSlice(distinct.Slice(0, 0, n))), must(gotile.ToSlice(totals.Slice(0, 0, n))))

	// Output: [2 7] [7 8]
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
