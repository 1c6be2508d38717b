package main

import (
	"cmp"
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// mixture gives one card's share of a layer, in at most 4 GiB.
func (d drawer) mixture() (shape, origin string) {
	m := pick(d, models)
	for m.experts == 0 {
		m = pick(d, models)
	}
	experts := m.experts
	for 6*volume(experts, m.hidden, m.mlp) > 4<<30 {
		experts /= 2
	}
	return fmt.Sprintf("%dx%dx%dx%dx%d", d.tokens(), experts, m.routed, m.hidden, m.mlp), m.name
}

type sum struct{}

func (sum) Apply(x, y float32) float32 { return x + y }

// mixtureRow times all of a layer from its router's logits on. Some experts are more popular than others.
func mixtureRow(z sizer, e []int, _ string) row {
	tokens, experts, k, d, hidden := z.of(e[0]), z.of(e[1]), e[2], z.of(e[3]), z.of(e[4])
	return row{
		unit: flops, work: 6 * volume(tokens, k, d, hidden),
		setUp: func(s *setup) {
			w := ops.Experts[tile.BF16]{GateUp: random[tile.BF16](s, 1.0/64, experts, 2*hidden, d), Down: random[tile.BF16](s, 1.0/64, experts, d, hidden)}
			s.touched = s.touched / experts * min(experts, tokens*k)
			x, logits, popularity := random[tile.BF16](s, 1, tokens, d), random[float32](s, 1, tokens, experts), random[float32](s, 0.25, experts)
			check(arrays.Map2(s.dev, logits, logits, popularity, sum{}))
			out, routes := zeros[tile.BF16](s, tokens, d), ops.Routes{Experts: zeros[int32](s, tokens, k), Weights: zeros[float32](s, tokens, k)}
			s.pose("layer_of_experts", map[string]any{"k": k})
			compete(s, "gotile", out, func(q gotile.Queue) error {
				return cmp.Or(ops.Route(q, routes, logits, ops.RouteOptions{Normalize: true}), ops.MixtureOfExperts(q, out, x, w, routes))
			})
		},
	}
}
