package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// cuts are top-k of 50 and then top-p of 0.9, each alone, and top-k of 2,000.
var cuts = []string{"both", "top-k", "top-p", "wide"}

func (d drawer) sample() (shape, origin string) {
	m := pick(d, models)
	return fmt.Sprintf("%dx%d/%s", d.logUniform(1, 512), m.vocabulary, pick(d, cuts)), m.name
}

// sampleRow draws from flat logits, where top-p keeps thousands of tokens. The check is that the cuts keep those that are drawn.
func sampleRow(z sizer, e []int, cut string) row {
	batch, vocabulary := z.of(e[0]), z.of(e[1])
	o := map[string]ops.Sampling{"both": {TopK: 50, TopP: 0.9}, "top-k": {TopK: 50}, "top-p": {TopP: 0.9}, "wide": {TopK: 2000}}[cut]
	o.Temperature, o.Seed = 0.8, 1
	return row{
		unit: traffic, work: 2 * volume(batch, vocabulary),
		setUp: func(s *setup) {
			logits, tokens := random[tile.BF16](s, 2, batch, vocabulary), zeros[int32](s, batch)
			o := o
			compete(s, "gotile", tokens, func(q gotile.Queue) error { return ops.Sample(q, tokens, logits, o) })
			s.pose("sampled", map[string]any{"temperature": o.Temperature, "top_k": o.TopK, "top_p": o.TopP, "drawn": must(gotile.ToSlice(tokens))})
			o.Counters = zeros[int32](s, batch) // so that the time is that of many draws
		},
	}
}
