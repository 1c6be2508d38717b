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

type pagedCase struct {
	lengths                                    []int32
	heads, keyHeads, queries, d, valueD, slots int
	ops.AttentionOptions
	how form
}

// pagedTable deals out pages in a random order, and leaves one over. Its other entries name no page.
func pagedTable(f fixture, lengths []int32, slots int) (table []int32, pages int) {
	most := tile.CeilDiv(int(slices.Max(lengths)), slots) + 1
	for _, length := range lengths {
		pages += tile.CeilDiv(int(length), slots)
	}
	free := f.random.Perm(pages + 1)
	table = slices.Repeat([]int32{math.MaxInt32}, len(lengths)*most)
	for i, length := range lengths {
		for j := range tile.CeilDiv(int(length), slots) {
			table[i*most+j], free = int32(free[0]), free[1:]
		}
	}
	return table, pages + 1
}

// inPages returns pages in which all but the sequences' own slots hold NaN, and the values of each sequence.
func inPages[C tile.Float](f fixture, c pagedCase, table []int32, pages, d int) (tile.Array[C], [][]float64) {
	all, sequences := slices.Repeat([]float64{math.NaN()}, pages*c.keyHeads*c.slots*d), make([][]float64, len(c.lengths))
	for i, length := range c.lengths {
		for head := range c.keyHeads {
			for token := range int(length) {
				page := int(table[i*len(table)/len(c.lengths)+token/c.slots])
				for j := range d {
					x := tile.Convert[float64](tile.Convert[C](f.normal(j)))
					all[((page*c.keyHeads+head)*c.slots+token%c.slots)*d+j], sequences[i] = x, append(sequences[i], x)
				}
			}
		}
	}
	a, _ := filled[C](f, c.how, func(i int) float64 { return all[i] }, pages, c.keyHeads, c.slots, d)
	return a, sequences
}

func paged[T, C tile.Float](f fixture, c pagedCase) { pagedOn[T, C](f, c, f.normal) }

func pagedOn[T, C tile.Float](f fixture, c pagedCase, queryAt func(int) float64) {
	f.run(fmt.Sprintf("%T %T %v", *new(T), *new(C), c), func(f fixture) {
		batch := len(c.lengths)
		table, pages := pagedTable(f, c.lengths, c.slots)
		query, queries := filled[T](f, c.how, queryAt, batch, c.heads, c.queries, c.d)
		key, keys := inPages[C](f, c, table, pages, c.d)
		value, values := inPages[C](f, c, table, pages, c.valueD)
		cache := ops.PagedCache[C]{Keys: key, Values: value,
			Table: gotiletest.FromSlice(f, f.dev, table, batch, len(table)/batch), Lengths: gotiletest.FromSlice(f, f.dev, c.lengths)}
		checkPaged(f, c, queries, keys, values, func(out tile.Array[T]) error { return ops.PagedAttention(f.dev, out, query, cache, c.AttentionOptions) })
	})
}

// checkPaged attends twice. Both results must be right, and the same.
func checkPaged[T tile.Float](f fixture, c pagedCase, queries []float64, keys, values [][]float64, attend func(out tile.Array[T]) error) {
	batch := len(c.lengths)
	out, again := blank[T](f, c.how, batch, c.heads, c.queries, c.valueD), blank[T](f, c.how, batch, c.heads, c.queries, c.valueD)
	f.finish(errors.Join(attend(out), attend(again)))
	for i, length := range c.lengths {
		one := attentionCase{1, c.heads, c.keyHeads, c.queries, int(length), c.d, c.valueD, c.AttentionOptions, c.how}
		want, magnitude := one.reference(queries[i*len(queries)/batch:], keys[i], values[i])
		tol := tolerance[T](magnitude)
		tol.Abs += magnitude * min(roundoff[T](), roundoff[tile.BF16]())
		gotiletest.Near(f, out.Index(0, i), want, tol)
	}
	gotiletest.Equal(f, again, gotiletest.ToSlice(f, out))
}

func TestPagedAttention(t *testing.T) {
	full, causal := ops.AttentionOptions{}, ops.AttentionOptions{Causal: true}
	onDevices(t, func(f fixture) {
		bf16, fp8 := paged[tile.BF16, tile.BF16], paged[tile.BF16, tile.E4M3]
		bf16(f, pagedCase{[]int32{900, 0, 65, 300}, 4, 1, 1, 128, 128, 16, causal, dense}) // the keys in parts, or in one
		bf16(f, pagedCase{[]int32{2, 300}, 6, 2, 3, 64, 40, 64, causal, dense})            // a row that sees no key
		fp8(f, pagedCase{[]int32{330, 17}, 4, 1, 4, 128, 128, 16, causal, dense})
		fp8(f, pagedCase{[]int32{129, 1}, 2, 2, 1, 64, 192, 128, full, dense})
		fp8(f, pagedCase{[]int32{150}, 8, 1, 4, 96, 96, 16, causal, dense})    // so many rows that the weights are lazy
		bf16(f, pagedCase{[]int32{300}, 4, 1, 70, 64, 64, 128, causal, dense}) // a prompt
		paged[tile.F16, tile.E5M2](f, pagedCase{[]int32{20, 9}, 3, 1, 2, 5, 40, 7, ops.AttentionOptions{Causal: true, Scale: -0.5}, unaligned})
		paged[float32, tile.F16](f, pagedCase{[]int32{40}, 2, 2, 5, 70, 300, 1, causal, scattered})
		paged[float64, float64](f, pagedCase{[]int32{40}, 1, 1, 2, 8, 8, 32, full, transposed})
		if f.dev.Info().Target != "" { // long steps, in parts that taper
			bf16(f, pagedCase{[]int32{4000, 300, 1}, 2, 1, 1, 64, 64, 16, causal, dense})
		}
	})
}

