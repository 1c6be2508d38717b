package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// loopRows time the kernels of loopkernels.go.
func loopRows(z sizer) []row {
	shape := z.attention([4]int{4, 16, 4096, 128})
	shape[2] = max(shape[2], attentionTile)
	return []row{{
		name: "loop/two-loops", unit: flops, work: attentionFlops(shape, true), goals: []goal{{attentionLibraries, 0.97}},
		setUp: func(s *setup) {
			k := twoLoops{randomHeads(s, 1, shape, shape), shape[3]}
			s.pose("attention", map[string]any{"causal": true})
			compete(s, "gotile", k.Out, launcher(k))
		},
	},
		twoScoresRow(shape, 128, 64), twoScoresRow(shape, 64, 64), twoValuesRow(shape, 64, 128), twoValuesRow(shape, 128, 64),
		backwardRow(shape), blockScaledRow(z), expertsRow(z), allPairsRow(z, 64), allPairsRow(z, 192),
	}
}

func allPairsRow(z sizer, depth int) row {
	m, n := z.of(16896), z.of(8192)
	return row{
		name: fmt.Sprint("loop/all-pairs/", depth), unit: flops, work: 2 * volume(m, n, depth), goals: []goal{{"cublas", 0.92}},
		setUp: func(s *setup) {
			k := allPairs{random[tile.BF16](s, 1, m, depth), random[tile.BF16](s, 1, n, depth), zeros[tile.BF16](s, m, n), depth}
			s.pose("matmul", map[string]any{"transposed": "nt"})
			compete(s, "gotile", k.Out, launcher(k))
		},
	}
}

func withDepth(shape [4]int, depth int) [4]int { return [4]int{shape[0], shape[1], shape[2], depth} }

func twoScoresRow(shape [4]int, depth, rotaryDepth int) row {
	shape, rotary := withDepth(shape, depth), withDepth(shape, rotaryDepth)
	return row{
		name: fmt.Sprintf("loop/two-scores/%d+%d", depth, rotaryDepth), unit: flops, goals: []goal{{"plain", 0.92}},
		work: attentionFlops(shape, false) + attentionFlops(rotary, false)/2,
		setUp: func(s *setup) {
			k := twoScores{randomHeads(s, 1, shape, shape), random[tile.BF16](s, 1, rotary[:]...), random[tile.BF16](s, 1, rotary[:]...), depth, rotaryDepth}
			s.pose("two_scores", nil)
			compete(s, "gotile", k.Out, launcher(k))
			s.denseAttention("plain", shape, false)
		},
	}
}

func twoValuesRow(shape [4]int, valueDepth, keys int) row {
	values, out := withDepth(shape, valueDepth), withDepth(shape, 2*valueDepth)
	return row{
		name: fmt.Sprintf("loop/two-values/%d+%[1]d", valueDepth), unit: flops, goals: []goal{{"plain", 0.92}},
		work: (attentionFlops(shape, false) + attentionFlops(out, false)) / 2,
		setUp: func(s *setup) {
			draw := func(shape [4]int) bf16s { return random[tile.BF16](s, 1, shape[:]...) }
			k := twoValues{heads{draw(shape), draw(shape), draw(values), zeros[tile.BF16](s, out[:]...)}, draw(values), shape[3], valueDepth, keys}
			s.pose("two_values", nil)
			compete(s, "gotile", k.Out, launcher(k))
			s.denseAttention("plain", shape, false)
		},
	}
}

// backwardRow times all that cuDNN does too: Delta, the zeroing of DQuery, and its rounding to bf16.
func backwardRow(shape [4]int) row {
	return row{
		name: "loop/backward", unit: flops, work: 2.5 * attentionFlops(shape, true), goals: []goal{{"cudnn", 0.80}},
		setUp: func(s *setup) {
			a, gradients := randomHeads(s, 1, shape, shape), zeros[tile.BF16](s, append([]int{3}, shape[:]...)...)
			k := attentionBackward{
				Query: a.Query, Key: a.Key, Value: a.Value, DOut: random[tile.BF16](s, 1, shape[:]...),
				LogSum: zeros[float32](s, shape[:3]...), Delta: zeros[float32](s, shape[:3]...),
				DQuery: zeros[float32](s, shape[:]...), DKey: gradients.Index(0, 1), DValue: gradients.Index(0, 2), Depth: shape[3],
			}
			check(a.dense(true)(s.dev))
			check(s.dev.Launch(logSums{k}))
			s.pose("backward", nil)
			// A head counts as a row, since the first query's gradient is exactly 0.
			compete(s, "gotile", gradients.Reshape(3*shape[0]*shape[1], shape[2]*shape[3]), func(q gotile.Queue) error {
				return errors.Join(q.Launch(startBackward{k, a.Out}), q.Launch(k), ops.Copy(q, gradients.Index(0, 0), k.DQuery))
			})
		},
	}
}

