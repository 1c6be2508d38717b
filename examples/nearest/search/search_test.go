package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// Whole coordinates make every score exact. All scores are negative, so padding would win if it took part.
func TestSearch(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const queries, d = 3, 72
		random := rand.New(rand.NewPCG(1, 2))
		draw := func(rows, sign int) (tile.Array[tile.BF16], []tile.BF16) {
			data := make([]tile.BF16, rows*d)
			for i := range data {
				data[i] = tile.Convert[tile.BF16](sign * random.IntN(100))
			}
			return gotiletest.FromSlice(t, dev, data, rows, d), data
		}
		for _, size := range []struct{ n, k int }{{9*group + 5, 4}, {7, 7}} {
			x, xs := draw(queries, 1)
			vectors, all := draw(size.n, -1)
			s, err := New(dev, vectors, queries, size.k)
			if err != nil {
				t.Fatal(err)
			} else if err := cmp.Or(s.Run(dev, x), dev.Sync()); err != nil {
				t.Fatal(err)
			}
			for i := range queries {
				scores, ids := make([]float32, size.n), make([]int, size.n)
				for id := range ids {
					ids[id] = id
					for j := range d {
						scores[id] += xs[i*d+j].Float32() * all[id*d+j].Float32()
					}
				}
				slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
				slices.SortFunc(scores, func(a, b float32) int { return cmp.Compare(b, a) })
				gotiletest.Equal(t, s.IDs.Index(0, i), ids[:size.k])
				gotiletest.Equal(t, s.Scores.Index(0, i), scores[:size.k])
			}
		}
	})
}

// The last vector is alone in its group, and its padding must lose even to scores of -Inf and NaN.
func TestIDsAreRowsWhateverTheScores(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		of, low := tile.Convert[tile.BF16, float64], float32(math.Inf(-1))
		vectors := gotiletest.FromSlice(t, dev, append(slices.Repeat([]tile.BF16{of(-1e30)}, group), of(0)), group+1, 1)
		x := gotiletest.FromSlice(t, dev, []tile.BF16{of(1e30), of(math.NaN())}, 2, 1)
		for _, queries := range []int{2, 0} {
			s, err := New(dev, vectors, queries, 2)
			if err != nil {
				t.Fatal(err)
			} else if err := cmp.Or(s.Run(dev, x.Slice(0, 0, queries)), dev.Sync()); err != nil {
				t.Fatal(err)
			}
			gotiletest.Equal(t, s.IDs, []int{group, 0, 0, 1}[:2*queries])
			gotiletest.Equal(t, s.Scores, []float32{0, low, low, low}[:2*queries])
		}
	})
}
