package ops_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

type linearCase struct {
	batch, heads, tokens, d, e int
	scale                      float32
	resumesAt                  int // the token at which a second call takes the state over; 0 for no state
	how                        form
}

// recur goes token by token, and updates state. It also returns the greatest sum of the sizes of an output's terms, and of the state's.
func (c linearCase) recur(state, query, key, value, logDecay []float64) (out []float64, magnitude, ofState float64) {
	scale, sizes := cmp.Or(float64(c.scale), 1/math.Sqrt(float64(max(c.d, 1)))), make([]float64, len(state))
	for i, x := range state {
		sizes[i] = math.Abs(x)
	}
	for t := range c.batch * c.heads * c.tokens {
		decay := math.Exp(logDecay[t])
		for j := range c.e {
			var sum, size float64
			for i := range c.d {
				at, term := (t/c.tokens*c.d+i)*c.e+j, key[t*c.d+i]*value[t*c.e+j]
				state[at], sizes[at] = decay*state[at]+term, decay*sizes[at]+math.Abs(term)
				sum, size, ofState = sum+scale*query[t*c.d+i]*state[at], size+math.Abs(scale*query[t*c.d+i])*sizes[at], max(ofState, sizes[at])
			}
			out, magnitude = append(out, sum), max(magnitude, size)
		}
	}
	return out, magnitude, ofState
}

func linear[T tile.Float](f fixture, c linearCase) {
	f.run(fmt.Sprintf("%T %v", *new(T), c), func(f fixture) {
		query, queries := filled[T](f, c.how, f.normal, c.batch, c.heads, c.tokens, c.d)
		key, keys := filled[T](f, c.how, f.normal, c.batch, c.heads, c.tokens, c.d)
		value, values := filled[T](f, c.how, f.normal, c.batch, c.heads, c.tokens, c.e)
		logDecay, logDecays := filled[float32](f, c.how, func(i int) float64 {
			if i%211 == 100 {
				return math.Inf(-1)
			}
			return -f.random.ExpFloat64() / 30
		}, c.batch, c.heads, c.tokens)
		out, state, states := blank[T](f, c.how, c.batch, c.heads, c.tokens, c.e), tile.Array[float32]{}, make([]float64, c.batch*c.heads*c.d*c.e)
		if c.resumesAt > 0 {
			state, states = filled[float32](f, c.how, f.normal, c.batch, c.heads, c.d, c.e)
		}
		part := func(from, to int) error {
			of := func(a tile.Array[T]) tile.Array[T] { return a.Slice(2, from, to) }
			return ops.LinearAttention(f.dev, of(out), state, of(query), of(key), of(value), logDecay.Slice(2, from, to), c.scale)
		}
		f.finish(errors.Join(part(0, c.resumesAt), part(c.resumesAt, c.tokens)))

		// The factors are rounded to T, and the terms of a long sum have random signs.
		want, magnitude, ofState := c.recur(states, queries, keys, values, logDecays)
		rounding := min(roundoff[T](), roundoff[tile.BF16]())
		tol := tolerance[T](magnitude)
		tol.Abs += magnitude * 160 * roundoff[float64]() // decays are differences of sums, in which a fresh start counts for 160
		if tol.Abs += magnitude * rounding * min(1, 4/math.Sqrt(float64(c.d))); c.resumesAt > 0 {
			tol.Abs += magnitude * roundoff[float32]()
			gotiletest.Near(f, state, states, gotiletest.Tolerance{Abs: tolerance[float32](ofState).Abs + ofState*rounding})
		}
		gotiletest.Near(f, out, want, tol)
	})
}

