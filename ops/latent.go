package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// LatentCache is a [PagedCache] with one vector for each token, which all heads share.
type LatentCache[T tile.Float] struct {
	Latents tile.Array[T]     // [pages, slots, d]
	Table   tile.Array[int32] // [batch, the most pages of a sequence]
	Lengths tile.Array[int32] // [batch], in tokens
}

// LatentAttention is [PagedAttention] for multi-head latent attention, with the projections of keys and values
// absorbed into the query and the output. A token's key is its whole vector, and its value the first e elements of that.
//
// query is [batch, heads, tokens, d] and out is [batch, heads, tokens, e]. e and d - e are each at most 512, and
// 512 and 64 are the fastest. Give the model's own Scale, which is seldom the default of 1/√d.
// With those sizes, and sequences that are long, or few with many heads, it takes three launches and up to 256 KiB of device memory for each multiprocessor.
func LatentAttention[T tile.Float](q gotile.Queue, out, query tile.Array[T], cache LatentCache[T], o AttentionOptions) error {
	if err := checkLatent(out, query, cache, o); err != nil || out.Len() == 0 {
		return err
	}
	return attendToPages(q, out, query, cache.paged(out.Dim(3)), true, o)
}

func (c LatentCache[T]) paged(e int) PagedCache[T] {
	keys := c.Latents.Reshape(c.Latents.Dim(0), 1, c.Latents.Dim(1), c.Latents.Dim(2))
	return PagedCache[T]{keys, keys.Slice(3, 0, e), c.Table, c.Lengths}
}

func checkLatent[T tile.Float](out, query tile.Array[T], c LatentCache[T], o AttentionOptions) error {
	switch {
	case out.Rank() != 4 || query.Rank() != 4 || c.Latents.Rank() != 3 || c.Table.Rank() != 2 || c.Lengths.Rank() != 1 ||
		!slices.Equal(shapeOf(out)[:3], shapeOf(query)[:3]) || c.Table.Dim(0) != out.Dim(0) || c.Lengths.Dim(0) != out.Dim(0) ||
		c.Latents.Dim(1) == 0 || c.Latents.Dim(2) != query.Dim(3) || out.Dim(3) > query.Dim(3):
		return fmt.Errorf("ops.LatentAttention: it needs shapes [B,H,Q,E], [B,H,Q,D], [P,S,D], [B,N] and [B], where E is at most D and S is not 0, "+
			"but out is %s, query is %s, Latents is %s, Table is %s and Lengths is %s",
			describe(out), describe(query), describe(c.Latents), describe(c.Table), describe(c.Lengths))
	case max(out.Dim(3), query.Dim(3)-out.Dim(3)) > deepestPaged:
		return fmt.Errorf("ops.LatentAttention: E and D - E may be at most %d, but out is %s and query is %s", deepestPaged, describe(out), describe(query))
	}
	return cmp.Or(o.checkForCache("LatentAttention"),
		checkApart("LatentAttention", overlap.Out("out", out), overlap.In("query", query), overlap.In("Latents", c.Latents), overlap.In("Table", c.Table),
			overlap.In("Lengths", c.Lengths)))
}
