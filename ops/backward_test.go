package ops_test

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

//go:embed backward_test.go example_score_test.go
var backwardSource embed.FS

func init() { gotile.Register(backwardSource) }

// tilt depends on all of a Place, and reads an array that padding would overrun.
type tilt struct{ ByKey tile.Array[float32] }

func (t tilt) Apply(score float32, at ops.Place) (changed, slope float32) {
	return tilted(score, t.ByKey.At(at.Key), at)
}

func tilted(score, bias float32, at ops.Place) (changed, slope float32) {
	slope = 1 / float32(1+at.Head%2+at.Sequence%3)
	return score*slope + bias + float32(at.Key-at.Query)/64, slope
}

// stripes skips whole tiles, leaves others whole, and blinds some queries.
type stripes struct{ Width int }

func (m stripes) Sees(at ops.Place) bool {
	return (at.Key/m.Width+at.Head)%2 == 0 && at.Query != 3+at.Sequence
}

func (m stripes) Covers(first, last ops.Place) (some, all bool) {
	one, even := first.Key/m.Width == last.Key/m.Width, (first.Key/m.Width+first.Head)%2 == 0
	return !one || even, one && even && first.Query > 3+first.Sequence
}

// training is a call of each direction. With lengths, sequences are packed.
type training struct {
	attentionCase
	lengths, keyLengths []int
	tilted              bool
}

func startsOf(lengths []int, all int) []int32 {
	if lengths == nil {
		return []int32{0, int32(all)}
	}
	starts := []int32{0}
	for _, n := range lengths {
		starts = append(starts, starts[len(starts)-1]+int32(n))
	}
	return starts
}

// bounded is a result, with the greatest sum of the sizes of an element's terms.
type bounded struct{ values, sizes []float64 }

func newBounded(n int) bounded { return bounded{make([]float64, n), make([]float64, n)} }

// add adds a multiple of the j-th row of x, of size at most bound, to the i-th row.
func (b bounded) add(i int, factor, bound float64, x []float64, j, d int) {
	for s := range d {
		b.values[i*d+s] += factor * x[j*d+s]
		b.sizes[i*d+s] += bound * math.Abs(x[j*d+s])
	}
}

func dot(x []float64, i int, y []float64, j, d int) (sum, size float64) {
	for s := range d {
		sum, size = sum+x[i*d+s]*y[j*d+s], size+math.Abs(x[i*d+s]*y[j*d+s])
	}
	return sum, size
}

// reference follows the definitions, in float64.
func (c training) reference(query, key, value, dOut, bias []float64) (logSum []float64, out, dQuery, dKey, dValue bounded) {
	scale := cmp.Or(float64(c.Scale), 1/math.Sqrt(float64(max(c.d, 1))))
	out, dQuery, dKey, dValue = newBounded(len(dOut)), newBounded(len(query)), newBounded(len(key)), newBounded(len(value))
	starts, keyStarts := startsOf(c.lengths, c.queries), startsOf(c.keyLengths, c.keys)
	for row := range c.batch * c.heads * c.queries {
		n, head := 0, row/c.queries
		for int(starts[n+1]) <= row%c.queries {
			n++
		}
		at := ops.Place{Sequence: n, Head: head % c.heads, Query: row%c.queries - int(starts[n])}
		if c.lengths == nil {
			at.Sequence = head / c.heads
		}
		var seen []int
		var scores, slopes []float64
		for j := keyStarts[n]; j < keyStarts[n+1]; j++ {
			at.Key = int(j - keyStarts[n])
			age := int(keyStarts[n+1]-j) - (int(starts[n+1]) - row%c.queries)
			if c.Causal && age < 0 || c.Window > 0 && max(age, -age) >= c.Window || c.Mask != nil && !c.Mask.Sees(at) {
				continue
			}
			keyRow := head/(c.heads/c.keyHeads)*c.keys + int(j)
			score, _ := dot(query, row, key, keyRow, c.d)
			score, slope := score*scale, 1.0
			if limit, capped := c.Score.(ops.SoftCap); capped {
				t := math.Tanh(score / float64(limit))
				score, slope = float64(limit)*t, 1-t*t
			} else if c.tilted {
				changed, by := tilted(float32(score), float32(bias[at.Key]), at)
				score, slope = float64(changed), float64(by)
			}
			seen, scores, slopes = append(seen, keyRow), append(scores, score), append(slopes, slope)
		}
		if logSum = append(logSum, math.Inf(-1)); seen == nil {
			continue
		}
		top, weights := slices.Max(scores), softmax(slices.Clone(scores))
		logSum[row] = top - math.Log(slices.Max(weights))
		for j, weight := range weights {
			out.add(row, weight, weight, value, seen[j], c.valueD)
			dValue.add(seen[j], weight, weight, dOut, row, c.valueD)
		}
		delta, deltaSize := dot(out.values, row, dOut, row, c.valueD)
		for j, weight := range weights {
			dWeight, _ := dot(dOut, row, value, seen[j], c.valueD)
			factor := weight * slopes[j] * scale
			dScore, bound := factor*(dWeight-delta), math.Abs(factor)*(math.Abs(dWeight)+deltaSize)
			dQuery.add(row, dScore, bound, key, seen[j], c.d)
			dKey.add(seen[j], dScore, bound, query, row, c.d)
		}
	}
	return logSum, out, dQuery, dKey, dValue
}

