package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// pagedWork is a step of decoding, on sequences of uneven length.
type pagedWork struct{ batch, heads, keyHeads, d, meanLength, slots, tokens int }

func pagedRows(z sizer) (rows []row) {
	for _, slots := range []int{16, 64} {
		for _, tokens := range []int{1, 4} {
			w := pagedWork{64, 32, 8, 128, 4096, slots, tokens}
			rows = append(rows, pagedRow[tile.BF16](z, "bf16", w), pagedRow[tile.E4M3](z, "fp8", w))
		}
	}
	return rows
}

func pagedRow[C tile.Float](z sizer, typeName string, w pagedWork) row {
	name := fmt.Sprintf("paged/%dx%dx%dx%dx%d/%s/pages-of-%d/%d-tokens", w.batch, w.heads, w.keyHeads, w.meanLength, w.d, typeName, w.slots, w.tokens)
	w.batch = max(w.batch/int(z), 2)
	lengths, total := uneven(w.batch, z.of(w.meanLength))
	most, pages := tile.CeilDiv(slices.Max(lengths), w.slots), 0
	for _, length := range lengths {
		pages += tile.CeilDiv(length, w.slots)
	}
	queries := []int{w.batch, w.heads, w.tokens, w.d}
	return row{
		name: name, group: "PagedAttention", unit: traffic, goals: []goal{{copies, 0.85}},
		work: 2*volume(total, w.keyHeads, w.d, int(reflect.TypeFor[C]().Size())) + 4*volume(queries...),
		setUp: func(s *setup) {
			query, out := random[tile.BF16](s, 1, queries...), zeros[tile.BF16](s, queries...)
			cache := ops.PagedCache[C]{
				Keys: random[C](s, 1, pages, w.keyHeads, w.slots, w.d), Values: random[C](s, 1, pages, w.keyHeads, w.slots, w.d),
				Table: zeros[int32](s, w.batch, most), Lengths: zeros[int32](s, w.batch),
			}
			free, table, counts := rand.New(rand.NewPCG(3, 4)).Perm(pages), make([]int32, w.batch*most), make([]int32, w.batch)
			for i, length := range lengths {
				counts[i] = int32(length)
				for j := range tile.CeilDiv(length, w.slots) {
					table[i*most+j], free = int32(free[0]), free[1:]
				}
			}
			check(gotile.Write(cache.Table, table))
			check(gotile.Write(cache.Lengths, counts))
			s.pose("paged", map[string]any{"table": table, "lengths": lengths})
			compete(s, "gotile", out, func(q gotile.Queue) error {
				return ops.PagedAttention(q, out, query, cache, ops.AttentionOptions{Causal: true})
			})
			s.ownCopy(z)
		},
	}
}
