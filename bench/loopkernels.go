package main

import (
	"math"

	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
)

// These are loops of products as users write them, with no hints.

type bf16s = tile.Array[tile.BF16]

// online is a softmax that has seen some of its row's scores.
type online struct{ top, sum tile.Tile[float32] }

func newOnline(rows int) online {
	return online{tile.Full(mathf.Inf(-1), rows, 1), tile.Zeros[float32](rows, 1)}
}

// weigh takes in more scores. It returns their weights, and the factor by which those of the earlier ones fade.
func (o *online) weigh(scores tile.Tile[float32], unit float32) (weights tile.Tile[tile.BF16], fade tile.Tile[float32]) {
	top := o.top.Maximum(scores.Max(1).Scale(unit))
	base := tile.Map(top, func(top float32) float32 {
		if top == mathf.Inf(-1) { // the row has seen no key yet
			return 0
		}
		return top
	})
	// This fuses, so it is only for scaled scores under 2³¹. ops.Attention takes any.
	exact := tile.Map2(scores, base, func(score, base float32) float32 { return mathf.FastExp2(score*unit - base) })
	fade = tile.Map(o.top.Sub(base), mathf.FastExp2)
	o.top, o.sum = top, o.sum.Mul(fade).Add(exact.Sum(1))
	return tile.As[tile.BF16](exact), fade
}

// finish divides weighted sums by the sum of the weights.
func (o *online) finish(acc tile.Tile[float32]) tile.Tile[tile.BF16] {
	return tile.As[tile.BF16](acc.Mul(tile.Map(o.sum, func(sum float32) float32 {
		if sum == 0 {
			return 0
		}
		return 1 / sum
	})))
}

// headOf returns the [seq, d] of a block whose axes 1 and 2 are the head and the batch.
func headOf[T any](a tile.Array[T], b tile.Block) tile.Array[T] {
	return a.Index(0, b.ID(2)).Index(0, b.ID(1))
}

func overHeads(a bf16s, rows int) tile.Grid {
	return tile.Blocks(tile.CeilDiv(a.Dim(2), rows), a.Dim(1), a.Dim(0))
}

// twoLoops is causal attention with one loop for whole tiles, and one for masked ones.
type twoLoops struct {
	heads
	Depth int `tile:"const"`
}

type attentionState struct {
	online
	acc tile.Tile[float32]
}

func (s *attentionState) step(scores tile.Tile[float32], values tile.Tile[tile.BF16], unit float32) {
	weights, fade := s.weigh(scores, unit)
	s.acc = tile.MMA(weights, values, s.acc.Mul(fade))
}

func (k twoLoops) Grid() tile.Grid { return overHeads(k.Out, attentionTile) }

func (k twoLoops) Run(b tile.Block) {
	const n = attentionTile
	i, unit := b.Count(0)-1-b.ID(0), mathf.Rsqrt(float32(k.Depth))*math.Log2E
	query, keys, values := headOf(k.Query, b).Tiled(n, k.Depth).Load(i, 0), headOf(k.Key, b).Tiled(n, k.Depth), headOf(k.Value, b).Tiled(n, k.Depth)
	score := func(j int) tile.Tile[float32] { return tile.MMA(query, keys.Load(j, 0).T(), tile.Zeros[float32](n, n)) }
	last := i*n + k.Key.Dim(2) - k.Query.Dim(2) // that the first row sees
	whole, s := max(last+1, 0)/n, attentionState{newOnline(n), tile.Zeros[float32](n, k.Depth)}
	for j := range whole {
		s.step(score(j), values.Load(j, 0), unit)
	}
	for j := whole; j < min(tile.CeilDiv(last+n, n), keys.Count(0)); j++ {
		s.step(tile.MapIndex(score(j), func(score float32, at tile.Coord) float32 {
			if j*n+at[1] > last+at[0] {
				return mathf.Inf(-1)
			}
			return score
		}), values.Load(j, 0), unit)
	}
	headOf(k.Out, b).Tiled(n, k.Depth).Store(s.finish(s.acc), i, 0)
}

// twoScores is attention whose queries and keys have a second part, as rotary positions give them.
type twoScores struct {
	heads
	RotaryQuery, RotaryKey bf16s
	Depth, RotaryDepth     int `tile:"const"`
}

func (k twoScores) Grid() tile.Grid { return overHeads(k.Out, attentionTile) }

