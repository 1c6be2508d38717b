package ops

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// backwardPlan holds the constants of one pass of AttentionBackward.
type backwardPlan struct {
	queries, keys, depth, valueDepth int  // tile extents
	noKeys, noValues                 bool // it leaves those gradients to another launch
	hints                            tile.Hints
}

// backwardTiles returns the rows that a block owns, those of a trip, and a plan with the rest.
func backwardTiles[T tile.Float](c card, a backwardArrays[T], pattern pattern, ownsKeys bool) (own, step int, p backwardPlan) {
	d, e, scored := a.query.Dim(3), a.value.Dim(3), pattern.score != nil
	depths := func(deepest int) backwardPlan {
		return backwardPlan{depth: tileExtent(d, 32, deepest), valueDepth: tileExtent(e, 32, deepest)}
	}
	switch {
	case c.host:
		return 64, 128, backwardPlan{depth: evenExtent(d, 256, 8), valueDepth: evenExtent(e, 256, 8)}
	case !hasTensorCores[T]():
		return 16, 16, depths(64)
	case sizeOf[T]() != 2:
		return 64, 32, depths(64)
	case !suitsWarpgroups(c, a.query, a.value):
		return 64, 32, depths(128)
	}
	p = backwardPlan{depth: roundedDepth(a.query, 16), valueDepth: roundedDepth(a.value, 16), hints: tile.Hints{Warps: 8, Occupancy: 1}}
	switch shallow := p.depth+p.valueDepth <= 128; {
	case max(d, e) > 128: // registers hold one sum, and shared memory two short stages
		if p.noValues = ownsKeys; piecesOfRow(d)+piecesOfRow(e) > 6 {
			return 128, 32, p
		}
		return 128, 64, p
	case ownsKeys && !shallow && c.tall && (scored || pattern.mask != nil): // sums leave tensor memory where a run of tiles ends
		p.noValues = true
		return 128, 64, p
	case shallow && scored: // a third warpgroup hides more of the arithmetic
		if p.hints.Warps = 12; ownsKeys {
			return 192, 48, p
		}
		return 192, 64, p
	case ownsKeys && scored: // its two sums leave registers for no more
		return 128, 64, p
	case ownsKeys && !shallow:
		p.hints.Defer, p.hints.Registers = tile.On, 240
		return 128, 64, p
	case ownsKeys:
		p.hints.Overlap = true
	case !shallow:
		p.hints.Defer, p.hints.PingPong = tile.Off, tile.On
	}
	return 128, 128, p
}

func planKeyGradients[T tile.Float](c card, pattern pattern, a backwardArrays[T]) (backwardPlan, headBlocks) {
	own, step, p := backwardTiles(c, a, pattern, true)
	p.keys, p.queries = own, step
	w := attentionWorkOf(c, pattern, a.query, a.value)
	slots, columns := pattern.slots(a.key.Dim(2), own), p.columns(a.query.Dim(3), a.value.Dim(3))

	// Few keys leave multiprocessors idle, unless blocks share their queries.
	const fewestTrips, tripsOfAPart, mostWaves = 4, 6, 10
	blocks, trips := max(1, w.keyHeads*slots*columns), w.heads/w.keyHeads*w.queries/step
	parts := max(1, min(c.multiprocessors/blocks, trips/fewestTrips))
	if pattern.bounded && !pattern.windowed { // a long block may be left to end alone, and each part costs a start and a Join
		balanced := int(math.Sqrt(float64(trips) / tripsOfAPart * float64(c.multiprocessors) / float64(blocks)))
		parts = max(parts, min(balanced, mostWaves*c.multiprocessors/blocks))
	}
	if p.noValues || (c.tall || c.compact) && p.depth+p.valueDepth > 128 { // it would join the sums that it leaves out too, or lack the registers
		parts = 1
	}
	w.keys, w.rowBytes, w.heads = w.queries, w.rowBytes*(w.heads/w.keyHeads), w.keyHeads // what should stay in L2 is the queries
	return p, newHeadBlocks(a.key, slots, columns, parts, w.abreast())
}

func planQueryGradients[T tile.Float](c card, pattern pattern, a backwardArrays[T]) (backwardPlan, headBlocks) {
	own, step, p := backwardTiles(c, a, pattern, false)
	p.queries, p.keys = own, step
	g := newHeadBlocks(a.query, pattern.slots(a.query.Dim(2), own), p.columns(a.query.Dim(3), 0), 1, attentionWorkOf(c, pattern, a.query, a.value).abreast())
	g.wide = p.columns(a.query.Dim(3), a.value.Dim(3)) > 1
	return p, g
}

func (p backwardPlan) columns(d, valueD int) int {
	return max(tile.CeilDiv(d, p.depth), tile.CeilDiv(valueD, p.valueDepth))
}

func checkAttentionBackward[T any](a backwardArrays[T], out tile.Array[T], logSum tile.Array[float32], o AttentionOptions) error {
	const op = "AttentionBackward"
	if err := checkAttentionInputs(op, out, a.query, a.key, a.value, o); err != nil {
		return err
	}
	names := []string{"dQuery", "dKey", "dValue", "dOut", "query", "key", "value", "out"}
	arrays := []tile.Array[T]{a.dQuery, a.dKey, a.dValue, a.dOut, a.query, a.key, a.value, out}
	for i, gradient := range arrays[:4] {
		if !sameShape(gradient, arrays[4+i]) {
			return fmt.Errorf("ops.%s: %s is %s, but %s is %s", op, names[i], describe(gradient), names[4+i], describe(arrays[4+i]))
		}
	}
	return cmp.Or(checkLogSum(op, logSum, a.query),
		checkApart(op, overlap.Out("dQuery", a.dQuery), overlap.Out("dKey", a.dKey), overlap.Out("dValue", a.dValue),
			overlap.In("dOut", a.dOut), overlap.In("out", out), overlap.In("logSum", logSum), overlap.In("query", a.query),
			overlap.In("key", a.key), overlap.In("value", a.value), overlap.In("Starts", o.Starts),
			overlap.In("KeyStarts", o.KeyStarts), overlap.Held("Score", o.Score), overlap.Held("Mask", o.Mask)))
}
