package arrays_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/gotiletest"
)

// BenchmarkGroupBy sorts pairs and sums the values of each key, on the default device and in plain Go.
func BenchmarkGroupBy(b *testing.B) {
	b.Run("int32", groupBy[int32])
	b.Run("int64", groupBy[int64])
}

func groupBy[K int32 | int64](b *testing.B) {
	const n = 5_000_000
	type pair struct {
		key   K
		value float32
	}
	for _, distinct := range []int{1000, 1_000_000} {
		random := rand.New(rand.NewPCG(*seed, 0))
		all := tabulate(distinct, func(int) K { return K(random.Uint64()) })
		pairs := tabulate(n, func(int) pair { return pair{all[random.IntN(distinct)], float32(random.IntN(100))} })
		sum := func(pairs []pair) map[K]float32 {
			totals := map[K]float32{}
			for _, p := range pairs {
				totals[p.key] += p.value
			}
			return totals
		}
		b.Run(fmt.Sprint(distinct, "/slices"), func(b *testing.B) {
			for b.Loop() {
				sorted := slices.Clone(pairs)
				slices.SortFunc(sorted, func(p, q pair) int { return cmp.Compare(p.key, q.key) })
				sum(sorted)
			}
		})
		b.Run(fmt.Sprint(distinct, "/arrays"), func(b *testing.B) {
			dev := must(gotile.Default())
			keys := gotiletest.FromSlice(b, dev, tabulate(n, func(i int) K { return pairs[i].key }))
			values := gotiletest.FromSlice(b, dev, tabulate(n, func(i int) float32 { return pairs[i].value }))
			sortedKeys, sortedValues, count := gotiletest.New[K](b, dev, n), gotiletest.New[float32](b, dev, n), gotiletest.New[int](b, dev)
			runs, totals := gotiletest.New[K](b, dev, distinct), gotiletest.New[float32](b, dev, distinct)
			run := func() {
				err := cmp.Or(arrays.SortByKey(dev, sortedKeys, sortedValues, keys, values, arrays.Ascending),
					arrays.ReduceByKey(dev, runs, totals, count, sortedKeys, sortedValues, arrays.Add[float32]{}), dev.Sync())
				if err != nil {
					b.Fatal(err)
				}
			}
			run()
			want := sum(pairs)
			found := slices.Sorted(maps.Keys(want))
			gotiletest.Equal(b, count, []int{len(found)})
			gotiletest.Equal(b, runs.Slice(0, 0, len(found)), found)
			gotiletest.Equal(b, totals.Slice(0, 0, len(found)), tabulate(len(found), func(i int) float32 { return want[found[i]] }))
			for b.Loop() {
				run()
			}
		})
	}
}
