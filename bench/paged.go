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
type pagedWork struct{ batch, heads, keyHeads, meanLength, d, slots, tokens int }

const latentD, latentE = 576, 512

func pagedRows(z sizer) (rows []row) {
	add := func(name string, r row) {
		r.name, r.group = name, "decoding"
		rows = append(rows, r)
	}
	for _, e := range [][]int{{64, 32, 8, 4096, 128, 16, 1}, {64, 32, 8, 4096, 128, 64, 4}, {16, 32, 8, 2048, 128, 16, 1}, {1, 32, 8, 8192, 128, 16, 1}} {
		for _, cache := range cacheTypes {
			add(fmt.Sprintf("paged/%dx%dx%dx%dx%d/%s/pages-of-%d/%d-tokens", e[0], e[1], e[2], e[3], e[4], cache, e[5], e[6]), pagedRow(z, e, cache))
		}
	}
	for _, heads := range []int{16, 128} {
		for _, lengths := range latentLengths {
			add(fmt.Sprintf("latent/132x%dx4096/%s", heads, lengths), latentRow(z, []int{132, heads, 4096, 64, 1}, lengths))
		}
	}
	return rows
}

var cacheTypes, latentLengths = []string{"bf16", "fp8"}, []string{"uneven", "even"}

// cached draws a batch whose cache has 128 MiB to 1 GiB, so that bandwidth counts and not the launch.
func (d drawer) cached(tokenBytes int) (batch, meanLength int) {
	for {
		meanLength = d.logUniform(256, 32768)
		if batch = d.logUniform(1<<27, 1<<30) / tokenBytes / meanLength; 2 <= batch && batch <= 512 {
			return batch, meanLength
		}
	}
}

func (d drawer) paged() (shape, origin string) {
	m, cache := pick(d, models), d.IntN(2)
	batch, length := d.cached(2 * m.keyHeads * m.depth * (2 - cache))
	return fmt.Sprintf("%dx%dx%dx%dx%dx%dx%d/%s", batch, m.heads, m.keyHeads, length, m.depth, pick(d, []int{16, 64}), 1+d.IntN(4), cacheTypes[cache]), m.name + " heads"
}

func latentOf(heads int) func(drawer) (shape, origin string) {
	return func(d drawer) (shape, origin string) {
		batch, length := d.cached(2 * latentD)
		return fmt.Sprintf("%dx%dx%dx%dx1", batch, heads, length, pick(d, []int{16, 64})), "DeepSeek-V3"
	}
}

// paging deals out pages in a random order.
type paging struct {
	lengths      []int
	total, pages int
	slots        int
}

func newPaging(z sizer, batch, meanLength, slots int, even bool) paging {
	p := paging{slots: slots}
	batch, meanLength = min(batch, max(batch/int(z), 2)), max(z.of(meanLength), 40)
	if p.lengths, p.total = uneven(batch, meanLength); even {
		p.lengths, p.total = slices.Repeat([]int{meanLength}, batch), batch*meanLength
	}
	for _, length := range p.lengths {
		p.pages += tile.CeilDiv(length, slots)
	}
	return p
}

// pose makes the table and the lengths, and poses a problem with them.
func (p paging) pose(s *setup, kind string) (table, lengths tile.Array[int32]) {
	batch, most := len(p.lengths), tile.CeilDiv(slices.Max(p.lengths), p.slots)
	free, entries, counts := rand.New(rand.NewPCG(3, 4)).Perm(p.pages), make([]int32, batch*most), make([]int32, batch)
	for i, length := range p.lengths {
		counts[i] = int32(length)
		for j := range tile.CeilDiv(length, p.slots) {
			entries[i*most+j], free = int32(free[0]), free[1:]
		}
	}
	table, lengths = uploaded(s, entries, batch, most), uploaded(s, counts, batch)
	s.pose(kind, map[string]any{"table": entries, "lengths": p.lengths})
	return table, lengths
}

func pagedRow(z sizer, e []int, cache string) row {
	w := pagedWork{e[0], e[1], e[2], e[3], e[4], e[5], e[6]}
	if cache == "fp8" {
		return pagedRowOf[tile.E4M3](z, w)
	}
	return pagedRowOf[tile.BF16](z, w)
}

func pagedRowOf[C tile.Float](z sizer, w pagedWork) row {
	p := newPaging(z, w.batch, w.meanLength, w.slots, w.batch == 1)
	queries := []int{len(p.lengths), w.heads, w.tokens, w.d}
	return row{
		unit: traffic, goals: []goal{{copies, 0.85}},
		work: 2*volume(p.total, w.keyHeads, w.d, int(reflect.TypeFor[C]().Size())) + 4*volume(queries...),
		setUp: func(s *setup) {
			query, out := random[tile.BF16](s, 1, queries...), zeros[tile.BF16](s, queries...)
			cache := ops.PagedCache[C]{Keys: random[C](s, 1, p.pages, w.keyHeads, w.slots, w.d), Values: random[C](s, 1, p.pages, w.keyHeads, w.slots, w.d)}
			cache.Table, cache.Lengths = p.pose(s, "paged")
			compete(s, "gotile", out, func(q gotile.Queue) error {
				return ops.PagedAttention(q, out, query, cache, ops.AttentionOptions{Causal: true})
			})
			s.ownCopy(z)
		},
	}
}

// latentRow is held against a copy, or from 64 rows of queries on against a dense product.
func latentRow(z sizer, e []int, lengths string) row {
	p, heads, tokens := newPaging(z, e[0], e[2], e[3], lengths == "even"), e[1], e[4]
	r := row{unit: traffic, goals: []goal{{copies, 0.8}}, work: 2*volume(p.total, latentD) + 2*volume(len(p.lengths), heads, tokens, latentD+latentE)}
	if heads*tokens >= 64 {
		r = row{unit: flops, goals: []goal{{"own-product", 0}}, work: 2 * volume(p.total, heads, tokens, latentD+latentE)}
	}
	r.setUp = func(s *setup) {
		query, out := random[tile.BF16](s, 1, len(p.lengths), heads, tokens, latentD), zeros[tile.BF16](s, len(p.lengths), heads, tokens, latentE)
		cache := ops.LatentCache[tile.BF16]{Latents: random[tile.BF16](s, 1, p.pages, p.slots, latentD)}
		cache.Table, cache.Lengths = p.pose(s, "latent")
		compete(s, "gotile", out, func(q gotile.Queue) error {
			return ops.LatentAttention(q, out, query, cache, ops.AttentionOptions{Causal: true})
		})
		if r.unit == traffic {
			s.ownCopy(z)
			return
		}
		n := z.of(4096)
		a, c := zeros[tile.BF16](s, n, n), zeros[tile.BF16](s, n, n)
		check(s.dev.Launch(fill[tile.BF16]{Out: a.Reshape(n * n), Scale: 1}))
		s.yardstick("own-product", 2*volume(n, n, n), func(q gotile.Queue) error { return ops.MatMul(q, c, a, a.T()) })
	}
	return r
}
