package ops

import (
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// AttentionBackward computes the gradients of [Attention] by query, key and value, from dOut, the gradient by out.
// out and logSum are what [AttentionWithLogSum] gave for the same inputs and options. Each gradient has the shape of its array.
//
// Weights are worked out again from logSum, so they are as exact as that float32: to about 2⁻²³ times its size. They and the scores'
// gradients are rounded to T, or to BF16 for fp8, before they are multiplied. It is three or four launches, and takes 8 bytes of temporary memory for each query.
// Where few heads of keys serve many of queries, blocks join their sums in up to 1.25 MiB for each multiprocessor.
func AttentionBackward[T tile.Float](q gotile.Queue, dQuery, dKey, dValue, dOut, out tile.Array[T], logSum tile.Array[float32], query, key, value tile.Array[T], o AttentionOptions) error {
	a := backwardArrays[T]{dQuery: dQuery, dKey: dKey, dValue: dValue, dOut: dOut, query: query, key: key, value: value}
	if err := checkAttentionBackward(a, out, logSum, o); err != nil || key.Dim(0)*key.Dim(1) == 0 {
		return err
	}
	s, p, scale := &steps{q: q}, newPattern(o, query, key), o.scaleFor(query.Dim(3))
	notes := temporary[float32](s, 2, query.Dim(0), query.Dim(1), (query.Dim(2)/noteAlign+p.sequences())*noteAlign)
	if s.err == nil {
		switch a.logSums, a.deltas = notes.Index(0, 0), notes.Index(0, 1); sizeOf[T]() {
		case 8:
			launchBackward[T, double](s, a, out, logSum, p, scale)
		case 1:
			launchBackward[tile.BF16, single](s, a, out, logSum, p, scale)
		default:
			launchBackward[T, single](s, a, out, logSum, p, scale)
		}
	}
	return s.finish("AttentionBackward")
}

type backwardArrays[T any] struct {
	dQuery, dKey, dValue, dOut, query, key, value tile.Array[T]
	logSums, deltas                               tile.Array[float32] // the notes on each query: logSum in base 2, and out·dOut
}

// launchBackward makes one pass in which blocks own keys, and one in which they own queries. Both work out
// the weights, which makes seven products in the place of five. But no sum is then shared between blocks.
func launchBackward[P tile.Float, W precision[W], T tile.Float](s *steps, a backwardArrays[T], out tile.Array[T], logSum tile.Array[float32], p pattern, scale float64) {
	byKeys := gradients[T, P, W]{backwardArrays: a, pattern: p, scale: W(scale), unit: W(p.lastScale * math.Log2E), sharing: a.query.Dim(1) / a.key.Dim(1)}
	byQueries := byKeys
	byKeys.plan, byKeys.blocks = planKeyGradients(cardOf(s.q), p, a)
	byQueries.plan, byQueries.blocks = planQueryGradients(cardOf(s.q), p, a)
	s.launch(newNoteTaker[W](a, out, logSum, p))
	if s.launch(keyGradients[T, P, W]{byKeys}); byKeys.plan.noValues {
		byKeys.plan.noKeys, byKeys.plan.noValues = true, false
		s.launch(keyGradients[T, P, W]{byKeys})
	}
	s.launch(queryGradients[T, P, W]{byQueries})
}

// noteAlign keeps the notes of each sequence on 16 bytes, for TMA.
const noteAlign = 4

func notesOf(s sequence, notes tile.Array[float32], head int) tile.Array[float32] {
	first := 0
	if s.packed {
		first = (s.firstQuery/noteAlign + s.number) * noteAlign
	}
	return notes.Index(0, s.batch).Index(0, head).Slice(0, first, first+s.queries)
}

// noteTaker writes the notes.
type noteTaker[T tile.Float, W precision[W]] struct {
	out, dOut               tile.Array[T]
	logSum, logSums, deltas tile.Array[float32]
	pattern                 pattern
	blocks                  headBlocks
	rows, depth             int `tile:"const"`
}

func newNoteTaker[W precision[W], T tile.Float](a backwardArrays[T], out tile.Array[T], logSum tile.Array[float32], p pattern) noteTaker[T, W] {
	depth := tileExtent(out.Dim(3), 32, 256)
	rows := 8192 / depth
	p.score, p.mask, p.bounded, p.windowed = nil, nil, false, false // one kernel serves them all
	return noteTaker[T, W]{out, a.dOut, logSum, a.logSums, a.deltas, p, newHeadBlocks(out, p.slots(out.Dim(2), rows), 1, 1, 1), rows, depth}
}

func (k noteTaker[T, W]) Grid() tile.Grid { return k.blocks.grid() }

func (k noteTaker[T, W]) Run(b tile.Block) {
	at := k.blocks.locate(b, false)
	s, i := k.pattern.find(at, k.out.Dim(2), math.MaxInt32, k.pattern.starts, k.rows) // it reads no key
	outs, dOuts := queryRows(s, k.out, at.head).Tiled(k.rows, k.depth), queryRows(s, k.dOut, at.head).Tiled(k.rows, k.depth)
	logSum, delta := queryRows(s, k.logSum, at.head).Tiled(k.rows).Load(i), tile.Zeros[W](k.rows, 1)
	for j := range outs.Count(1) {
		delta = delta.Add(tile.As[W](outs.Load(i, j)).Mul(tile.As[W](dOuts.Load(i, j))).Sum(1))
	}
	notesOf(s, k.deltas, at.head).Tiled(k.rows).Store(tile.As[float32](delta).Reshape(k.rows), i)
	notesOf(s, k.logSums, at.head).Tiled(k.rows).Store(tile.Map(logSum, func(logSum float32) float32 {
		if logSum < -math.MaxFloat32 { // it sees no key, so all its weights are 0
			return -logSum
		}
		return logSum * math.Log2E
	}), i)
}

// gradients is what the two passes share. They multiply in type P, and do the rest in W.
type gradients[T, P tile.Float, W precision[W]] struct {
	backwardArrays[T]
	pattern     pattern
	scale, unit W   // of products; the last scale, for powers of 2
	sharing     int `tile:"const"` // the heads of queries for each of keys
	blocks      headBlocks
	plan        backwardPlan `tile:"const"`
}

func (k gradients[T, P, W]) Grid() tile.Grid   { return k.blocks.grid() }
func (k gradients[T, P, W]) Hints() tile.Hints { return k.plan.hints }

// weigh returns the weights of a patch, and what the scores' gradients are multiples of.
func (k gradients[T, P, W]) weigh(here patch, all bool, scores tile.Tile[W], logSum tile.Tile[float32]) (weights, factors tile.Tile[W]) {
	var slopes tile.Tile[W]
	if _, capped := here.score.(unitCap); here.score != nil && !capped && all { // a cap takes no place
		scores, slopes = rescore(here, true, scores)
	} else if here.score != nil {
		scores, slopes = rescore(here, false, scores)
	}
	weights = tile.Map2(scores, logSum, func(score W, logSum float32) W { return (score*k.unit - W(logSum)).exp2() })
	if here.score == nil {
		if !all {
			weights = hide(here, weights, 0)
		}
		return weights, weights
	}
	if factors = weights.Mul(slopes); !all {
		return hide(here, weights, 0), hide(here, factors, 0)
	}
	return weights, factors
}

// columns returns, as a factor, the block's columns of the i-th tile of xs, whose first columns are x.
func (k gradients[T, P, W]) columns(x tile.Tile[T], xs tile.Tiled[T], i int, at headBlock) tile.Tile[P] {
	if k.blocks.wide {
		x = xs.Load(i, at.column)
	}
	return tile.As[P](x)
}

// keyGradients gives a block a tile of keys. Those are the rows of its scores, so that these are the first factors of its sums.
type keyGradients[T, P tile.Float, W precision[W]] struct{ gradients[T, P, W] }

func (k keyGradients[T, P, W]) Run(b tile.Block) {
	p, at := k.plan, k.blocks.locate(b, false) // the first keys are seen by the most queries
	s, j := k.pattern.find(at, k.query.Dim(2), k.key.Dim(2), k.pattern.keyStarts, p.keys)
	if s.lacks(j, p.keys, s.keys) {
		return
	}
	keys, values := keyRows(s, k.key, at.head).Tiled(p.keys, p.depth), keyRows(s, k.value, at.head).Tiled(p.keys, p.valueDepth)
	dKeys, dValues := keyRows(s, k.dKey, at.head).Tiled(p.keys, p.depth), keyRows(s, k.dValue, at.head).Tiled(p.keys, p.valueDepth)
	key, value := keys.Load(j, 0), values.Load(j, 0)
	sums := keySums[W]{tile.Zeros[W](p.keys, p.depth), tile.Zeros[W](p.keys, p.valueDepth)}

	first, end := at.share(tilesSeen(s.seenBy, j, p.keys, p.queries))
	nth := func(t uint32) patch { // the heads that share these keys take turns
		heads := uint32(max(k.sharing, 1))
		return patch{s, at.head*k.sharing + int(t%heads), first + int(t/heads), j, p.queries, p.keys, true}
	}
	s.sweep((end-first)*k.sharing, nth, func(here patch, all bool) {
		i, head := here.i, here.head
		queries, dOuts := queryRows(s, k.query, head).Tiled(p.queries, p.depth), queryRows(s, k.dOut, head).Tiled(p.queries, p.valueDepth)
		logSum, delta := notesOf(s, k.logSums, head).Tiled(p.queries).Load(i), notesOf(s, k.deltas, head).Tiled(p.queries).Load(i)
		query, dOut := queries.Load(i, 0), dOuts.Load(i, 0)
		weights, factors := k.weigh(here, all, rowProducts[T, W](key, query, keys, queries, j, i, k.blocks.wide), logSum)
		dScores := factors.Mul(rowProducts[T, W](value, dOut, values, dOuts, j, i, k.blocks.wide).Sub(tile.As[W](delta)))
		sums.dValue = tile.MMA(tile.As[P](weights), k.columns(dOut, dOuts, i, at), sums.dValue)
		sums.dKey = tile.MMA(tile.As[P](dScores), k.columns(query, queries, i, at), sums.dKey)
	})
	last := true
	if k.blocks.joined {
		sums, last = tile.Join(b, 0, sums, keySums[W].add)
	}
	if last && !p.noValues { // what is not stored is not computed
		dValues.Store(tile.As[T](sums.dValue), j, at.column)
	}
	if last && !p.noKeys {
		dKeys.Store(tile.As[T](sums.dKey.Scale(k.scale)), j, at.column)
	}
}

type keySums[W precision[W]] struct{ dKey, dValue tile.Tile[W] }

func (x keySums[W]) add(y keySums[W]) keySums[W] {
	return keySums[W]{x.dKey.Add(y.dKey), x.dValue.Add(y.dValue)}
}

// queryGradients gives a block a tile of queries.
type queryGradients[T, P tile.Float, W precision[W]] struct{ gradients[T, P, W] }

func (k queryGradients[T, P, W]) Run(b tile.Block) {
	p, at := k.plan, k.blocks.locate(b, true)
	s, i := k.pattern.find(at, k.query.Dim(2), k.key.Dim(2), k.pattern.starts, p.queries)
	if s.lacks(i, p.queries, s.queries) {
		return
	}
	keyHead := at.head / max(k.sharing, 1)
	queries, dOuts := queryRows(s, k.query, at.head).Tiled(p.queries, p.depth), queryRows(s, k.dOut, at.head).Tiled(p.queries, p.valueDepth)
	keys, values := keyRows(s, k.key, keyHead).Tiled(p.keys, p.depth), keyRows(s, k.value, keyHead).Tiled(p.keys, p.valueDepth)
	dQueries := queryRows(s, k.dQuery, at.head).Tiled(p.queries, p.depth)
	note := func(notes tile.Array[float32]) tile.Tile[float32] {
		return notesOf(s, notes, at.head).Tiled(p.queries).Load(i).Reshape(p.queries, 1)
	}
	logSum, delta, query, dOut := note(k.logSums), note(k.deltas), queries.Load(i, 0), dOuts.Load(i, 0)

	dQuery := tile.Zeros[W](p.queries, p.depth)
	first, end := tilesSeen(s.keysSeen, i, p.queries, p.keys)
	nth := func(t uint32) patch { return patch{s, at.head, i, end - 1 - int(t), p.queries, p.keys, false} }
	s.sweep(end-first, nth, func(here patch, all bool) {
		j, key := here.j, keys.Load(here.j, 0)
		_, factors := k.weigh(here, all, rowProducts[T, W](query, key, queries, keys, i, j, k.blocks.wide), logSum)
		dScores := factors.Mul(rowProducts[T, W](dOut, values.Load(j, 0), dOuts, values, i, j, k.blocks.wide).Sub(tile.As[W](delta)))
		dQuery = tile.MMA(tile.As[P](dScores), k.columns(key, keys, j, at), dQuery)
	})
	dQueries.Store(tile.As[T](dQuery.Scale(k.scale)), i, at.column)
}
