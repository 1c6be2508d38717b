package ops_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func latent[T tile.Float](f fixture, c pagedCase) {
	latentBy(f, c, ops.LatentAttention[T])
}

// latentByWorkers cuts the keys evenly, on any device.
func latentByWorkers[T tile.Float](f fixture, c pagedCase, workers int) {
	latentBy(f, c, func(q gotile.Queue, out, query tile.Array[T], cache ops.LatentCache[T], o ops.AttentionOptions) error {
		return ops.LatentAttentionByWorkers(q, workers, out, query, cache, o)
	})
}

func latentBy[T tile.Float](f fixture, c pagedCase, attend func(gotile.Queue, tile.Array[T], tile.Array[T], ops.LatentCache[T], ops.AttentionOptions) error) {
	f.run(fmt.Sprintf("%T %.60s", *new(T), fmt.Sprint(c)), func(f fixture) {
		table, pages := pagedTable(f, c.lengths, c.slots)
		query, queries := filled[T](f, c.how, f.normal, len(c.lengths), c.heads, c.queries, c.d)
		latents, keys := inPages[T](f, c, table, pages, c.d)
		values := make([][]float64, len(keys))
		for i := range keys {
			for key := range slices.Chunk(keys[i], c.d) {
				values[i] = append(values[i], key[:c.valueD]...)
			}
		}
		cache := ops.LatentCache[T]{Latents: latents.Index(1, 0),
			Table: gotiletest.FromSlice(f, f.dev, table, len(keys), len(table)/len(keys)), Lengths: gotiletest.FromSlice(f, f.dev, c.lengths)}
		checkPaged(f, c, queries, keys, values, func(out tile.Array[T]) error { return attend(f.dev, out, query, cache, c.AttentionOptions) })
	})
}

func TestLatentAttention(t *testing.T) {
	causal := ops.AttentionOptions{Causal: true, Scale: 0.07}
	onDevices(t, func(f fixture) {
		latentByWorkers[tile.BF16](f, pagedCase{[]int32{70, 0, 600, 1}, 7, 1, 2, 576, 512, 16, causal, dense}, 3)
		latentByWorkers[tile.BF16](f, pagedCase{[]int32{330, 65}, 64, 1, 1, 576, 512, 64, causal, dense}, 2)
		latent[tile.F16](f, pagedCase{[]int32{100, 3}, 4, 1, 1, 48, 40, 8, causal, unaligned})
		if f.dev.Handle() != 0 {
			for _, heads := range []int{8, 16, 32, 128} {
				latent[tile.BF16](f, pagedCase{[]int32{3000, 0, 1, 700, 64, 1025}, heads, 1, 1, 576, 512, 64, causal, dense})
				latent[tile.F16](f, pagedCase{[]int32{2100}, heads, 1, 2, 576, 512, 16, causal, dense})
			}
		}
	})
}

func TestLatentAttentionOfRandomShapes(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(7, 8))}
	pick := func(choices ...int) int { return choices[f.random.IntN(len(choices))] }
	for i := range 40 {
		lengths := make([]int32, pick(1, 2, 5))
		for i := range lengths {
			lengths[i] = int32(pick(0, 1, 3, 127, 128, 129, 700, 2000))
		}
		e, o := pick(1, 8, 65), ops.AttentionOptions{Causal: pick(0, 1, 1) == 1, Scale: float32(pick(0, 0, -1, 1)) / 4}
		c := pagedCase{lengths, pick(1, 3, 9), 1, pick(1, 2, 4), e + pick(0, 1, 8), e, pick(1, 5, 16, 64, 256), o, form(f.random.IntN(int(forms)))}
		if i%4 == 0 {
			latent[tile.BF16](f, c)
		} else {
			latentByWorkers[float32](f, c, pick(1, 2, 3, 7, 40))
		}
	}
	many := slices.Repeat([]int32{2, 0, 1}, 400) // more than a tile of lengths
	many[700] = 2000
	latentByWorkers[float32](f, pagedCase{many, 1, 1, 1, 3, 2, 16, ops.AttentionOptions{}, dense}, 400)
}

func TestBadLatentPagesAndLengthsAreFaults(t *testing.T) {
	onDevices(t, func(f fixture) {
		of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](f, f.dev, shape...) }
		for _, c := range []struct{ length, page int32 }{{-1, 0}, {33, 0}, {math.MaxInt32, 0}, {17, 3}, {32, math.MinInt32}} {
			cache := ops.LatentCache[tile.BF16]{Latents: of(3, 16, 64),
				Table: gotiletest.FromSlice(f, f.dev, []int32{1, c.page}, 1, 2), Lengths: gotiletest.FromSlice(f, f.dev, []int32{c.length})}
			err := errors.Join(ops.LatentAttentionByWorkers(f.dev, 2, of(1, 1, 1, 64), of(1, 1, 1, 64), cache, ops.AttentionOptions{}), f.dev.Sync())
			if _, ok := errors.AsType[*gotile.Fault](err); !ok {
				f.Errorf("%+v: got %v, want a fault", c, err)
			}
		}
	})
}

func TestLatentAttentionChecksShapes(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	type cache = ops.LatentCache[float32]
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	ints := func(shape ...int) tile.Array[int32] { return gotiletest.New[int32](t, dev, shape...) }
	for want, change := range map[string]func(c *cache, out, query *tile.Array[float32]){
		"Latents is a zero Array": func(c *cache, _, _ *tile.Array[float32]) { c.Latents = tile.Array[float32]{} },
		"Lengths is [3]":          func(c *cache, _, _ *tile.Array[float32]) { c.Lengths = ints(3) },
		"out is [2 4 1 13]":       func(_ *cache, out, _ *tile.Array[float32]) { *out = of(2, 4, 1, 13) },
		"at most 512":             func(c *cache, _, query *tile.Array[float32]) { c.Latents, *query = of(5, 16, 521), of(2, 4, 1, 521) },
		"out overlaps query":      func(_ *cache, out, query *tile.Array[float32]) { *out = query.Slice(3, 0, 8) },
	} {
		c, out, query := cache{Latents: of(5, 16, 12), Table: ints(2, 3), Lengths: ints(2)}, of(2, 4, 1, 8), of(2, 4, 1, 12)
		change(&c, &out, &query)
		if err := ops.LatentAttention(dev, out, query, c, ops.AttentionOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLatentAttentionNeitherSpillsNorSerialises(t *testing.T) {
	toolstest.Need(t, "ptxas")
	dev := gotiletest.Open(t, "sim")
	of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](t, dev, shape...) }
	for _, heads := range []int{8, 16, 32, 128} {
		cache := ops.LatentCache[tile.BF16]{Latents: of(2, 64, 576), Table: gotiletest.New[int32](t, dev, 1, 512), Lengths: gotiletest.New[int32](t, dev, 1)}
		if err := ops.LatentAttentionByWorkers(assembler{dev, t}, 2, of(1, heads, 1, 512), of(1, heads, 1, 576), cache, ops.AttentionOptions{Causal: true}); err != nil {
			t.Error(err)
		}
	}
}
