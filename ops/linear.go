package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// LinearAttention computes causal linear attention with a decay for each token and head, as in RetNet and Mamba-2:
//
//	state = exp(logDecay[t])·state + key[t]ᵀ·value[t]
//	out[t] = scale·query[t]·state
//
// query and key are [batch, heads, tokens, d], where d is at most 256. value and out are [batch, heads, tokens, e], and logDecay
// is [batch, heads, tokens]: broadcast it for a fixed decay. -Inf starts afresh. A scale of 0 means 1/√d.
//
// state is [batch, heads, d, e], and is updated in place, so that the next call goes on where this one ends.
// With a zero Array, the state starts as zeros and is not kept. Where it is multiplied, it is rounded to the bits of T,
// or of BF16 for fp8, but need not lie in the range of T. Few heads take two launches, and up to 256 KiB of device memory for each multiprocessor.
func LinearAttention[T tile.Float](q gotile.Queue, out tile.Array[T], state tile.Array[float32], query, key, value tile.Array[T], logDecay tile.Array[float32], scale float32) error {
	if err := checkLinear(out, state, query, key, value, logDecay, scale); err != nil || out.Len() == 0 {
		return err
	}
	a := linearArrays[T]{out, query, key, value, state, logDecay}
	switch scale := (AttentionOptions{Scale: scale}).scaleFor(query.Dim(3)); sizeOf[T]() {
	case 8:
		return linear[T, T, double, float64]{linearArrays: a, scale: double(scale)}.launch(q)
	case 4:
		return linear[T, T, single, float64]{linearArrays: a, scale: single(scale)}.launch(q)
	case 2:
		return linear[T, T, single, float32]{linearArrays: a, scale: single(scale)}.launch(q)
	default:
		return linear[T, tile.BF16, single, float32]{linearArrays: a, scale: single(scale)}.launch(q)
	}
}

type linearArrays[T any] struct {
	out, query, key, value tile.Array[T]
	state, logDecay        tile.Array[float32]
}

// linear gives a block some columns of one head's state, and works through a segment of the tokens, a chunk at a time.
// It multiplies in type P, and does the rest in W. Decays add up in D, which has bits to spare, since their differences count.
type linear[T, P tile.Float, W precision[W], D float32 | float64] struct {
	linearArrays[T]
	scale            W
	segments, chunks int // of a head, and of a segment
	// Where there are several segments, a first launch finds what each adds to the state, and how much of the state it leaves.
	gains, fades tile.Array[W] // [batch, heads, segments, d, e] and [batch, heads, segments], after those of the state itself
	plan         linearPlan    `tile:"const"`
}

func (k linear[T, P, W, D]) launch(q gotile.Queue) error {
	s := &steps{q: q}
	if k.plan, k.segments, k.chunks = planLinear[P](cardOf(q), k.linearArrays); k.plan.segmented {
		k.gains = temporary[W](s, k.out.Dim(0), k.out.Dim(1), k.segments, k.key.Dim(3), k.out.Dim(3))
		k.fades = temporary[W](s, k.out.Dim(0), k.out.Dim(1), k.segments)
		s.launch(linearGains[T, P, W, D]{k})
	}
	s.launch(k)
	return s.finish("LinearAttention")
}

func (k linear[T, P, W, D]) Grid() tile.Grid { return k.gridOf(k.segments) }

func (k linear[T, P, W, D]) gridOf(segments int) tile.Grid {
	return tile.Blocks(tile.CeilDiv(k.out.Dim(3), k.plan.width), segments, k.out.Dim(0)*k.out.Dim(1))
}

func (k linear[T, P, W, D]) Hints() tile.Hints {
	return tile.Hints{Warps: k.plan.warps, Occupancy: k.plan.resident, Stages: k.plan.stages}
}

func (k linear[T, P, W, D]) Run(b tile.Block) {
	p, column, segment := k.plan, b.ID(0), b.ID(1)
	queries, out := headOf(k.query, b).Tiled(p.chunk, p.depth), headOf(k.out, b).Tiled(p.chunk, p.width)
	state := tile.Zeros[W](p.depth, p.width)
	if p.segmented {
		for i := range segment + 1 {
			state = state.Scale(headOf(k.fades, b).At(i)).Add(k.gainOf(b, i).Load(0, column))
		}
	} else {
		state = k.firstState(b)
	}
	for i, end := segment*k.chunks, min((segment+1)*k.chunks, out.Count(0)); i < end; i++ {
		c, query := k.chunkAt(b, i), tile.As[P](queries.Load(i, 0))
		scores := tile.MMA(query, c.key.T(), tile.Zeros[W](p.chunk, p.chunk))
		scores = tile.Map3(scores, c.decay, c.decay.T(), func(score W, to, from D) W { return score * k.fade(to-from) })
		weights := tile.MapIndex(scores, func(score W, at tile.Coord) W {
			if at[1] > at[0] {
				return 0
			}
			return score
		})
		roundedWeights, byRow := k.fit(weights, 1)
		roundedState, byColumn := k.fit(state, 0)
		earlier := tile.MMA(query, roundedState, tile.Zeros[W](p.chunk, p.width)).Mul(tile.Map(byColumn, W.unit)).Mul(tile.Map(c.decay, k.fade).Mul(byRow))
		out.Store(tile.As[T](tile.MMA(roundedWeights, c.value, earlier).Mul(tile.Map(byRow, W.unit).Scale(k.scale))), i, column)
		state = k.advance(state, c)
	}
	if p.keeps && segment == b.Count(1)-1 {
		headOf(k.state, b).Tiled(p.depth, p.width).Store(tile.As[float32](state), 0, column)
	}
}

