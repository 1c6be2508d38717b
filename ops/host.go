package ops

import "github.com/gotile/gotile/tile"

// On the cpu device a tile that lies inside its array is read in place, one that overhangs is copied,
// and each operation has a cost of its own. So tiles there are large, and cut their arrays evenly.

// hostTiling is best, for the cpu device.
func (p problem) hostTiling() (t tiling, parts int) {
	const mostElements, deepest, widest, narrowest = 1 << 18, 4096, 256, 64
	m, n := p.results[0][0], p.results[0][1]
	for _, r := range p.results {
		m, n = max(m, r[0]), max(n, r[1])
	}
	if t.k = evenExtent(p.k, mostElements/widest, 8); min(m, n) <= 8 && !p.aAlongM && !p.bAlongN { // long runs stream best
		t.k = evenExtent(p.k, deepest, 8)
	}
	var blocks int
	for side := min(widest, mostElements/tileExtent(t.k, 1, deepest)); side >= narrowest && blocks < 4*p.multiprocessors; side /= 2 {
		t.m, t.n = evenExtent(m, side, 8), evenExtent(n, side, narrowest)
		blocks = p.count * tile.CeilDiv(m, t.m) * tile.CeilDiv(n, t.n)
	}
	if parts = min(p.multiprocessors/blocks, p.k/t.k); parts < 2 || p.whole {
		return t, 1
	}
	t.splits = true
	return t, tile.CeilDiv(p.k, t.depth(p.k, parts))
}

// evenExtent cuts n into few equal tiles. Their extent is a multiple of step; of 8, if one tile is enough;
// or n itself, if that is less. That leaves few kernels to compile.
func evenExtent(n, most, step int) int {
	if n < 8 {
		return max(n, 1)
	} else if n <= most {
		step = 8
	}
	return tile.CeilDiv(n, tile.CeilDiv(n, most)*step) * step
}

// hostAttention is largestTiles, for the cpu device.
func hostAttention[T, V tile.Float](query tile.Array[T], value tile.Array[V]) attentionPlan {
	const deepest = 256
	return attentionPlan{
		queries: tileExtent(query.Dim(2), 1, 64), keys: 128,
		depth: evenExtent(query.Dim(3), deepest, 8), valueDepth: evenExtent(value.Dim(3), deepest, 8),
		deep: query.Dim(3) > deepest,
	}
}
