package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// Where the parts of a Join would be large, the one block that reads them all keeps the rest waiting, and so do uneven lengths.
// The steps of all sequences are then put end to end, and cut into equal shares, one for each worker. A second launch joins the parts.

// A cut is where a worker starts.
type cut struct {
	sequence, step int32
	opener, closer int32 // the first and the last worker that have some of that sequence
}

// shares is what the workers leave of the sequences that are cut. Worker w leaves its part of one that worker v opened at v + w.
type shares[W any] struct {
	runs                tile.Array[run] // of each sequence
	values, bases, sums tile.Array[W]   // [parts, heads, tokens, columns]
}

// A run is the parts of one sequence. If it has only one, its worker has stored the result instead.
type run struct {
	first, end int32
	blind      int32 // see attender.blind
}

func (k attender[T, C, P, W]) launchEvenly(q gotile.Queue) error {
	s, batch, heads, tokens, d := &steps{q: q}, k.out.Dim(0), k.out.Dim(1)*k.out.Dim(3), k.out.Dim(2), k.out.Dim(4)
	out := k.out.Permute(0, 1, 3, 2, 4).Reshape(batch, heads, tokens, d) // as the caller gave it
	runs, values := temporary[run](s, batch), temporary[W](s, 2*k.parts, heads, tokens, d)
	cuts, weights := temporary[cut](s, k.parts+1), temporary[W](s, 2, 2*k.parts, heads, tokens, 1)
	if s.err == nil {
		bases, sums, n := weights.Index(0, 0), weights.Index(0, 1), k.out.Dim(1)
		s.launch(divide[C]{cuts, k.cache, tile.CeilDiv(checkers, batch), k.plan})
		s.launch(worker[T, C, P, W]{k, shares[W]{runs, byKeyHead(values, n), byKeyHead(bases, n), byKeyHead(sums, n)}, cuts})
		s.launch(joinShares[T, P, W]{out, shares[W]{runs, values, bases, sums}, k.softmax, planJoin(k.parts/batch, heads, d)})
	}
	return s.finish("LatentAttention")
}

// divide has a block find each cut. The other blocks check the sequences, each in so many pieces.
type divide[C tile.Float] struct {
	cuts   tile.Array[cut]
	cache  PagedCache[C]
	pieces int
	plan   pagedPlan `tile:"const"`
}

const checkers = 512 // about so many blocks check pages, since all the workers wait for the slowest

func (k divide[C]) Grid() tile.Grid {
	return tile.Blocks(k.cuts.Len() + k.cache.Lengths.Len()*k.pieces)
}

func (k divide[C]) Hints() tile.Hints { return tile.Hints{Warps: 1} }

func (k divide[C]) Run(b tile.Block) {
	if b.ID(0) < k.cuts.Len() {
		k.findCut(b.ID(0))
		return
	}
	i, pieces := uint32(b.ID(0)-k.cuts.Len()), uint32(k.pieces)
	sequence, piece := int(i/pieces), int(i%pieces)
	length := k.cache.length(k.plan, sequence)
	each := int(uint32(length)/pieces) + 1
	k.cache.checkPages(k.plan, sequence, min(piece*each, length), min((piece+1)*each, length))
}

func (k divide[C]) findCut(w int) {
	const turnover, n = 2, 256 // ending a sequence and starting the next takes as long as so many steps
	p, batch, lengths := k.plan, k.cache.Lengths.Len(), k.cache.Lengths.Tiled(n)
	cost := func(length int32) int { return tile.CeilDiv(max(1, int(length)), p.keys) + turnover }
	total := (batch - lengths.Count(0)*n) * cost(0) // the padding costs nothing
	for i := range lengths.Count(0) {
		total += tile.Map(lengths.Load(i), cost).Sum(0).Item()
	}
	share := max(tile.CeilDiv(total-turnover, k.cuts.Len()-1), p.fewestSteps+turnover)
	if w*share >= total-turnover {
		k.cuts.Set(cut{sequence: int32(batch)}, w)
		return
	}
	sequence, start := 0, 0 // of those whose steps end by the cut: their number and their cost
	for i := 0; sequence == i*n; i++ {
		ends := tile.Map(lengths.Load(i), cost).Scan(0, func(x, y int) int { return x + y })
		passed := tile.Map(ends, func(end int) bool { return start+end-turnover <= w*share })
		sequence += tile.Where(passed, tile.Full(1, n), tile.Zeros[int](n)).Sum(0).Item()
		start += tile.Where(passed, ends, tile.Zeros[int](n)).Max(0).Item()
	}
	last := start + cost(k.cache.Lengths.At(sequence)) - turnover - 1
	k.cuts.Set(cut{int32(sequence), int32(max(0, w*share-start)), int32(start / share), int32(last / share)}, w)
}

// worker attends from one cut to the next.
type worker[T, C, P tile.Float, W precision[W]] struct {
	attender[T, C, P, W]
	shares[W]
	cuts tile.Array[cut]
}

func (k worker[T, C, P, W]) Grid() tile.Grid { return tile.Blocks(k.tiles(), k.parts) }

func (k worker[T, C, P, W]) Run(b tile.Block) {
	p, w := k.plan, b.ID(1)
	from, to := k.cuts.At(w), k.cuts.At(w+1)
	for sequence := from.sequence; sequence < to.sequence+min(to.step, 1); sequence++ {
		at := k.tileAt(b.ID(0), int(sequence))
		first, end, opener, closer := 0, tile.CeilDiv(at.length, p.keys), int32(w), int32(w)
		if sequence == from.sequence {
			first, opener = int(from.step), from.opener
		}
		if sequence == to.sequence {
			end, closer = min(end, int(to.step)), to.closer
		}
		if first == 0 && b.ID(0) == 0 {
			k.runs.Set(run{first: 2 * opener, end: opener + closer + 1, blind: int32(k.blind(at.length))}, at.sequence)
		}
		if x, part := k.attend(at, first, end), int(opener)+w; opener == closer {
			k.finish(at, x)
		} else {
			storeRows(k.values.Index(0, part), p, at, reorder(x.values, p.value.order.inverse()))
			storeRows(k.bases.Index(0, part), p, at, x.base)
			storeRows(k.sums.Index(0, part), p, at, x.sum)
		}
	}
}
