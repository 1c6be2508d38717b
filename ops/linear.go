package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

const deepestLinear = 256

// LinearAttention computes causal linear attention with a decay for each token and head, as in RetNet and Mamba-2:
//
//	state = exp(logDecay[t])·state + key[t]ᵀ·value[t]
//	out[t] = scale·query[t]·state
//
// query and key are [batch, heads, tokens, d], where d is at most 256. value and out are [batch, heads, tokens, e], and logDecay
// is [batch, heads, tokens]: broadcast it for a fixed decay. -Inf starts afresh. A scale of 0 means 1/√d.
//
// state is [batch, heads, d, e], and is updated in place, so that the next call goes on where this one ends.
// With a zero Array, the state starts as zeros and is not kept. It is rounded to T, or to BF16 for fp8,
// where it is multiplied, and so must fit that type.
func LinearAttention[T tile.Float](q gotile.Queue, out tile.Array[T], state tile.Array[float32], query, key, value tile.Array[T], logDecay tile.Array[float32], scale float32) error {
	if err := checkLinear(out, state, query, key, value, logDecay, scale); err != nil || out.Len() == 0 {
		return err
	}
	a := linearArrays[T]{out, query, key, value, state, logDecay}
	switch scale := (AttentionOptions{Scale: scale}).scaleFor(query.Dim(3)); sizeOf[T]() {
	case 8:
		return q.Launch(linear[T, T, double, float64]{a, double(scale), planLinear[T](cardOf(q), a)})
	case 4:
		return q.Launch(linear[T, T, single, float64]{a, single(scale), planLinear[T](cardOf(q), a)})
	case 1:
		return q.Launch(linear[T, tile.BF16, single, float32]{a, single(scale), planLinear[tile.BF16](cardOf(q), a)})
	default:
		return q.Launch(linear[T, T, single, float32]{a, single(scale), planLinear[T](cardOf(q), a)})
	}
}

type linearArrays[T any] struct {
	out, query, key, value tile.Array[T]
	state, logDecay        tile.Array[float32]
}

// linearPlan holds the constants of a kernel of LinearAttention.
type linearPlan struct {
	chunk, depth, width     int // tokens, d and e of a tile
	warps, resident, stages int
	keeps                   bool // there is an array for the state
}

func planLinear[P, T tile.Float](c card, a linearArrays[T]) linearPlan {
	p := linearPlan{chunk: 64, depth: tileExtent(a.key.Dim(3), 16, deepestLinear), width: 64, keeps: !isZero(a.state)}
	switch heads := a.out.Dim(0) * a.out.Dim(1); {
	case c.host:
		p.width = tileExtent(a.out.Dim(3), 16, 128)
	case sizeOf[P]() != 2:
		p.chunk, p.width = 16, 16
	case c.compact:
		p.chunk, p.width, p.warps = 32, min(64, 8192/p.depth), 4
	case a.out.Dim(3) > 64 && p.depth <= 128 && 2*heads*tile.CeilDiv(a.out.Dim(3), 128) > c.multiprocessors:
		p.width = 128
	}
	return p
}

// linear gives a block some columns of one head's state, and works through the tokens a chunk at a time.
// It multiplies in type P, and does the rest in W. Decays add up in D, which has bits to spare, since their differences count.
type linear[T, P tile.Float, W precision[W], D float32 | float64] struct {
	linearArrays[T]
	scale W
	plan  linearPlan `tile:"const"`
}

func (k linear[T, P, W, D]) Grid() tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.out.Dim(3), k.plan.width), k.out.Dim(1), k.out.Dim(0))
}

func (k linear[T, P, W, D]) Hints() tile.Hints {
	return tile.Hints{Warps: k.plan.warps, Occupancy: k.plan.resident, Stages: k.plan.stages}
}

