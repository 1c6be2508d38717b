package main

import (
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// These rows time attention's gradients, its other patterns of scores in both directions, and attention in fp8.

var (
	denseMasks = []string{"full", "causal"}
	patterns   = []string{"packed", "window", "cap", "alibi", "prefix", "table"}
)

func init() {
	const form = "BATCHxHEADSxKEYHEADSxLENGTHxD"
	direction := func(backward bool) func(sizer, []int, string) row {
		return func(z sizer, e []int, pattern string) row { return patternRow(z, e, pattern, backward) }
	}
	parts = append(parts, []part{
		{"backward", form, denseMasks, drawHeads(denseMasks, 100, 64, 128), "cudnn", direction(true)},
		{"pattern", form, patterns, drawHeads(patterns, 2048, 64, 128), "dense,flex", direction(false)},
		{"pattern-backward", form, patterns, drawHeads(patterns, 2048, 64, 128), "dense,flex", direction(true)},
		{"fp8-attention", form, denseMasks, drawHeads(denseMasks, 1024, 128), "bf16", func(z sizer, e []int, mask string) row { return fp8AttentionRow(z, e, mask, true) }},
	}...)
}

func drawHeads(variants []string, shortest int, depths ...int) func(drawer) (shape, origin string) {
	return func(d drawer) (shape, origin string) {
		const longest = 16384
		m, length := pick(d, models), d.logUniform(shortest, longest)
		return fmt.Sprintf("%dx%dx%dx%dx%d/%s", d.logUniform(1, longest/length), m.heads, m.keyHeads, length, pick(d, depths), pick(d, variants)), m.name + " heads"
	}
}

func patternRows(z sizer) (rows []row) {
	add := func(r row, goals []goal, format string, args ...any) {
		r.name, r.goals = fmt.Sprintf(format, args...), goals
		rows = append(rows, r)
	}
	for _, mask := range denseMasks {
		for _, e := range [][]int{{4, 16, 16, 4096, 128}, {2, 32, 8, 8192, 128}, {4, 32, 32, 4096, 64}} {
			add(patternRow(z, e, mask, true), []goal{{"cudnn", 0.92}}, "backward/%dx%dx%dx%dx%d/%s", e[0], e[1], e[2], e[3], e[4], mask)
		}
		e := []int{2, 16, 16, 8192, 128}
		add(fp8AttentionRow(z, e, mask, true), []goal{{"bf16", 1.25}}, "fp8-attention/fp8-weights/%s", mask)
		add(fp8AttentionRow(z, e, mask, false), []goal{{"bf16", 1}}, "fp8-attention/bf16-weights/%s", mask)
	}
	for _, pattern := range patterns {
		e, goals := []int{2, 16, 16, 8192, 128}, []goal{{"dense", 0.85}, {"flex", 1}}
		add(patternRow(z, e, pattern, false), goals, "pattern/%s/forward", pattern)
		add(patternRow(z, e, pattern, true), goals, "pattern/%s/backward", pattern)
	}
	return rows
}

// groupedHeads returns the shapes of the queries and of the keys, from the extents of a sweep.
func (z sizer) groupedHeads(e []int) (queries, keys [4]int) {
	keys = z.attention([4]int{e[0], e[2], e[3], e[4]})
	return [4]int{keys[0], z.of(e[1]/e[2])*keys[1] + e[1]%e[2], keys[2], keys[3]}, keys
}

// alibi is a user's Score: it falls with a key's age, and faster in the later heads.
type alibi struct{ Slope float32 }

func (a alibi) Apply(score float32, at ops.Place) (changed, slope float32) {
	return score + a.Slope*float32(at.Head+1)*float32(at.Key-at.Query), 1
}

// relativeBias is a user's Score that reads a table, by head and by a key's age, up to its last column.
type relativeBias struct{ Table tile.Array[float32] }

const oldest = 127

func (r relativeBias) Apply(score float32, at ops.Place) (changed, slope float32) {
	return score + r.Table.Index(0, at.Head).Slice(0, 0, oldest+1).At(min(max(at.Query-at.Key, 0), oldest)), 1
}

func newRelativeBias(s *setup, heads int) relativeBias {
	biases := make([]float32, heads*(oldest+1))
	for i := range biases {
		biases[i] = float32(i%11) / 4
	}
	return relativeBias{uploaded(s, biases, heads, oldest+1)}
}

// prefix is a user's Mask: it is causal, but all queries see the first keys.
type prefix struct{ Keys int }

func (p prefix) Sees(at ops.Place) bool { return at.Key < p.Keys || at.Key <= at.Query }

func (p prefix) Covers(first, last ops.Place) (some, all bool) {
	return first.Key < p.Keys || first.Key <= last.Query, last.Key < p.Keys || last.Key <= first.Query
}

// patternRow counts the scores that queries see. Its yardstick is causal attention of the same shape: packed sequences are as long on average.
func patternRow(z sizer, e []int, pattern string, backward bool) row {
	denseQueries, denseKeys := z.groupedHeads(e)
	queries, keys, length := denseQueries, denseKeys, denseKeys[2]
	o, args := ops.AttentionOptions{Causal: pattern != "full"}, map[string]any{"backward": backward, "causal": pattern != "full"}
	scores, deviation, starts := volume(length, length)/2, float32(1), []int32{0}
	switch pattern {
	case "full":
		scores *= 2
	case "packed":
		lengths, total := uneven(max(keys[0], 4), length)
		scores, queries[0], keys[0], queries[2], keys[2] = 0, 1, 1, total, total
		denseQueries[0], denseKeys[0] = len(lengths), len(lengths)
		for _, n := range lengths {
			scores, starts = scores+volume(n, n)/2, append(starts, starts[len(starts)-1]+int32(n))
		}
		args["starts"] = starts
	case "window":
		o.Window = max(length/4, min(length, 1024))
		args["window"], scores = o.Window, volume(o.Window, length-o.Window/2)
	case "cap":
		o.Score, args["cap"], deviation = ops.SoftCap(30), 30, 3
	case "alibi":
		o.Score, args["alibi"] = alibi{1.0 / 512}, 1.0/512
	case "table":
		args["ages"] = oldest + 1
	case "prefix":
		o.Causal, o.Mask, args["prefix"], scores = false, prefix{length / 5}, length/5, scores+volume(length/5, length/5)/2
	}
	products := map[bool]float64{false: 2, true: 5}[backward]
	return row{
		unit: flops, work: 2 * products * scores * volume(queries[0], queries[1], queries[3]),
		setUp: func(s *setup) {
			o := o
			if pattern == "packed" {
				o.Starts = uploaded(s, starts, len(starts))
			} else if pattern == "table" {
				o.Score = newRelativeBias(s, queries[1])
			}
			out, launch := s.oneDirection(deviation, queries, keys, o, backward)
			s.pose("pattern", args)
			compete(s, "gotile", out, launch)
			if !slices.Contains(denseMasks, pattern) {
				inputs, touched := s.problem.Inputs, s.touched
				_, dense := s.oneDirection(1, denseQueries, denseKeys, ops.AttentionOptions{Causal: true}, backward)
				s.yardstick("dense", products/2*attentionFlops(denseQueries, true), dense)
				s.problem.Inputs, s.touched = inputs, touched
			}
		},
	}
}

// oneDirection draws inputs, and returns what is computed from them, and how.
// The three gradients lie end to end, with each head as a row, since the first query's may be exactly 0.
func (s *setup) oneDirection(deviation float32, queries, keys [4]int, o ops.AttentionOptions, backward bool) (bf16s, launch) {
	a := randomHeads(s, deviation, queries, keys)
	if !backward {
		return a.Out, func(q gotile.Queue) error { return ops.Attention(q, a.Out, a.Query, a.Key, a.Value, o) }
	}
	dOut, logSum := random[tile.BF16](s, 1, queries[:]...), zeros[float32](s, queries[:3]...)
	check(ops.AttentionWithLogSum(s.dev, a.Out, logSum, a.Query, a.Key, a.Value, o))
	n, m := queries[0]*queries[1], keys[0]*keys[1]
	all := zeros[tile.BF16](s, n+2*m, keys[2]*keys[3])
	dQuery, dKey, dValue := all.Slice(0, 0, n).Reshape(queries[:]...), all.Slice(0, n, n+m).Reshape(keys[:]...), all.Slice(0, n+m, n+2*m).Reshape(keys[:]...)
	return all, func(q gotile.Queue) error {
		return ops.AttentionBackward(q, dQuery, dKey, dValue, dOut, a.Out, logSum, a.Query, a.Key, a.Value, o)
	}
}

// fp8AttentionRow includes the copy of the values that ops.Attention makes.
func fp8AttentionRow(z sizer, e []int, mask string, fp8Weights bool) row {
	queries, keys := z.groupedHeads(e)
	o := ops.AttentionOptions{Causal: mask == "causal", FP8Weights: fp8Weights}
	r := row{
		unit: flops, work: attentionFlops(queries, o.Causal),
		setUp: func(s *setup) {
			draw := func(shape [4]int) tile.Array[tile.E4M3] { return random[tile.E4M3](s, 1, shape[:]...) }
			query, key, value, out := draw(queries), draw(keys), draw(keys), zeros[tile.BF16](s, queries[:]...)
			s.pose("fp8_attention", map[string]any{"causal": o.Causal, "fp8_weights": fp8Weights})
			compete(s, "gotile", out, func(q gotile.Queue) error { return ops.Attention(q, out, query, key, value, o) })
			inputs, touched := s.problem.Inputs, s.touched
			s.yardstick("bf16", 0, randomHeads(s, 1, queries, keys).dense(o.Causal))
			s.problem.Inputs, s.touched = inputs, touched
		},
	}
	if fp8Weights { // which have 4 bits
		r.tolerance = 0.06
	}
	return r
}
