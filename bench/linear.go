package main

import (
	"fmt"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func linearRows(z sizer) []row {
	r := linearRow(z, []int{4, 32, 4096, 128, 128}, "")
	r.name, r.group, r.goals = "linear/4x32x4096x128", "LinearAttention", append(r.goals, goal{copies, 0})
	return []row{r}
}

// linear draws the models' heads, and 2,048 to 32,768 tokens in all.
func (d drawer) linear() (shape, origin string) {
	m, length := pick(d, models), roundUp(d.logUniform(512, 16384), 16)
	depth := pick(d, [][2]int{{64, 64}, {64, 128}, {128, 64}, {128, 128}, {128, 128}, {128, 256}})
	return fmt.Sprintf("%dx%dx%dx%dx%d", max(1, d.logUniform(2048, 32768)/length), m.heads, length, depth[0], depth[1]), m.name + " heads"
}

type negative struct{}

func (negative) Apply(x float32) float32 { return min(x, -x) }

func linearRow(z sizer, e []int, _ string) row {
	batch, heads, length, d, width := tile.CeilDiv(e[0], int(z)), tile.CeilDiv(e[1], int(z)), z.of(e[2]), e[3], e[4]
	return row{
		unit: traffic, work: 4 * volume(batch, heads, length, d+width+1), goals: []goal{{"triton", 1}},
		setUp: func(s *setup) {
			of := func(n int) tile.Array[tile.BF16] { return random[tile.BF16](s, 1, batch, heads, length, n) }
			query, key, value, logDecay := of(d), of(d), of(width), random[float32](s, 1.0/32, batch, heads, length)
			check(arrays.Map(s.dev, logDecay, logDecay, negative{}))
			out := zeros[tile.BF16](s, batch, heads, length, width)
			s.pose("linear", nil)
			compete(s, "gotile", out, func(q gotile.Queue) error {
				return ops.LinearAttention(q, out, tile.Array[float32]{}, query, key, value, logDecay, 0)
			})
		},
	}
}