func train[T tile.Float](f fixture, c training) {
	f.run(fmt.Sprintf("%T %v", *new(T), c), func(f fixture) {
		query, queries := filled[T](f, c.how, f.normal, c.batch, c.heads, c.queries, c.d)
		key, keys := filled[T](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.d)
		value, values := filled[T](f, c.how, f.normal, c.batch, c.keyHeads, c.keys, c.valueD)
		dOut, dOuts := filled[T](f, c.how, f.normal, c.batch, c.heads, c.queries, c.valueD)
		like := func(a tile.Array[T]) tile.Array[T] { return blank[T](f, c.how, a.Dim(0), a.Dim(1), a.Dim(2), a.Dim(3)) }
		out, dQuery, dKey, dValue, logSum := like(dOut), like(query), like(key), like(value), blank[float32](f, c.how, c.batch, c.heads, c.queries)
		o := c.AttentionOptions
		byKey, bias := filled[float32](f, dense, f.normal, c.keys)
		if c.tilted {
			o.Score = tilt{byKey}
		}
		if c.lengths != nil {
			o.Starts = gotiletest.FromSlice(f, f.dev, startsOf(c.lengths, 0))
			if c.keyLengths == nil {
				c.keyLengths = c.lengths
			} else {
				o.KeyStarts = gotiletest.FromSlice(f, f.dev, startsOf(c.keyLengths, 0))
			}
		}
		f.finish(errors.Join(ops.AttentionWithLogSum(f.dev, out, logSum, query, key, value, o),
			ops.AttentionBackward(f.dev, dQuery, dKey, dValue, dOut, out, logSum, query, key, value, o)))

		wantLogSum, wantOut, wantDQuery, wantDKey, wantDValue := c.reference(queries, keys, values, dOuts, bias)
		inner := 256 * roundoff[float32]() // of a score, and so of a weight
		if _, capped := c.Score.(ops.SoftCap); capped {
			inner = 0x1p-8
		} else if sizeOf := roundoff[T](); sizeOf > roundoff[tile.BF16]() {
			inner = 0x1p-10 // the sums of fp8 products
		}
		gotiletest.Near(f, logSum, wantLogSum, gotiletest.Tolerance{Abs: inner, Rel: inner})
		for got, want := range map[*tile.Array[T]]bounded{&out: wantOut, &dQuery: wantDQuery, &dKey: wantDKey, &dValue: wantDValue} {
			size := slices.Max(append(want.sizes, 0))
			tol := tolerance[T](size)
			tol.Abs += size * (roundoff[T]() + inner)
			gotiletest.Near(f, *got, want.values, tol)
		}
	})
}

