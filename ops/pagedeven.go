package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Where a multiprocessor has room for only one block, and a part of a Join would be large, uneven lengths leave many idle.
// The steps of all sequences are then put end to end, and cut into equal shares, one for each worker.
// A worker has whole sequences, and at most two parts: of one that it continues, and of one that it opens.

// A cut is where a worker starts.
type cut struct {
	sequence, step     int32
	length, lastWorker int32 // of that sequence, and the last that has some of it
}

// shares is what the workers leave of their parts. Each array is [continued or opened, workers, key heads, tokens, the heads that share one, columns].
type shares[W any] struct {
	cuts                tile.Array[cut] // of each worker, and the end
	values, bases, sums tile.Array[W]
}

const continued, opened = 0, 1

func (k attender[T, C, P, W]) launchEvenly(q gotile.Queue) error {
	s, d := &steps{q: q}, k.out.Dim(4)
	cuts := temporary[cut](s, k.parts+1)
	parts := temporary[W](s, 2, k.parts, k.out.Dim(1), k.out.Dim(2), k.out.Dim(3), (d+2+7)&^7) // rows are whole sectors
	if s.err == nil {
		left := shares[W]{cuts, parts.Slice(5, 0, d), parts.Slice(5, d, d+1), parts.Slice(5, d+1, d+2)}
		s.launch(divide[C]{cuts, k.cache, k.plan})
		s.launch(worker[T, C, P, W]{k, left})
		s.launch(joinShares[T, C, P, W]{k, left, tileExtent(k.parts/k.out.Dim(0), 1, joinedRows)})
	}
	return s.finish("LatentAttention")
}

// divide has a block find each cut, and one check each sequence.
type divide[C tile.Float] struct {
	cuts  tile.Array[cut]
	cache PagedCache[C]
	plan  pagedPlan `tile:"const"`
}

func (k divide[C]) Grid() tile.Grid { return tile.Blocks(k.cuts.Len() + k.cache.Lengths.Len()) }

func (k divide[C]) Hints() tile.Hints { return tile.Hints{Warps: 1} }

func (k divide[C]) Run(b tile.Block) {
	p, w, batch := k.plan, b.ID(0), k.cache.Lengths.Len()
	if sequence := w - k.cuts.Len(); sequence >= 0 {
		k.cache.checkPages(p, sequence, 0, k.cache.length(p, sequence))
		return
	}
	const turnover, n = 2, 256 // starting and ending a sequence takes as long as so many steps
	lengths := k.cache.Lengths.Tiled(n)
	cost := func(length int32) int { return tile.CeilDiv(max(0, int(length)), p.keys) + turnover }
	total := (batch - lengths.Count(0)*n) * turnover // the padding costs nothing
	for i := range lengths.Count(0) {
		total += tile.Map(lengths.Load(i), cost).Sum(0).Item()
	}
	share := max(tile.CeilDiv(total, k.cuts.Len()-1), p.fewestSteps+turnover)
	if w*share >= total {
		k.cuts.Set(cut{sequence: int32(batch)}, w)
		return
	}
	sequence, start := 0, 0 // of those that end by the cut: their number and their cost
	for i := 0; sequence == i*n; i++ {
		ends := tile.Map(lengths.Load(i), cost).Scan(0, func(x, y int) int { return x + y })
		passed := tile.Map(ends, func(end int) bool { return start+end <= w*share })
		sequence += tile.Where(passed, tile.Full(1, n), tile.Zeros[int](n)).Sum(0).Item()
		start += tile.Where(passed, ends, tile.Zeros[int](n)).Max(0).Item()
	}
	length := k.cache.Lengths.At(sequence)
	k.cuts.Set(cut{int32(sequence), int32(max(0, w*share-start-turnover)), length, int32((start + cost(length) - 1) / share)}, w)
}

// worker attends from one cut to the next.
type worker[T, C, P tile.Float, W precision[W]] struct {
	attender[T, C, P, W]
	shares[W]
}

func (k worker[T, C, P, W]) Grid() tile.Grid { return tile.Blocks(k.tiles(), k.parts) }

func (k worker[T, C, P, W]) Run(b tile.Block) {
	p, w := k.plan, b.ID(1)
	from, to := k.cuts.At(w), k.cuts.At(w+1)
	for sequence := from.sequence; sequence < to.sequence+min(to.step, 1); sequence++ {
		at := k.tileAt(b.ID(0), int(sequence))
		first, end, side := 0, tile.CeilDiv(at.length, p.keys), opened
		if sequence == from.sequence && from.step > 0 {
			first, side = int(from.step), continued
		}
		if sequence == to.sequence {
			end = min(end, int(to.step))
		}
		x := k.attend(at, first, end)
		if first == 0 && sequence < to.sequence {
			k.finish(at, x)
		} else {
			storeRows(k.values.Index(0, side).Index(0, w), p, at, reorder(x.values, p.value.order.inverse()))
			storeRows(k.bases.Index(0, side).Index(0, w), p, at, x.base)
			storeRows(k.sums.Index(0, side).Index(0, w), p, at, x.sum)
		}
	}
}

// joinShares ends the sequence that each worker has opened, if any.
type joinShares[T, C, P tile.Float, W precision[W]] struct {
	attender attender[T, C, P, W]
	shares[W]
	abreast int `tile:"const"` // the workers whose parts are loaded at once
}

// joinedRows are those that a block loads at once, of all its workers.
const joinedRows = 8

func (k joinShares[T, C, P, W]) Grid() tile.Grid {
	out := k.attender.out
	return tile.Blocks(tile.CeilDiv(out.Dim(3), joinedRows/k.abreast), out.Dim(1)*out.Dim(2), k.attender.parts)
}

func (k joinShares[T, C, P, W]) Run(b tile.Block) {
	a, w, rows, depth := k.attender, b.ID(2), joinedRows/k.abreast, k.attender.plan.value.depth
	from, to := k.cuts.At(w), k.cuts.At(w+1)
	if to.step == 0 || from.sequence == to.sequence && from.step > 0 {
		return
	}
	head, token := int(uint32(b.ID(1))/uint32(a.out.Dim(2))), int(uint32(b.ID(1))%uint32(a.out.Dim(2)))
	// joined returns what so many workers have together, from the given one up to the last.
	joined := func(side, first, n int) weighted[W] {
		load := func(parts tile.Array[W], columns int, pad W) tile.Tile[W] {
			own := parts.Index(0, side).Slice(0, 0, int(to.lastWorker)+1).Index(1, head).Index(1, token)
			return own.Tiled(n, rows, columns).Pad(pad).LoadAt(first, b.ID(0)*rows, 0)
		}
		bases := load(k.bases, 1, W(0).lowest())
		base := bases.Max(0)
		fade := tile.Map2(bases, base, a.softmax.fade)
		return weighted[W]{load(k.values, depth, 0).Mul(fade).Sum(0).Reshape(rows, depth), base.Reshape(rows, 1), load(k.sums, 1, 0).Mul(fade).Sum(0).Reshape(rows, 1)}
	}
	whole := a.softmax.join(joined(opened, w, 1), joined(continued, w+1, k.abreast))
	for next := w + 1 + k.abreast; next <= int(to.lastWorker); next += k.abreast {
		whole = a.softmax.join(whole, joined(continued, next, k.abreast))
	}
	blind := (a.blind(int(to.length)) - token) * rows
	a.out.Index(0, int(to.sequence)).Index(0, head).Index(0, token).Tiled(rows, depth).Store(tile.As[T](a.softmax.average(whole, blind)), b.ID(0), 0)
}