func (k twoScores) Run(b tile.Block) {
	const n = attentionTile
	i, unit := b.ID(0), mathf.Rsqrt(float32(k.Depth+k.RotaryDepth))*math.Log2E
	tiles := func(a bf16s, depth int) tile.Tiled[tile.BF16] { return headOf(a, b).Tiled(n, depth) }
	query, rotary := tiles(k.Query, k.Depth).Load(i, 0), tiles(k.RotaryQuery, k.RotaryDepth).Load(i, 0)
	s := attentionState{newOnline(n), tile.Zeros[float32](n, k.Depth)}
	for j := range k.Key.Dim(2) / n {
		scores := tile.MMA(query, tiles(k.Key, k.Depth).Load(j, 0).T(), tile.Zeros[float32](n, n))
		scores = tile.MMA(rotary, tiles(k.RotaryKey, k.RotaryDepth).Load(j, 0).T(), scores)
		s.step(scores, tiles(k.Value, k.Depth).Load(j, 0), unit)
	}
	tiles(k.Out, k.Depth).Store(s.finish(s.acc), i, 0)
}

// twoValues is attention that mixes two arrays of values by the same weights. Out has the two results side by side.
type twoValues struct {
	heads
	Second                  bf16s
	Depth, ValueDepth, Keys int `tile:"const"`
}

func (k twoValues) Grid() tile.Grid { return overHeads(k.Out, attentionTile) }

func (k twoValues) Run(b tile.Block) {
	const n = attentionTile
	i, unit := b.ID(0), mathf.Rsqrt(float32(k.Depth))*math.Log2E
	query, keys := headOf(k.Query, b).Tiled(n, k.Depth).Load(i, 0), headOf(k.Key, b).Tiled(k.Keys, k.Depth)
	softmax, first, second := newOnline(n), tile.Zeros[float32](n, k.ValueDepth), tile.Zeros[float32](n, k.ValueDepth)
	for j := range k.Key.Dim(2) / k.Keys {
		weights, fade := softmax.weigh(tile.MMA(query, keys.Load(j, 0).T(), tile.Zeros[float32](n, k.Keys)), unit)
		first = tile.MMA(weights, headOf(k.Value, b).Tiled(k.Keys, k.ValueDepth).Load(j, 0), first.Mul(fade))
		second = tile.MMA(weights, headOf(k.Second, b).Tiled(k.Keys, k.ValueDepth).Load(j, 0), second.Mul(fade))
	}
	out := headOf(k.Out, b).Tiled(n, k.ValueDepth)
	out.Store(softmax.finish(first), i, 0)
	out.Store(softmax.finish(second), i, 1)
}

// attentionBackward computes the gradients of causal attention in one pass. A block owns
// a tile of keys, and adds its share to DQuery, which starts as zeros.
type attentionBackward struct {
	Query, Key, Value, DOut bf16s
	LogSum, Delta           tile.Array[float32] // of each query: log₂ of its weights' sum, and Out·DOut
	DQuery                  tile.Array[float32]
	DKey, DValue            bf16s
	Depth                   int `tile:"const"`
}

func (k attentionBackward) Grid() tile.Grid { return overHeads(k.Key, attentionTile) }

// Run keeps keys in the rows of its scores, so that these are the first factors of the sums that it owns.
func (k attentionBackward) Run(b tile.Block) {
	const m, n = attentionTile / 2, attentionTile
	j, d, scale := b.ID(0), k.Depth, mathf.Rsqrt(float32(k.Depth))
	keys, values := headOf(k.Key, b).Tiled(n, d).Load(j, 0), headOf(k.Value, b).Tiled(n, d).Load(j, 0)
	dKeys, dValues := tile.Zeros[float32](n, d), tile.Zeros[float32](n, d)
	for i := j * n / m; i < tile.CeilDiv(k.Query.Dim(2), m); i++ {
		queries, dOut := headOf(k.Query, b).Tiled(m, d).Load(i, 0), headOf(k.DOut, b).Tiled(m, d).Load(i, 0)
		logSum, delta := headOf(k.LogSum, b).Tiled(m).Load(i), headOf(k.Delta, b).Tiled(m).Load(i)
		scores := tile.MapIndex(tile.MMA(keys, queries.T(), tile.Zeros[float32](n, m)), func(score float32, at tile.Coord) float32 {
			if j*n+at[0] > i*m+at[1] {
				return mathf.Inf(-1)
			}
			return score
		})
		weights := tile.Map2(scores, logSum, func(score, logSum float32) float32 { return mathf.FastExp2(score*(scale*math.Log2E) - logSum) })
		dWeights := tile.MMA(values, dOut.T(), tile.Zeros[float32](n, m))
		dScores := tile.As[tile.BF16](weights.Mul(dWeights.Sub(delta)))
		dValues = tile.MMA(tile.As[tile.BF16](weights), dOut, dValues)
		dKeys = tile.MMA(dScores, queries, dKeys)
		headOf(k.DQuery, b).Tiled(m, d).AtomicAdd(tile.MMA(dScores.T(), keys, tile.Zeros[float32](m, d)).Scale(scale), i, 0)
	}
	headOf(k.DKey, b).Tiled(n, d).Store(tile.As[tile.BF16](dKeys.Scale(scale)), j, 0)
	headOf(k.DValue, b).Tiled(n, d).Store(tile.As[tile.BF16](dValues), j, 0)
}