func TestAttentionBackward(t *testing.T) {
	type options = ops.AttentionOptions
	plain := func(c attentionCase) training { return training{attentionCase: c} }
	onDevices(t, func(f fixture) {
		bf16 := train[tile.BF16]
		bf16(f, plain(attentionCase{1, 2, 1, 140, 200, 128, 128, options{}, dense}))
		bf16(f, plain(attentionCase{2, 2, 2, 200, 140, 64, 64, options{Causal: true}, dense})) // rows that see no key
		bf16(f, plain(attentionCase{1, 4, 1, 1100, 20, 32, 16, options{}, dense}))             // the queries in parts
		bf16(f, plain(attentionCase{1, 1, 1, 40, 70, 136, 200, options{Causal: true}, dense})) // a launch for each gradient
		bf16(f, plain(attentionCase{1, 1, 1, 40, 70, 264, 24, options{Causal: true}, dense}))  // d in several tiles
		bf16(f, plain(attentionCase{1, 1, 1, 390, 400, 32, 32, options{Window: 140, Score: ops.SoftCap(2)}, dense}))
		bf16(f, training{attentionCase{1, 2, 1, 301, 301, 64, 64, options{Causal: true}, dense}, []int{131, 0, 1, 169}, nil, false})
		bf16(f, training{attentionCase{1, 2, 1, 150, 310, 32, 32, options{Mask: stripes{128}}, dense}, []int{140, 7, 3}, []int{300, 10, 0}, true})
		bf16(f, training{attentionCase{1, 1, 1, 21, 2600, 32, 32, options{Causal: true}, dense}, []int{20, 1}, []int{2590, 10}, false}) // the keys in parts
		train[tile.F16](f, plain(attentionCase{1, 1, 1, 9, 21, 5, 40, options{Causal: true, Scale: -0.5}, unaligned}))
		train[float32](f, plain(attentionCase{1, 2, 2, 5, 20, 70, 20, options{Causal: true, Window: 3}, scattered}))
	})
}

// Every combination of options and awkward sizes is drawn on cpu, which needs no compiling.
func TestAttentionBackwardOfRandomShapes(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(5, 6))}
	pick := func(choices ...int) int { return choices[f.random.IntN(len(choices))] }
	for range 100 {
		length := func() int { return pick(0, 1, 2, 64, 65, 150, 270) }
		keyHeads, o := pick(1, 2), ops.AttentionOptions{Causal: pick(0, 1) == 1, Scale: float32(pick(0, 0, -1, 1)) / 4, Window: pick(0, 0, 1, 5, 130, math.MaxInt)}
		c := training{attentionCase: attentionCase{pick(1, 2), keyHeads * pick(0, 1, 1, 3), keyHeads, length(), length(), pick(0, 1, 8, 8, 9), pick(0, 1, 8, 8, 260), o, form(f.random.IntN(int(forms)))}}
		if pick(0, 1) == 1 {
			c.lengths, c.keyLengths = []int{c.queries}, []int{c.keys}
			for range pick(0, 1, 2, 4) {
				queries, keys := length()/2, length()/2
				c.lengths, c.keyLengths, c.queries, c.keys = append(c.lengths, queries), append(c.keyLengths, keys), c.queries+queries, c.keys+keys
			}
		}
		c.Score, c.Mask = []ops.Score{nil, nil, ops.SoftCap(3)}[pick(0, 1, 2)], []ops.Mask{nil, stripes{7}, stripes{128}}[pick(0, 0, 1, 2)]
		c.tilted = c.Score == nil && pick(0, 1) == 1
		train[float32](f, c)
	}
	train[float64](f, training{attentionCase: attentionCase{1, 2, 1, 70, 70, 8, 8, ops.AttentionOptions{Causal: true}, dense}})
	train[tile.E4M3](f, training{attentionCase: attentionCase{1, 2, 1, 70, 70, 8, 8, ops.AttentionOptions{Causal: true}, dense}})
}

// With every score at one end of a cap, huge values must not overflow, nor tiny ones vanish.
func TestSoftCapAtItsEnds(t *testing.T) {
	onDevices(t, func(f fixture) {
		const keys, d = 40, 32
		query, _ := filled[tile.BF16](f, dense, func(i int) float64 { return float64(1-i/d*2) * 1e3 }, 1, 1, 2, d)
		key, _ := filled[tile.BF16](f, dense, func(int) float64 { return 1e3 }, 1, 1, keys, d)
		value, _ := filled[tile.BF16](f, dense, func(i int) float64 { return math.Ldexp(1, 127-i%2*227) }, 1, 1, keys, 2)
		for _, limit := range []float64{1, 30, 54, 1e4} {
			out, logSum := blank[tile.BF16](f, dense, 1, 1, 2, 2), blank[float32](f, dense, 1, 1, 2)
			f.finish(ops.AttentionWithLogSum(f.dev, out, logSum, query, key, value, ops.AttentionOptions{Score: ops.SoftCap(limit)}))
			gotiletest.Near(f, out, []float64{0x1p127, 0x1p-100, 0x1p127, 0x1p-100}, gotiletest.Tolerance{Rel: 2 * roundoff[tile.BF16]()})
			gotiletest.Near(f, logSum, []float64{math.Log(keys) + limit, math.Log(keys) - limit}, gotiletest.Tolerance{Rel: 1e-6})
		}
	})
}

