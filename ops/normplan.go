package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// planNormBackward chooses the tiles, and as many blocks as the card holds at once. A thread's registers
// decide: they hold its columns of the gradients and the weight, and of a band of x and dOut.
func planNormBackward[W precision[W], T tile.Float](c card, dx, dOut, x, weight tile.Array[T], eps float32, centre bool) normBackward[T, W] {
	asMatrices(&dx, &dOut, &x)
	k := normBackward[T, W]{norm: normOf[W](c, dx, x, weight, tile.Array[T]{}, eps), dOut: dOut, centre: centre}
	padded, skewed := tileExtent(k.width, 8, 1<<20), x.Stride(x.Rank()-2)*sizeOf[T]()%16 != 0
	perWarp := 2048 / sizeOf[T]()                         // columns
	if k.roomy || skewed && (centre || k.width > 6<<10) { // addresses take registers too
		perWarp = min(perWarp, 512)
	}
	const fewWarps, mostWarps = 4, 16 // the most have 128 registers a thread
	warps, resident, processors := padded/perWarp, mostWarps, c.multiprocessors
	full, sparse := centre && 4*k.width > 3*padded, 8*k.width <= 5*padded // of a thread's registers
	stages, direct := 1, k.narrow && !k.roomy && !skewed

	switch k.height = 1; {
	case direct && k.width >= 256 && (warps < mostWarps && !sparse || warps == mostWarps && !(full && c.tall)):
		if warps < mostWarps || !full {
			warps = 2 * fewWarps
		}
		k.height, resident, stages = max(1, warps*perWarp/padded), warps, 3 // one block, with a producer
		k.hints.Registers = 232
	case warps < fewWarps && full:
		k.height, warps = max(1, fewWarps*perWarp/2/padded), fewWarps
	case warps < fewWarps:
		k.height, warps, resident = fewWarps*perWarp/padded, fewWarps, 12
	case warps == fewWarps && full:
		resident = 12
	case warps < mostWarps && sparse && centre:
		warps, resident = warps/2, 8
	case warps < mostWarps && sparse:
		warps, resident = warps/2, 12
	case warps <= mostWarps && !k.long && !(direct && warps == mostWarps):
	case warps == 2*mostWarps && !k.long && !centre && !skewed && c.clusters: // which leave some multiprocessors out
		processors = processors * 10 / 11
	default:
		k.long, k.width, k.least, warps, resident = true, perWarp, 0, fewWarps, 2*mostWarps
	}
	k.hints.Warps, k.hints.Occupancy = warps, resident/warps
	if warps > mostWarps {
		k.hints.Occupancy = 2
	}
	if !skewed && !k.long { // the loads of skewed rows fetch ahead by themselves
		k.hints.Stages = stages
	}
	k.blocks = min(k.bands(), max(1, processors*resident/warps/tile.CeilDiv(weight.Len(), k.width)))
	return k
}

func (k normBackward[T, W]) launch(op string, q gotile.Queue, vectors []tile.Array[T]) error {
	s := &steps{q: q}
	k.partials = temporary[W](s, k.blocks, len(vectors), tile.CeilDiv(k.weight.Len(), 8)*8)
	if k.long {
		k.moments = temporary[W](s, k.bands(), 5)
		first := rowMoments[T, W]{k}
		first.width, first.hints = 4*k.width, tile.Hints{Warps: 8, Occupancy: 4}
		if k.weight.Len() > 64*k.width { // such rows are few
			first.width, first.hints = 8*k.width, tile.Hints{Warps: 16, Occupancy: 2}
		}
		s.launch(first)
	}
	s.launch(k)
	s.launch(sumPartials[T, W]{vectors, k.partials, tileExtent(k.blocks, 4, 256)})
	return s.finish(op)
}
