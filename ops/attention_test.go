package ops_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

type attentionCase struct {
	batch, heads, keyHeads, queries, keys, d, valueD int
	ops.AttentionOptions
	how form
}

// reference also returns the greatest Σ weight·|value|, which bounds the effect of rounding the weights.
func (c attentionCase) reference(query, key, value []float64) (out []float64, magnitude float64) {
	scale := cmp.Or(float64(c.Scale), 1/math.Sqrt(float64(max(c.d, 1))))
	for row := range c.batch * c.heads * c.queries {
		firstKey, seen := row/c.queries/(c.heads/c.keyHeads)*c.keys, c.keys
		if c.Causal {
			seen = max(0, row%c.queries+1+c.keys-c.queries)
		}
		weights := make([]float64, seen)
		for j := range weights {
			for s := range c.d {
				weights[j] += query[row*c.d+s] * key[(firstKey+j)*c.d+s]
			}
			weights[j] *= scale
		}
		weights = softmax(weights)
		for s := range c.valueD {
			var sum, absolute float64
			for j, weight := range weights {
				term := weight * value[(firstKey+j)*c.valueD+s]
				sum, absolute = sum+term, absolute+math.Abs(term)
			}
			out, magnitude = append(out, sum), max(magnitude, absolute)
		}
	}
	return out, magnitude
}

func attention[T tile.Float](f fixture, c attentionCase) {
	f.run(fmt.Sprintf("%T %v", *new(T), c), func(f fixture) {
		query, queries := filled[T](f, c.how, f.normal, c.batch, c.heads, c.queries, c.d)
		key, keys := filled[T](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.d)
		value, values := filled[T](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.valueD)
		out := blank[T](f, c.how, c.batch, c.heads, c.queries, c.valueD)
		f.finish(ops.Attention(f.dev, out, query, key, value, c.AttentionOptions))
		want, magnitude := c.reference(queries, keys, values)
		tol := tolerance[T](magnitude)
		tol.Abs += magnitude * min(roundoff[T](), roundoff[tile.BF16]())
		gotiletest.Near(f, out, want, tol)
	})
}

func TestAttention(t *testing.T) {
	full, causal := ops.AttentionOptions{}, ops.AttentionOptions{Causal: true}
	onDevices(t, func(f fixture) {
		bf16 := attention[tile.BF16]
		bf16(f, attentionCase{1, 4, 4, 250, 500, 128, 128, full, dense}) // two warpgroups
		bf16(f, attentionCase{1, 2, 1, 200, 270, 64, 64, causal, dense})
		bf16(f, attentionCase{1, 1, 1, 200, 40, 64, 64, causal, dense})  // rows that see no key
		bf16(f, attentionCase{1, 4, 1, 512, 190, 56, 56, full, dense})   // four warpgroups, on heads that share tiles
		bf16(f, attentionCase{3, 2, 1, 380, 390, 88, 72, causal, dense}) // three, and heads abreast
		bf16(f, attentionCase{1, 8, 8, 120, 155, 224, 224, full, dense}) // 80 keys at a time
		bf16(f, attentionCase{1, 12, 1, 1, 1500, 64, 64, full, dense})   // parts of 16 rows
		bf16(f, attentionCase{2, 6, 2, 1, 140, 64, 64, causal, dense})   // decoding
		bf16(f, attentionCase{1, 3, 1, 1, 3100, 32, 24, full, dense})    // the keys in parts
		bf16(f, attentionCase{1, 1, 1, 40, 3075, 32, 24, causal, dense})
		bf16(f, attentionCase{1, 1, 1, 3, 3100, 300, 24, full, dense}) // in parts, and d in several tiles
		bf16(f, attentionCase{1, 1, 1, 70, 50, 40, 300, causal, dense})
		bf16(f, attentionCase{1, 1, 1, 3, 0, 64, 64, full, dense})
		bf16(f, attentionCase{1, 1, 1, 0, 3, 64, 64, full, dense})
		attention[tile.F16](f, attentionCase{1, 1, 1, 9, 21, 5, 40, ops.AttentionOptions{Causal: true, Scale: -0.5}, unaligned})
		attention[tile.E4M3](f, attentionCase{1, 1, 1, 9, 21, 32, 32, full, dense})
		attention[float32](f, attentionCase{1, 2, 2, 5, 20, 70, 130, causal, scattered})
		attention[float64](f, attentionCase{1, 1, 1, 5, 40, 8, 8, full, transposed})
	})
}

// With many queries, the values are first copied to where tensor cores can read them.
func TestAttentionInFP8(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, c := range []attentionCase{
			{1, 2, 1, 200, 300, 128, 128, ops.AttentionOptions{FP8Weights: true}, dense},
			{1, 1, 1, 270, 259, 40, 72, ops.AttentionOptions{FP8Weights: true, Causal: true}, unaligned},
			{1, 1, 1, 200, 300, 128, 128, ops.AttentionOptions{Causal: true}, dense},
		} {
			query, queries := filled[tile.E4M3](f, c.how, f.normal, c.batch, c.heads, c.queries, c.d)
			key, keys := filled[tile.E4M3](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.d)
			value, values := filled[tile.E4M3](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.valueD)
			out := blank[tile.BF16](f, c.how, c.batch, c.heads, c.queries, c.valueD)
			f.finish(ops.Attention(f.dev, out, query, key, value, c.AttentionOptions))
			want, magnitude := c.reference(queries, keys, values)
			tol, weight := tolerance[tile.BF16](magnitude), roundoff[tile.BF16]()
			if c.FP8Weights {
				weight = roundoff[tile.E4M3]()
			}
			tol.Abs += magnitude * weight
			gotiletest.Near(f, out, want, tol)
		}
	})
}

// Every combination of awkward sizes is drawn on cpu, which needs no compiling.
func TestAttentionOfRandomShapes(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(3, 4))}
	pick := func(choices ...int) int { return choices[f.random.IntN(len(choices))] }
	for range 40 {
		keyHeads, o := pick(1, 2), ops.AttentionOptions{Causal: pick(0, 1) == 1, Scale: float32(pick(0, 0, -1, 1)) / 4}
		attention[float32](f, attentionCase{pick(1, 2), keyHeads * pick(1, 3), keyHeads, pick(1, 2, 32, 33, 70), pick(0, 1, 31, 32, 65), pick(0, 1, 32, 65), pick(1, 64, 65), o, form(f.random.IntN(int(forms)))})
	}
}