// logSums computes the LogSum that a forward pass would have kept.
type logSums struct{ attentionBackward }

func (k logSums) Run(b tile.Block) {
	const n = attentionTile
	i, softmax := b.ID(0), newOnline(n)
	query := headOf(k.Query, b).Tiled(n, k.Depth).Load(i, 0)
	for j := range i + 1 {
		scores := tile.MMA(query, headOf(k.Key, b).Tiled(n, k.Depth).Load(j, 0).T(), tile.Zeros[float32](n, n))
		softmax.weigh(tile.MapIndex(scores, func(score float32, at tile.Coord) float32 {
			if j*n+at[1] > i*n+at[0] {
				return mathf.Inf(-1)
			}
			return score
		}), mathf.Rsqrt(float32(k.Depth))*math.Log2E)
	}
	headOf(k.LogSum, b).Tiled(n).Store(softmax.top.Add(tile.Map(softmax.sum, mathf.Log2)).Reshape(n), i)
}

// startBackward computes Delta, and zeroes DQuery.
type startBackward struct {
	attentionBackward
	Out bf16s
}

func (k startBackward) Run(b tile.Block) {
	const n = attentionTile
	load := func(a bf16s) tile.Tile[float32] {
		return tile.As[float32](headOf(a, b).Tiled(n, k.Depth).Load(b.ID(0), 0))
	}
	headOf(k.Delta, b).Tiled(n).Store(load(k.Out).Mul(load(k.DOut)).Sum(1).Reshape(n), b.ID(0))
	headOf(k.DQuery, b).Tiled(n, k.Depth).Store(tile.Zeros[float32](n, k.Depth), b.ID(0), 0)
}

// blockScaledRow lays the scales of X out by columns, which is the only way that cuBLAS takes them.
func blockScaledRow(z sizer) row {
	n, depth := max(z.of(4096), scaleBlock), max(z.of(7168)&^(scaleBlock-1), scaleBlock)
	return row{
		name: "loop/block-scaled", unit: flops, work: 2 * volume(n, n, depth), goals: []goal{{"cublas", 0.92}},
		setUp: func(s *setup) {
			k := blockScaled{
				random[tile.E4M3](s, 1, n, depth), random[tile.E4M3](s, 1, n, depth),
				random[float32](s, 1, depth/scaleBlock, n).T(), random[float32](s, 1, n/scaleBlock, depth/scaleBlock), zeros[tile.BF16](s, n, n),
			}
			s.pose("block_scaled", nil)
			compete(s, "gotile", k.Out, launcher(k))
			byRows := k
			byRows.XScale = zeros[float32](s, n, depth/scaleBlock)
			check(ops.Copy(s.dev, byRows.XScale, k.XScale))
			s.yardstick("by-rows", 0, launcher(byRows))
		},
	}
}

// expertsRow sends each token to 8 of the experts, which get uneven shares.
func expertsRow(z sizer) row {
	count, width, hidden := max(128/int(z), 2), z.of(2048), z.of(768)
	sizes, total := uneven(count, z.of(512))
	return row{
		name: "loop/experts", unit: flops, work: 4 * volume(total, width, hidden), goals: []goal{{"table", 0.95}},
		setUp: func(s *setup) {
			var counts, tokens, table []int32
			for expert, size := range sizes {
				for first := 0; first < size; first += tileM {
					table = append(table, int32(expert), int32(len(tokens)+first), int32(len(tokens)+size))
				}
				for counts = append(counts, int32(size)); size > 0; size-- {
					tokens = append(tokens, int32(rand.IntN(total/8)))
				}
			}
			k := experts{
				X: random[tile.BF16](s, 1, total/8, width), Gate: random[tile.BF16](s, 1.0/32, count, hidden, width), Up: random[tile.BF16](s, 1.0/32, count, hidden, width),
				Out: zeros[tile.BF16](s, total, hidden), Tokens: uploaded(s, tokens, total), Counts: uploaded(s, counts, count),
				Table: uploaded(s, table, len(table)/3, 3), Tiles: len(table) / 3, Experts: count,
			}
			s.pose("experts", map[string]any{"tokens": tokens, "sizes": sizes})
			compete(s, "gotile", k.Out, launcher(k))
			k.ReadsTable = true
			compete(s, "table", k.Out, launcher(k))
		},
	}
}