// Every combination of awkward sizes is drawn on cpu, which needs no compiling.
func TestPagedAttentionOfRandomShapes(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(5, 6))}
	pick := func(choices ...int) int { return choices[f.random.IntN(len(choices))] }
	length := func() int32 { return int32(pick(0, 1, 3, 63, 64, 65, 257, 600)) }
	for i := range 30 {
		keyHeads, o := pick(1, 2), ops.AttentionOptions{Causal: pick(0, 1, 1) == 1, Scale: float32(pick(0, 0, -1, 1)) / 4}
		c := pagedCase{[]int32{length(), length()}, keyHeads * pick(1, 3, 4, 9), keyHeads, pick(1, 2, 4, 9), pick(0, 1, 32, 65), pick(1, 16, 65), pick(1, 5, 16, 64, 256), o, form(f.random.IntN(int(forms)))}
		[...]func(fixture, pagedCase){paged[float32, float32], paged[tile.BF16, tile.BF16], paged[tile.F16, tile.E4M3]}[i%3](f, c)
	}
}

func TestBadPagesAndLengthsAreFaults(t *testing.T) {
	onDevices(t, func(f fixture) {
		of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](f, f.dev, shape...) }
		for _, slots := range []int32{16, 128} {
			pages := of(3, 1, int(slots), 64)
			for _, c := range []struct{ length, page int32 }{{-1, 0}, {2*slots + 1, 0}, {math.MaxInt32, 0}, {slots + 1, 3}, {slots + 1, -1}, {2 * slots, math.MinInt32}} {
				cache := ops.PagedCache[tile.BF16]{Keys: pages, Values: pages,
					Table: gotiletest.FromSlice(f, f.dev, []int32{1, c.page}, 1, 2), Lengths: gotiletest.FromSlice(f, f.dev, []int32{c.length})}
				err := errors.Join(ops.PagedAttention(f.dev, of(1, 1, 1, 64), of(1, 1, 1, 64), cache, ops.AttentionOptions{}), f.dev.Sync())
				if _, ok := errors.AsType[*gotile.Fault](err); !ok {
					f.Errorf("pages of %d, %+v: got %v, want a fault", slots, c, err)
				}
			}
		}
	})
}

