package ops

import (
	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// LatentAttentionByWorkers is LatentAttention with so many workers, since a simulator has too few multiprocessors to choose them.
func LatentAttentionByWorkers[T tile.Float](q gotile.Queue, workers int, out, query tile.Array[T], cache LatentCache[T], o AttentionOptions) error {
	k := newAttender[T, single](cardOf(q), out, query, cache.paged(out.Dim(3)), true, o)
	k.parts = workers
	return k.launchEvenly(q)
}
