package main

import (
	"math/rand/v2"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

var gradientOps = []string{"cross-entropy", "softmax", "rmsnorm", "layernorm"}

// gradientRow is a backward pass along rows, or cross-entropy with its gradient. The gradient of the rows is what is checked.
func gradientRow(op string, m, n int) row {
	r := row{unit: traffic, work: 6 * volume(m, n)}
	if op == "cross-entropy" {
		r.work = 4 * volume(m, n)
	}
	r.setUp = func(s *setup) {
		x, dx := random[tile.BF16](s, 1, m, n), zeros[tile.BF16](s, m, n)
		if op == "cross-entropy" {
			competeCrossEntropy(s, dx, x)
		} else {
			const eps = 1e-5
			dOut, weight, dWeight, dBias := random[tile.BF16](s, 1, m, n), random[tile.BF16](s, 1, n), zeros[tile.BF16](s, n), zeros[tile.BF16](s, n)
			if op == "softmax" {
				check(ops.Softmax(s.dev, x, x))
			}
			s.pose("row_gradient", map[string]any{"op": op, "eps": eps})
			compete(s, "gotile", dx, map[string]launch{
				"softmax":   func(q gotile.Queue) error { return ops.SoftmaxBackward(q, dx, dOut, x) },
				"rmsnorm":   func(q gotile.Queue) error { return ops.RMSNormBackward(q, dx, dWeight, dOut, x, weight, eps) },
				"layernorm": func(q gotile.Queue) error { return ops.LayerNormBackward(q, dx, dWeight, dBias, dOut, x, weight, eps) },
			}[op])
		}
		s.yardstick("own-copy", 4*volume(m, n), func(q gotile.Queue) error { return ops.Copy(q, dx.Reshape(m*n), x.Reshape(m*n)) })
	}
	return r
}

func competeCrossEntropy(s *setup, dLogits, logits bf16s) {
	m, n := logits.Dim(0), logits.Dim(1)
	loss, targets, one := zeros[float32](s, m), zeros[int64](s, m), zeros[float32](s, 1)
	drawn, stride := make([]int64, m), 1+rand.New(rand.NewPCG(uint64(m), uint64(n))).IntN(n)
	for i := range drawn {
		drawn[i] = int64(i * stride % n)
	}
	check(gotile.Write(targets, drawn))
	check(gotile.Write(one, []float32{1}))
	s.pose("cross_entropy_gradient", map[string]any{"stride": stride})
	compete(s, "gotile", dLogits, func(q gotile.Queue) error {
		return ops.CrossEntropy(q, loss, dLogits, one.Broadcast(m), logits, targets, -100)
	})
}
