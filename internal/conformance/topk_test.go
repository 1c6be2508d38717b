package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/gotile/gotile/tile"
)

func TestTopK(t *testing.T) { topKSuite().test(t) }

func topKSuite() (s suite) {
	s.add("topk/order", func(r *rig) {
		nan, inf, negativeZero := float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))
		x := of(r, -inf, negativeZero, 2, nan, 0, inf, 2, -nan, -1, -inf).Reshape(1, 10)
		k := greatest[float32]{M: 1, N: 10, Axis: 1, K: 10, X: x, Values: zeros[float32](r, 1, 10), Places: zeros[int](r, 1, 10)}
		r.run(k)
		want(r, k.Places, 3, 7, 5, 2, 6, 1, 4, 8, 0, 9)
		want(r, tile.Reinterpret[uint32](k.Values).Slice(1, 5, 7), 1<<31, 0)
	})
	addTopK[float32](&s, 4, 128, 1, 8)
	addTopK[float32](&s, 1, 2048, 1, 3)
	addTopK[tile.BF16](&s, 60, 5, 0, 6)
	addTopK[tile.E5M2](&s, 2, 96, 1, 70)
	addTopK[float64](&s, 3, 8, 1, 1)
	addTopK[int8](&s, 2, 32, 1, 32)
	addTopK[uint64](&s, 2, 64, 1, 33)
	return s
}

// addTopK draws from so few values that many are equal, and has the least and greatest of the type among them.
func addTopK[T tile.Number](s *suite, m, n, axis, k int) {
	s.add(fmt.Sprintf("topk/%T/%dx%d/%d", *new(T), m, n, k), func(r *rig) {
		rare := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}
		x := generate(r, func(int) T {
			if r.rand.IntN(n) < 3 {
				return tile.Convert[T](rare[r.rand.IntN(len(rare))])
			}
			return tile.Convert[T](float64(r.rand.IntN(40) - 30))
		}, m, n)
		shape := []int{m, n}
		shape[axis] = k
		r.run(greatest[T]{M: m, N: n, Axis: axis, K: k, X: x, Values: zeros[T](r, shape...), Places: zeros[int](r, shape...)})
	})
}

type greatest[T tile.Number] struct {
	one
	M, N, Axis, K int `tile:"const"`
	X, Values     tile.Array[T]
	Places        tile.Array[int]
}

func (k greatest[T]) Run(tile.Block) {
	values, places := k.X.Tiled(k.M, k.N).Load(0, 0).TopK(k.Axis, k.K)
	put2(k.Values, values)
	put2(k.Places, places)
}