func TestLinearAttention(t *testing.T) {
	onDevices(t, func(f fixture) {
		linear[tile.BF16](f, linearCase{1, 3, 150, 128, 128, 0, 0, dense})
		linear[tile.F16](f, linearCase{2, 1, 137, 64, 72, 0.5, 72, dense})
		linear[tile.BF16](f, linearCase{1, 1, 70, 20, 9, -1, 0, unaligned})
		linear[tile.BF16](f, linearCase{1, 1, 710, 64, 64, 0, 8, dense}) // in segments
		linear[tile.BF16](f, linearCase{2, 2, 70, 64, 128, 0, 0, dense}) // on sim, more blocks than multiprocessors
		linear[float32](f, linearCase{1, 2, 40, 5, 20, 0, 39, scattered})
		if f.dev.Handle() != 0 {
			for _, d := range []int{64, 128, 256} {
				linear[tile.BF16](f, linearCase{2, 70, 100, d, 128, 0, 64, dense})
				linear[tile.BF16](f, linearCase{2, 70, 100, d, 64, 0, 0, dense})
				linear[tile.BF16](f, linearCase{1, 2, 3000, d, 64, 0, 1000, dense})
			}
		}
	})
}

// The state and the scores are far past 65,504, though the results are not.
func TestLinearAttentionOutgrowsF16(t *testing.T) {
	onDevices(t, func(f fixture) {
		for _, d := range []int{64, 128, 256} {
			c := linearCase{1, 2, 130, d, 128, 0x1p-24, 0, dense}
			large := func(i int) float64 { return 100 + 10*f.normal(i) }
			query, queries := filled[tile.F16](f, dense, large, 1, c.heads, c.tokens, d)
			value, values := filled[tile.F16](f, dense, large, 1, c.heads, c.tokens, c.e)
			logDecay, logDecays := filled[float32](f, dense, func(int) float64 { return -0.01 }, 1, c.heads, c.tokens)
			out := blank[tile.F16](f, dense, 1, c.heads, c.tokens, c.e)
			f.finish(ops.LinearAttention(f.dev, out, tile.Array[float32]{}, query, query, value, logDecay, c.scale))
			want, _, _ := c.recur(make([]float64, c.heads*d*c.e), queries, queries, values, logDecays)
			gotiletest.Near(f, out, want, gotiletest.Tolerance{Rel: 4 * roundoff[tile.F16]()})
		}
	})
}

func TestLinearAttentionOfRandomShapes(t *testing.T) {
	f := fixture{t, gotiletest.Open(t, "cpu"), rand.New(rand.NewPCG(9, 10))}
	pick := func(choices ...int) int { return choices[f.random.IntN(len(choices))] }
	for i := range 32 {
		c := linearCase{pick(1, 2), pick(1, 3), pick(0, 1, 63, 64, 65, 300, 700), pick(0, 1, 16, 65), pick(1, 16, 130), float32(pick(0, 0, -1, 1)) / 4, 0, form(f.random.IntN(int(forms)))}
		c.resumesAt = pick(0, c.tokens/3, c.tokens)
		[...]func(fixture, linearCase){linear[float32], linear[tile.BF16], linear[tile.E4M3], linear[float64]}[i%4](f, c)
	}
}

func TestLinearAttentionChecksShapes(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	const out, state, query, key, value, logDecay = 0, 1, 2, 3, 4, 5
	for want, change := range map[string]func(a []tile.Array[float32]){
		"logDecay is a zero Array": func(a []tile.Array[float32]) { a[logDecay] = tile.Array[float32]{} },
		"state is [1 2 6 4]":       func(a []tile.Array[float32]) { a[state] = of(1, 2, 6, 4) },
		"key is [1 2 5 4]":         func(a []tile.Array[float32]) { a[query], a[key] = of(1, 2, 5, 4), of(1, 2, 5, 4) },
		"out overlaps value":       func(a []tile.Array[float32]) { a[out] = a[value] },
		"state overlaps value":     func(a []tile.Array[float32]) { a[state] = a[value] },
		"at most 256": func(a []tile.Array[float32]) {
			a[query], a[key], a[state] = of(1, 2, 4, 257), of(1, 2, 4, 257), of(1, 2, 257, 6)
		},
	} {
		a := []tile.Array[float32]{of(1, 2, 4, 6), of(1, 2, 4, 6), of(1, 2, 4, 4), of(1, 2, 4, 4), of(1, 2, 4, 6), of(1, 2, 4)}
		change(a)
		if err := ops.LinearAttention(dev, a[out], a[state], a[query], a[key], a[value], a[logDecay], 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