// listed is a Mask that holds an array.
type listed struct {
	stripes
	Keys tile.Array[float32]
}

func TestBadAttentionOptionsAreRefused(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	x, sums, starts := of(1, 2, 4, 8), of(1, 2, 4), gotiletest.New[int32](t, dev, 3)
	fresh, twice := func() tile.Array[float32] { return of(1, 2, 4, 8) }, of(1, 2, 4, 8)
	with := func(o ops.AttentionOptions) error { return ops.Attention(dev, fresh(), x, x, x, o) }
	var o ops.AttentionOptions
	for want, err := range map[string]error{
		"Window must not be negative":        with(ops.AttentionOptions{Window: -1}),
		"a SoftCap must be positive":         with(ops.AttentionOptions{Score: ops.SoftCap(0)}),
		"they are [1] and a zero Array":      with(ops.AttentionOptions{Starts: starts.Slice(0, 0, 1)}),
		"they are [3] and [2]":               with(ops.AttentionOptions{Starts: starts, KeyStarts: starts.Slice(0, 0, 2)}),
		"they are a zero Array":              with(ops.AttentionOptions{KeyStarts: starts}),
		"logSum needs the shape [1 2 4]":     ops.AttentionWithLogSum(dev, fresh(), of(1, 2, 5), x, x, x, o),
		"logSum overlaps query":              ops.AttentionWithLogSum(dev, fresh(), x.Index(3, 0), x, x, x, o),
		"dKey is [1 1 4 8], but key is [1 2": ops.AttentionBackward(dev, fresh(), of(1, 1, 4, 8), fresh(), x, x, sums, x, x, x, o),
		"out overlaps an array in Score":     ops.Attention(dev, twice, x, x, x, ops.AttentionOptions{Score: tilt{twice.Reshape(64)}}),
		"logSum overlaps an array in Mask":   ops.AttentionWithLogSum(dev, fresh(), sums, x, x, x, ops.AttentionOptions{Mask: listed{Keys: sums.Reshape(8)}}),
		"dKey overlaps an array in Score":    ops.AttentionBackward(dev, fresh(), twice, fresh(), x, x, sums, x, x, x, ops.AttentionOptions{Score: tilt{twice.Reshape(64)}}),
		"dQuery overlaps an array in Mask":   ops.AttentionBackward(dev, twice, fresh(), fresh(), x, x, sums, x, x, x, ops.AttentionOptions{Mask: listed{Keys: twice.Reshape(64)}}),
		"dKey overlaps dValue":               ops.AttentionBackward(dev, fresh(), twice, twice, x, x, sums, x, x, x, o),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestBadStartsAreAFault(t *testing.T) {
	onDevices(t, func(f fixture) {
		x, _ := filled[tile.BF16](f, dense, f.normal, 1, 1, 40, 32)
		for _, starts := range [][]int32{{-1, 5, 9, 40}, {0, 30, 29, 40}, {0, 5, 9, 41}, {0, math.MinInt32, math.MaxInt32, 40}} {
			out := gotiletest.New[tile.BF16](f, f.dev, 1, 1, 40, 32)
			good, bad := gotiletest.FromSlice(f, f.dev, []int32{0, 5, 9, 40}), gotiletest.FromSlice(f, f.dev, starts)
			err := errors.Join(ops.Attention(f.dev, out, x, x, x, ops.AttentionOptions{Starts: good, KeyStarts: bad}), f.dev.Sync())
			if fault := new(gotile.Fault); !errors.As(err, &fault) || !strings.Contains(err.Error(), "Starts") {
				f.Errorf("%v gives %v", starts, err)
			}
		}
	})
}
