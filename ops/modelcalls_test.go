package ops_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// modelCalls are those of training and serving, at a model's sizes.
func modelCalls() (calls []call) {
	type bf16 = tile.BF16
	const n = 2048
	type maker = func(shape ...int) tile.Array[bf16]
	add := func(name string, run func(t testing.TB, q gotile.Queue, of maker) error) {
		calls = append(calls, call{name, func(t testing.TB, q gotile.Queue) error {
			return run(t, q, func(shape ...int) tile.Array[bf16] { return stored[bf16](t, q, byRows, shape...) })
		}})
	}
	causal := ops.AttentionOptions{Causal: true}
	for _, d := range []int{64, 128} {
		for name, o := range map[string]ops.AttentionOptions{"causal": causal, "window": {Causal: true, Window: 512}, "cap": {Causal: true, Score: ops.SoftCap(30)}} {
			add(fmt.Sprint("both ways of attention ", d, " ", name), func(t testing.TB, q gotile.Queue, of maker) error {
				x, logSum := func() tile.Array[bf16] { return of(1, 4, n, d) }, stored[float32](t, q, byRows, 1, 4, n)
				return errors.Join(ops.AttentionWithLogSum(q, x(), logSum, x(), x(), x(), o), ops.AttentionBackward(q, x(), x(), x(), x(), x(), logSum, x(), x(), x(), o))
			})
		}
	}
	for _, tokens := range []int{1, 4, 8, 512} {
		add(fmt.Sprint("PagedAttention ", tokens), func(t testing.TB, q gotile.Queue, of maker) error {
			cache := ops.PagedCache[bf16]{Keys: of(2, 1, 16, 128), Values: of(2, 1, 16, 128), Table: stored[int32](t, q, byRows, 1, 512), Lengths: stored[int32](t, q, byRows, 1)}
			return ops.PagedAttention(q, of(1, 4, tokens, 128), of(1, 4, tokens, 128), cache, causal)
		})
		add(fmt.Sprint("MixtureOfExperts ", tokens), func(t testing.TB, q gotile.Queue, of maker) error {
			routes := ops.Routes{Experts: stored[int32](t, q, byRows, tokens, 4), Weights: stored[float32](t, q, byRows, tokens, 4)}
			return ops.MixtureOfExperts(q, of(tokens, n), of(tokens, n), ops.Experts[bf16]{GateUp: of(8, 512, n), Down: of(8, n, 256)}, routes)
		})
	}
	for _, width := range []int{768, 3584, 4096, 5120, 16384, 32000} {
		add(fmt.Sprint("the gradients of rows of ", width), func(t testing.TB, q gotile.Queue, of maker) error {
			x := func() tile.Array[bf16] { return of(64, width) }
			return errors.Join(ops.SoftmaxBackward(q, x(), x(), x()), ops.RMSNormBackward(q, x(), of(width), x(), x(), of(width), 1e-5),
				ops.LayerNormBackward(q, x(), of(width), of(width), x(), x(), of(width), 1e-5))
		})
	}
	add("RaggedMatMul", func(t testing.TB, q gotile.Queue, of maker) error {
		ends := stored[int32](t, q, byRows, 4)
		return errors.Join(ops.RaggedMatMul(q, of(n, n), of(n, 512), of(4, 512, n), ends), ops.RaggedMatMulBackward(q, of(4, 512, n), of(n, n), of(n, 512), ends))
	})
	for _, classes := range []int{32001, 50257, 128256, 151655, 201088, 262144} {
		add(fmt.Sprint("CrossEntropy of ", classes), func(t testing.TB, q gotile.Queue, of maker) error {
			x := func() tile.Array[bf16] { return of(8*classes).Reshape(8, classes) } // with no gaps, so that odd rows are peeled
			return ops.CrossEntropy(q, of(8), x(), of(8), x(), stored[int64](t, q, byRows, 8), -100)
		})
	}
	add("LatentAttention", func(t testing.TB, q gotile.Queue, of maker) error {
		cache := ops.LatentCache[bf16]{Latents: of(2, 64, 576), Table: stored[int32](t, q, byRows, 1, 512), Lengths: stored[int32](t, q, byRows, 1)}
		return ops.LatentAttention(q, of(1, 16, 1, 512), of(1, 16, 1, 576), cache, causal)
	})
	for _, d := range []int{64, 128, 256} {
		add(fmt.Sprint("LinearAttention ", d), func(t testing.TB, q gotile.Queue, of maker) error {
			x, y := func() tile.Array[bf16] { return of(1, 4, n, d) }, func() tile.Array[tile.F16] { return stored[tile.F16](t, q, byRows, 1, 4, n, d) }
			none, decay := tile.Array[float32]{}, stored[float32](t, q, byRows, 1, 4, n)
			return errors.Join(ops.LinearAttention(q, x(), none, x(), x(), x(), decay, 0), ops.LinearAttention(q, y(), none, y(), y(), y(), decay, 0))
		})
	}
	return calls
}
