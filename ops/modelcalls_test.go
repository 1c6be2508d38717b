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
		add(fmt.Sprint("AttentionBackward ", d), func(t testing.TB, q gotile.Queue, of maker) error {
			x := func() tile.Array[bf16] { return of(1, 4, n, d) }
			return ops.AttentionBackward(q, x(), x(), x(), x(), x(), stored[float32](t, q, byRows, 1, 4, n), x(), x(), x(), causal)
		})
	}
	for _, tokens := range []int{1, 512} {
		add(fmt.Sprint("PagedAttention ", tokens), func(t testing.TB, q gotile.Queue, of maker) error {
			cache := ops.PagedCache[bf16]{Keys: of(2, 1, 16, 128), Values: of(2, 1, 16, 128), Table: stored[int32](t, q, byRows, 1, 512), Lengths: stored[int32](t, q, byRows, 1)}
			return ops.PagedAttention(q, of(1, 4, tokens, 128), of(1, 4, tokens, 128), cache, causal)
		})
		add(fmt.Sprint("MixtureOfExperts ", tokens), func(t testing.TB, q gotile.Queue, of maker) error {
			routes := ops.Routes{Experts: stored[int32](t, q, byRows, tokens, 4), Weights: stored[float32](t, q, byRows, tokens, 4)}
			return ops.MixtureOfExperts(q, of(tokens, n), of(tokens, n), ops.Experts[bf16]{GateUp: of(8, 512, n), Down: of(8, n, 256)}, routes)
		})
	}
	add("the gradients of rows", func(t testing.TB, q gotile.Queue, of maker) error {
		x := func() tile.Array[bf16] { return of(64, 2*n) }
		return errors.Join(ops.SoftmaxBackward(q, x(), x(), x()), ops.RMSNormBackward(q, x(), of(2*n), x(), x(), of(2*n), 1e-5),
			ops.LayerNormBackward(q, x(), of(2*n), of(2*n), x(), x(), of(2*n), 1e-5))
	})
	add("CrossEntropy", func(t testing.TB, q gotile.Queue, of maker) error {
		return ops.CrossEntropy(q, of(8), of(8, 128256), of(8), of(8, 128256), stored[int64](t, q, byRows, 8), -100)
	})
	add("LatentAttention", func(t testing.TB, q gotile.Queue, of maker) error {
		cache := ops.LatentCache[bf16]{Latents: of(2, 64, 576), Table: stored[int32](t, q, byRows, 1, 512), Lengths: stored[int32](t, q, byRows, 1)}
		return ops.LatentAttention(q, of(1, 16, 1, 512), of(1, 16, 1, 576), cache, causal)
	})
	add("LinearAttention", func(t testing.TB, q gotile.Queue, of maker) error {
		x := func() tile.Array[bf16] { return of(1, 4, n, 128) }
		return ops.LinearAttention(q, x(), tile.Array[float32]{}, x(), x(), x(), stored[float32](t, q, byRows, 1, 4, n), 0)
	})
	return calls
}