// fit rounds sums of products to type P. For F16, which may not hold them, it first scales each line along an axis.
func (k linear[T, P, W, D]) fit(sums tile.Tile[W], axis int) (rounded tile.Tile[P], factor tile.Tile[W]) {
	if !k.plan.half {
		return tile.As[P](sums), tile.Full[W](1, 1, 1)
	}
	return intoHalfRange[P](sums, axis, 0x1p-34)
}

// A chunk is some tokens. Its decays are powers of 2: from its start up to each token, and over the whole.
type chunk[P, D any] struct {
	key, value   tile.Tile[P]
	decay, whole tile.Tile[D]
}

func (k linear[T, P, W, D]) chunkAt(b tile.Block, i int) chunk[P, D] {
	const least = -160 // decays are finite, so that they can be subtracted
	p := k.plan
	steps := tile.Map(headOf(k.logDecay, b).Tiled(p.chunk).Load(i), func(x float32) D { return max(D(x)*math.Log2E, least) })
	return chunk[P, D]{
		decay: steps.Scan(0, func(x, y D) D { return x + y }).Reshape(p.chunk, 1), whole: steps.Sum(0),
		key:   tile.As[P](headOf(k.key, b).Tiled(p.chunk, p.depth).Load(i, 0)),
		value: tile.As[P](headOf(k.value, b).Tiled(p.chunk, p.width).Load(i, b.ID(0))),
	}
}

func (linear[T, P, W, D]) fade(decay D) W { return W(decay).exp2() }

// advance returns the state after a chunk.
func (k linear[T, P, W, D]) advance(state tile.Tile[W], c chunk[P, D]) tile.Tile[W] {
	faded := tile.As[W](c.value).Mul(tile.Map(c.whole.Sub(c.decay), k.fade))
	return tile.MMA(c.key.T(), tile.As[P](faded), state.Mul(tile.Map(c.whole, k.fade)))
}

func (k linear[T, P, W, D]) firstState(b tile.Block) tile.Tile[W] {
	if !k.plan.keeps {
		return tile.Zeros[W](k.plan.depth, k.plan.width)
	}
	return tile.As[W](headOf(k.state, b).Tiled(k.plan.depth, k.plan.width).Load(0, b.ID(0)))
}

func (k linear[T, P, W, D]) gainOf(b tile.Block, segment int) tile.Tiled[W] {
	return headOf(k.gains, b).Index(0, segment).Tiled(k.plan.depth, k.plan.width)
}

func headOf[T any](a tile.Array[T], b tile.Block) tile.Array[T] {
	place, heads := uint32(b.ID(2)), uint32(a.Dim(1))
	return a.Index(0, int(place/heads)).Index(0, int(place%heads))
}

// linearGains runs the state alone through each segment but the last, from zeros.
type linearGains[T, P tile.Float, W precision[W], D float32 | float64] struct{ linear[T, P, W, D] }

func (k linearGains[T, P, W, D]) Grid() tile.Grid { return k.gridOf(k.segments - 1) }

func (k linearGains[T, P, W, D]) Run(b tile.Block) {
	column, segment := b.ID(0), b.ID(1)
	gain, decay := tile.Zeros[W](k.plan.depth, k.plan.width), tile.Zeros[D](1)
	for i := range k.chunks {
		c := k.chunkAt(b, segment*k.chunks+i)
		gain, decay = k.advance(gain, c), decay.Add(c.whole)
	}
	leave := func(slot int, gain tile.Tile[W], fade tile.Tile[W]) {
		if k.gainOf(b, slot).Store(gain, 0, column); column == 0 {
			headOf(k.fades, b).Tiled(1).Store(fade, slot)
		}
	}
	if leave(segment+1, gain, tile.Map(decay, k.fade)); segment == 0 { // the next launch overwrites the state, and so reads a copy
		leave(0, k.firstState(b), tile.Zeros[W](1))
	}
}