func TestPagedAttentionChecksShapes(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	type cache = ops.PagedCache[float32]
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	ints := func(shape ...int) tile.Array[int32] { return gotiletest.New[int32](t, dev, shape...) }
	for want, change := range map[string]func(c *cache, out, query *tile.Array[float32]){
		"Table is a zero Array": func(c *cache, _, _ *tile.Array[float32]) { c.Table = tile.Array[int32]{} },
		"Lengths is [3]":        func(c *cache, _, _ *tile.Array[float32]) { c.Lengths = ints(3) },
		"Values is [4 2 16 8]":  func(c *cache, _, _ *tile.Array[float32]) { c.Values = of(4, 2, 16, 8) },
		"Keys is [5 3 16 8]":    func(c *cache, _, _ *tile.Array[float32]) { c.Keys, c.Values = of(5, 3, 16, 8), of(5, 3, 16, 8) },
		"Keys is [5 2 0 8]":     func(c *cache, _, _ *tile.Array[float32]) { c.Keys, c.Values = of(5, 2, 0, 8), of(5, 2, 0, 8) },
		"at most 512":           func(c *cache, _, query *tile.Array[float32]) { c.Keys, *query = of(5, 2, 16, 513), of(2, 4, 1, 513) },
		"out overlaps query":    func(_ *cache, out, query *tile.Array[float32]) { *out = *query },
		"out overlaps Values": func(c *cache, out, _ *tile.Array[float32]) {
			*out = c.Values.Index(0, 0).Slice(1, 0, 4).Reshape(2, 4, 1, 8)
		},
	} {
		c, out, query := cache{Keys: of(5, 2, 16, 8), Values: of(5, 2, 16, 8), Table: ints(2, 3), Lengths: ints(2)}, of(2, 4, 1, 8), of(2, 4, 1, 8)
		change(&c, &out, &query)
		if err := ops.PagedAttention(dev, out, query, c, ops.AttentionOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func assemblePaged[C tile.Float](t *testing.T, dev *gotile.Device, slots, tokens, d int) {
	t.Run(fmt.Sprintf("%s %T, pages of %d, %d tokens, d = %d", dev.Info().Target, *new(C), slots, tokens, d), func(t *testing.T) {
		pages := gotiletest.New[C](t, dev, 2, 1, slots, d)
		cache := ops.PagedCache[C]{Keys: pages, Values: pages, Table: gotiletest.New[int32](t, dev, 1, 512), Lengths: gotiletest.New[int32](t, dev, 1)}
		out, query := gotiletest.New[tile.BF16](t, dev, 1, 4, tokens, d), gotiletest.New[tile.BF16](t, dev, 1, 4, tokens, d)
		if err := ops.PagedAttention(assembler{dev, t}, out, query, cache, ops.AttentionOptions{Causal: true}); err != nil {
			t.Error(err)
		}
	})
}

func TestPagedAttentionNeitherSpillsNorSerialises(t *testing.T) {
	toolstest.Need(t, "ptxas")
	dev := gotiletest.Open(t, "sim")
	for _, c := range [][3]int{{16, 4, 128}, {128, 2048, 64}, {16, 2048, 128}} {
		assemblePaged[tile.BF16](t, dev, c[0], c[1], c[2])
		assemblePaged[tile.E4M3](t, dev, c[0], c[1], c[2])
	}
}

// An fp8 cache is multiplied in F16, whose range these queries leave on both sides. The scale undoes their size, or adds to it.
func TestPagedAttentionOfHugeAndTinyQueries(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, x := range []struct{ size, scale float64 }{{0x1p40, 0.1 / 0x1p40}, {0x1p-40, 0.1 * 0x1p40}, {0x1p-120, 0x1p-30}, {0x1p80, 0.3 / 0x1p80}, {0x1p-3, 1.3}} {
			for _, heads := range []int{4, 8} {
				c := pagedCase{[]int32{200}, heads, 1, 4, 128, 128, 16, ops.AttentionOptions{Causal: true, Scale: float32(x.scale)}, dense}
				pagedOn[tile.BF16, tile.E4M3](f, c, func(i int) float64 { return x.size * f.normal(i) * float64(min(i/128, 1)) }) // the first is 0
			}
		}
	})
}

// However the keys are shared out and weighed, the mean of huge values is finite, and that of tiny ones is not 0.
func TestDecodingOfHugeAndTinyValues(t *testing.T) {
	onDevices(t, func(f fixture) {
		const length, slots = 400, 16
		entries, pages := pagedTable(f, []int32{length}, slots)
		table, lengths := gotiletest.FromSlice(f, f.dev, entries, 1, len(entries)), gotiletest.FromSlice(f, f.dev, []int32{length})
		extreme := func(i int) float64 { return []float64{0x1.fep127, 0x1p-100}[i%2] }
		check := func(heads, tokens, d int, attend func(out tile.Array[tile.BF16]) error) {
			out := blank[tile.BF16](f, dense, 1, heads, tokens, d)
			f.finish(attend(out))
			gotiletest.Near(f, out, slices.Repeat([]float64{extreme(0), extreme(1)}, out.Len()/2), gotiletest.Tolerance{Rel: 2 * roundoff[tile.BF16]()})
		}
		query, _ := filled[tile.BF16](f, dense, f.normal, 1, 8, 4, 96)
		keys, _ := filled[tile.BF16](f, dense, f.normal, pages, 1, slots, 96)
		values, _ := filled[tile.BF16](f, dense, extreme, pages, 1, slots, 96)
		check(8, 4, 96, func(out tile.Array[tile.BF16]) error {
			cache := ops.PagedCache[tile.BF16]{Keys: keys, Values: values, Table: table, Lengths: lengths}
			return ops.PagedAttention(f.dev, out, query, cache, ops.AttentionOptions{Causal: true, Scale: 1.3})
		})
		query, _ = filled[tile.BF16](f, dense, constant(0), 1, 64, 1, 576)
		latents, _ := filled[tile.BF16](f, dense, extreme, pages, slots, 576)
		check(64, 1, 512, func(out tile.Array[tile.BF16]) error {
			return ops.LatentAttention(f.dev, out, query, ops.LatentCache[tile.BF16]{Latents: latents, Table: table, Lengths: lengths}, ops.AttentionOptions{})
		})
	})
}

// Lazy weights must catch up with scores that grow by little or by much, wherever that happens.
func TestPagedAttentionOfSharpScores(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, scale := range []float32{0.3, 1.3} {
			c := pagedCase{[]int32{400}, 8, 1, 4, 96, 96, 16, ops.AttentionOptions{Causal: true, Scale: scale}, dense}
			paged[tile.BF16, tile.E4M3](f, c)
			paged[tile.BF16, tile.BF16](f, c)
		}
	})
}