// scaleBlock is the run along K, and for weights also along N, that has one scale.
const scaleBlock = 128

// blockScaled computes Out = X·Wᵀ for fp8 factors with a scale for each 1×128 of X, and each 128×128 of W.
type blockScaled struct {
	X, W           tile.Array[tile.E4M3]
	XScale, WScale tile.Array[float32]
	Out            bf16s
}

func (k blockScaled) Grid() tile.Grid { return k.Out.Tiled(scaleBlock, scaleBlock).Grid() }

func (k blockScaled) Run(b tile.Block) {
	const n = scaleBlock
	i, j := b.ID(0), b.ID(1)
	xs, ws, acc := k.X.Tiled(n, n), k.W.Tiled(n, n), tile.Zeros[float32](n, n)
	for s := range xs.Count(1) {
		scales := k.XScale.Tiled(n, 1).Load(i, s).Scale(k.WScale.At(j, s))
		acc = acc.Add(tile.MMA(xs.Load(i, s), ws.Load(j, s).T(), tile.Zeros[float32](n, n)).Mul(scales))
	}
	k.Out.Tiled(n, n).Store(tile.As[tile.BF16](acc), i, j)
}

// experts computes SwiGLU(x·Gateᵀ, x·Upᵀ) for the tokens of each expert, which Tokens lists expert by expert.
type experts struct {
	X, Gate, Up, Out bf16s
	Tokens, Counts   tile.Array[int32]
	// Table has the expert, the first row and the end of each tile of rows. Without it, blocks work those out from Counts.
	Table      tile.Array[int32]
	Tiles      int
	Experts    int  `tile:"const"`
	ReadsTable bool `tile:"const"`
}

func (k experts) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.Out.Dim(1), tileM), k.Tiles) }

// find returns the expert of the i-th tile of rows, the tile's first row, and the end of the expert's rows.
func (k experts) find(i int) (expert, first, end int) {
	if k.ReadsTable {
		return int(k.Table.At(i, 0)), int(k.Table.At(i, 1)), int(k.Table.At(i, 2))
	}
	add := func(x, y int32) int32 { return x + y }
	counts := k.Counts.Tiled(k.Experts).Load(0)
	tiles := tile.Map(counts, func(n int32) int32 { return (n + tileM - 1) / tileM })
	before := tile.Map(tiles.Scan(0, add), func(end int32) bool { return int(end) <= i })
	sumBefore := func(x tile.Tile[int32]) int {
		return int(tile.Where(before, x, tile.Zeros[int32](1)).Reduce(0, add).Item())
	}
	expert, start := sumBefore(tile.Full[int32](1, k.Experts)), sumBefore(counts)
	return expert, start + (i-sumBefore(tiles))*tileM, start + int(k.Counts.At(expert))
}

func (k experts) Run(b tile.Block) {
	const n = tileM
	j := b.ID(0)
	expert, first, end := k.find(b.ID(1))
	rows := tile.As[int](k.Tokens.Slice(0, first, end).Tiled(n).Load(0)).Reshape(n, 1)
	gates, ups := k.Gate.Index(0, expert).Tiled(n, tileK), k.Up.Index(0, expert).Tiled(n, tileK)
	gate, up := tile.Zeros[float32](n, n), tile.Zeros[float32](n, n)
	for s := range gates.Count(1) {
		x := k.X.Gather(tile.BF16{}, rows, tile.Iota(1, 1, tileK).Add(tile.Full(s*tileK)))
		gate, up = tile.MMA(x, gates.Load(j, s).T(), gate), tile.MMA(x, ups.Load(j, s).T(), up)
	}
	out := tile.Map2(gate, up, func(gate, up float32) tile.BF16 {
		return tile.Convert[tile.BF16](gate * up * mathf.FastRcp(1+mathf.FastExp2(-math.Log2E*gate)))
	})
	k.Out.Slice(0, first, end).Tiled(n, n).Store(out, 0, j)
}

// allPairs keeps some rows of X, and stores their products with a tile of Y's in each trip.
type allPairs struct {
	X, Y, Out bf16s
	Depth     int `tile:"const"`
}

func (k allPairs) Grid() tile.Grid { return tile.Blocks(tile.CeilDiv(k.X.Dim(0), tileM)) }

func (k allPairs) Run(b tile.Block) {
	const n = tileM
	x, ys := k.X.Tiled(n, k.Depth).Load(b.ID(0), 0), k.Y.Tiled(n, k.Depth)
	for j := range ys.Count(0) {
		k.Out.Tiled(n, n).Store(tile.As[tile.BF16](tile.MMA(x, ys.Load(j, 0).T(), tile.Zeros[float32](n, n))), b.ID(0), j)
	}
}