func (k linear[T, P, W, D]) Run(b tile.Block) {
	p, column := k.plan, b.ID(0)
	queries, keys := headOf(k.query, b).Tiled(p.chunk, p.depth), headOf(k.key, b).Tiled(p.chunk, p.depth)
	values, out := headOf(k.value, b).Tiled(p.chunk, p.width), headOf(k.out, b).Tiled(p.chunk, p.width)
	state := tile.Zeros[W](p.depth, p.width)
	if p.keeps {
		state = tile.As[W](headOf(k.state, b).Tiled(p.depth, p.width).Load(0, column))
	}
	fade := func(decay D) W { return W(decay).exp2() }
	for i := range out.Count(0) {
		// Decays are powers of 2, and count from the start of the chunk. Each is finite, so that they can be subtracted.
		steps := tile.Map(headOf(k.logDecay, b).Tiled(p.chunk).Load(i), func(x float32) D { return max(D(x)*math.Log2E, -160) })
		decay, whole := steps.Scan(0, func(x, y D) D { return x + y }).Reshape(p.chunk, 1), steps.Sum(0)
		query, key, value := tile.As[P](queries.Load(i, 0)), tile.As[P](keys.Load(i, 0)), values.Load(i, column)

		scores := tile.MMA(query, key.T(), tile.Zeros[W](p.chunk, p.chunk))
		scores = tile.Map3(scores, decay, decay.T(), func(score W, to, from D) W { return score * fade(to-from) })
		weights := tile.MapIndex(scores, func(score W, at tile.Coord) W {
			if at[1] > at[0] {
				return 0
			}
			return score
		})
		earlier := tile.MMA(query, tile.As[P](state), tile.Zeros[W](p.chunk, p.width)).Mul(tile.Map(decay, fade))
		out.Store(tile.As[T](tile.MMA(tile.As[P](weights), tile.As[P](value), earlier).Scale(k.scale)), i, column)

		faded := tile.As[W](value).Mul(tile.Map(whole.Sub(decay), fade))
		state = tile.MMA(key.T(), tile.As[P](faded), state.Mul(tile.Map(whole, fade)))
	}
	if p.keeps {
		headOf(k.state, b).Tiled(p.depth, p.width).Store(tile.As[float32](state), 0, column)
	}
}

func headOf[T any](a tile.Array[T], b tile.Block) tile.Array[T] {
	return a.Index(0, b.ID(2)).Index(0, b.ID(1))
}

func checkLinear[T any](out tile.Array[T], state tile.Array[float32], query, key, value tile.Array[T], logDecay tile.Array[float32], scale float32) error {
	switch {
	case out.Rank() != 4 || query.Rank() != 4 || !sameShape(query, key) || !sameShape(out, value) ||
		!slices.Equal(shapeOf(logDecay), shapeOf(out)[:3]) || !slices.Equal(shapeOf(logDecay), shapeOf(key)[:3]) ||
		!isZero(state) && !slices.Equal(shapeOf(state), []int{out.Dim(0), out.Dim(1), key.Dim(3), out.Dim(3)}):
		return fmt.Errorf("ops.LinearAttention: it needs shapes [B,H,L,E], [B,H,D,E] or none, [B,H,L,D], [B,H,L,D], [B,H,L,E] and [B,H,L], "+
			"but out is %s, state is %s, query is %s, key is %s, value is %s and logDecay is %s",
			describe(out), describe(state), describe(query), describe(key), describe(value), describe(logDecay))
	case key.Dim(3) > deepestLinear:
		return fmt.Errorf("ops.LinearAttention: d may be at most %d, but key is %s", deepestLinear, describe(key))
	case !isFinite(scale):
		return fmt.Errorf("ops.LinearAttention: scale must be finite, but it is %v", scale)
	}
	return cmp.Or(
		checkOutput("LinearAttention", []string{"out", "query", "key", "value"}, out, query, key, value),
		checkOutput("LinearAttention", []string{"out", "state", "logDecay"}, out, state, logDecay),
		checkOutput("LinearAttention", []string{"state", "query", "key", "value"}, state, query, key, value),
		checkOutput("LinearAttention", []string{"state", "logDecay"}, state, logDecay))
}
