package ops_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// ranked returns the places of x from the greatest down, with NaN first.
func ranked(x []float64) []int {
	places := make([]int, len(x))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return cmp.Compare(-x[i], -x[j]) })
	return places
}

// routeOf is Route for one token. bias may be nil.
func routeOf(logits, bias []float64, k int, o ops.RouteOptions) (experts []int32, weights []float32) {
	scores, total := make([]float64, len(logits)), 0.0
	for _, x := range logits {
		total += math.Exp(x)
	}
	for e, x := range logits {
		if scores[e] = math.Exp(x) / max(total, 1e-300); o.Sigmoid {
			scores[e] = 1 / (1 + math.Exp(-x))
		}
	}
	merits := logits
	if bias != nil {
		merits = slices.Clone(scores)
		for e := range merits {
			merits[e] += bias[e]
		}
	}
	order := ranked(merits)
	if o.Groups > 0 {
		var sums []float64
		for group := range slices.Chunk(merits, len(merits)/o.Groups) {
			sums = append(sums, group[ranked(group)[0]]+group[ranked(group)[1]])
		}
		order = slices.DeleteFunc(order, func(e int) bool { return !slices.Contains(ranked(sums)[:o.TopGroups], e/(len(merits)/o.Groups)) })
	}
	if total = 1; o.Normalize {
		total = 1e-300
		for _, e := range order[:k] {
			total += scores[e]
		}
	}
	for _, e := range order[:k] {
		experts, weights = append(experts, int32(e)), append(weights, float32(scores[e]/total)*cmp.Or(o.Scale, 1))
	}
	return experts, weights
}

func TestRoute(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		for _, c := range []struct {
			experts, k int
			how        form
			biased     bool
			o          ops.RouteOptions
		}{
			{60, 4, unaligned, false, ops.RouteOptions{}},
			{8, 2, dense, false, ops.RouteOptions{Normalize: true}},
			{256, 8, dense, true, ops.RouteOptions{Sigmoid: true, Normalize: true, Scale: 2.5, Groups: 8, TopGroups: 4}},
			{24, 3, transposed, true, ops.RouteOptions{Groups: 3, TopGroups: 2}},
			{16, 2, dense, true, ops.RouteOptions{Normalize: true}},
		} {
			f.run(fmt.Sprint(c.experts), func(f fixture) {
				const tokens = 7
				logits, exact := filled[tile.BF16](f, c.how, func(i int) float64 {
					switch {
					case i/c.experts == 0: // all are equal
						return 0
					case i/c.experts == 1:
						return math.Inf(-1)
					case i == 2*c.experts+5:
						return math.NaN()
					}
					return f.normal(i)
				}, tokens, c.experts)
				var bias []float64
				if c.biased {
					c.o.Bias, bias = filled[float32](f, c.how, func(i int) float64 { return f.normal(i) / 8 }, c.experts)
				}
				routes := ops.Routes{Experts: blank[int32](f, c.how, tokens, c.k), Weights: blank[float32](f, c.how, tokens, c.k)}
				f.finish(ops.Route(f.dev, routes, logits, c.o))
				for token := range tokens {
					experts, weights := routeOf(exact[token*c.experts:][:c.experts], bias, c.k, c.o)
					gotiletest.Equal(f, routes.Experts.Index(0, token), experts)
					gotiletest.Near(f, routes.Weights.Index(0, token), weights, gotiletest.Tolerance{Rel: 1e-5})
				}
			})
		}
	})
}

func TestRouteNormalizesScoresThatUnderflow(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		for _, sigmoid := range []bool{false, true} {
			logits := gotiletest.FromSlice(f, f.dev, []float32{0, -200, -201, -3}).Reshape(1, 4)
			bias := gotiletest.FromSlice(f, f.dev, []float32{0, 3, 2, 0})
			routes := ops.Routes{Experts: blank[int32](f, dense, 1, 2), Weights: blank[float32](f, dense, 1, 2)}
			f.finish(ops.Route(f.dev, routes, logits, ops.RouteOptions{Sigmoid: sigmoid, Normalize: true, Bias: bias}))
			gotiletest.Equal(f, routes.Experts, []int32{1, 2})
			gotiletest.Near(f, routes.Weights, []float32{math.E / (1 + math.E), 1 / (1 + math.E)}, gotiletest.Tolerance{Rel: 1e-5})
		}
	})
}

type mixture struct {
	tokens, experts, k, d, hidden int
	how                           form
	expert                        func(f fixture, route int) int // nil draws one
}

func testMixture[T tile.F16 | tile.BF16 | float32](f fixture, c mixture) {
	f.run(fmt.Sprintf("%T/%dx%dx%dx%dx%d", *new(T), c.tokens, c.experts, c.k, c.d, c.hidden), func(f fixture) {
		scaled := func(n int) func(int) float64 {
			return func(i int) float64 { return f.normal(i) / math.Sqrt(float64(n)) }
		}
		x, xs := filled[T](f, c.how, f.normal, c.tokens, c.d)
		gateUp, gateUps := filled[T](f, c.how, scaled(c.d), c.experts, 2*c.hidden, c.d)
		down, downs := filled[T](f, c.how, scaled(c.hidden), c.experts, c.d, c.hidden)
		experts, chosen := filled[int32](f, c.how, func(i int) float64 {
			if c.expert != nil {
				return float64(c.expert(f, i))
			}
			return float64(f.random.IntN(c.experts+1) - 1)
		}, c.tokens, c.k)
		weights, shares := filled[float32](f, c.how, func(i int) float64 {
			if chosen[i] < 0 {
				return math.NaN()
			}
			return f.random.Float64()
		}, c.tokens, c.k)

		dot := func(a, b []float64) (sum float64) {
			for i := range a {
				sum += a[i] * b[i]
			}
			return sum
		}
		want, hidden := make([]float64, x.Len()), make([]float64, c.hidden)
		for route, expert := range chosen {
			if e, token := int(expert), route/c.k; e >= 0 {
				for j := range hidden {
					gate, up := dot(xs[token*c.d:][:c.d], gateUps[(2*e*c.hidden+j)*c.d:]), dot(xs[token*c.d:][:c.d], gateUps[((2*e+1)*c.hidden+j)*c.d:])
					hidden[j] = gate / (1 + math.Exp(-gate)) * up
				}
				for j := range c.d {
					want[token*c.d+j] += shares[route] * dot(hidden, downs[(e*c.d+j)*c.hidden:])
				}
			}
		}

		w, routes, out := ops.Experts[T]{GateUp: gateUp, Down: down}, ops.Routes{Experts: experts, Weights: weights}, blank[T](f, c.how, c.tokens, c.d)
		f.finish(ops.MixtureOfExperts(f.dev, out, x, w, routes))
		got, limit := gotiletest.ToSlice(f, out), 4*max(roundoff[T](), 1e-6)
		for i, v := range got {
			if !(math.Abs(tile.Convert[float64](v)-want[i]) <= limit*(1+math.Abs(want[i]))) {
				f.Fatalf("token %d has %v in column %d, want %v", i/c.d, v, i%c.d, want[i])
			}
		}
		graph, err := f.dev.Capture(func(q gotile.Queue) error { return ops.MixtureOfExperts(q, x, x, w, routes) })
		f.finish(err)
		f.finish(graph.Launch(f.dev))
		gotiletest.Equal(f, x, got) // the same bits, in place and from a graph
		f.finish(graph.Close())
	})
}

func TestMixtureOfExperts(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		testMixture[tile.BF16](f, mixture{1, 5, 2, 72, 136, dense, func(_ fixture, i int) int { return 4 - 3*i }})
		testMixture[tile.BF16](f, mixture{1200, 3, 2, 16, 16, dense, func(fixture, int) int { return 1 }}) // several bands, and several sorting blocks
		testMixture[tile.F16](f, mixture{9, 3, 2, 21, 13, unaligned, nil})
		testMixture[float32](f, mixture{40, 2, 3, 20, 9, transposed, nil})
		testMixture[float32](f, mixture{3, 2, 3, 20, 0, dense, nil})
		if f.dev.Handle() != 0 {
			for _, tokens := range []int{3, 70, 300, 2500} {
				testMixture[tile.BF16](f, mixture{tokens, 60, 4, 328, 200, dense, nil})
			}
		}
	})
}

func TestARouteToNoExpertIsAFault(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](f, f.dev, shape...) }
		for _, bad := range []int32{5, -2, math.MinInt32} {
			routes := ops.Routes{Experts: gotiletest.FromSlice(f, f.dev, []int32{0, bad}).Reshape(1, 2), Weights: gotiletest.New[float32](f, f.dev, 1, 2)}
			err := cmp.Or(ops.MixtureOfExperts(f.dev, of(1, 72), of(1, 72), ops.Experts[tile.BF16]{GateUp: of(5, 272, 72), Down: of(5, 72, 136)}, routes), f.dev.Sync())
			if fault := new(*gotile.Fault); !errors.As(err, fault) || !strings.Contains(err.Error(), "an expert that is not there") {
				f.Errorf("expert %d gave %v", bad, err)
			}
		}
	})
}

func TestExpertsAndSamplingDoNotSpill(t *testing.T) {
	toolstest.Need(t, "ptxas")
	for _, name := range []string{"sim", "sim:sm_80"} {
		dev := gotiletest.Open(t, name)
		of := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](t, dev, shape...) }
		q, w := assembler{dev, t}, ops.Experts[tile.BF16]{GateUp: of(128, 128, 1024), Down: of(128, 1024, 64)}
		err := ops.Sample(q, gotiletest.New[int32](t, dev, 1), of(1, 128256), ops.Sampling{})
		for _, tokens := range []int{1, 2048} {
			x, routes := of(tokens, 1024), ops.Routes{Experts: gotiletest.New[int32](t, dev, tokens, 8), Weights: gotiletest.New[float32](t, dev, tokens, 8)}
			err = errors.Join(err, ops.Route(q, routes, of(tokens, 128), ops.RouteOptions{}), ops.MixtureOfExperts(q, x, x, w, routes))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestErrorsOfExpertsAndSampling(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	routes, x, tokens := ops.Routes{Experts: gotiletest.New[int32](t, dev, 3, 2), Weights: of(3, 2)}, of(3, 4), gotiletest.New[int32](t, dev, 3)
	experts := func(n, rows int) ops.Experts[float32] {
		return ops.Experts[float32]{GateUp: of(n, rows, 4), Down: of(n, 4, 5)}
	}
	for want, err := range map[string]error{
		"logits is [4 8], Experts is [3 2]": ops.Route(dev, routes, of(4, 8), ops.RouteOptions{}),
		"take 2 of 1 experts":               ops.Route(dev, routes, of(3, 1), ops.RouteOptions{}),
		"Bias must be [4]":                  ops.Route(dev, routes, x, ops.RouteOptions{Bias: of(3)}),
		"they are 4 and 1":                  ops.Route(dev, routes, x, ops.RouteOptions{Groups: 4, TopGroups: 1}),
		"they are 0 and 1":                  ops.Route(dev, routes, x, ops.RouteOptions{TopGroups: 1}),
		"Weights overlaps logits":           ops.Route(dev, routes, routes.Weights, ops.RouteOptions{}),
		"Experts is a zero Array":           ops.MixtureOfExperts(dev, x, x, experts(2, 10), ops.Routes{}),
		"they are [2 5 4] and [2 4 5]":      ops.MixtureOfExperts(dev, x, x, experts(2, 5), routes),
		"there are 0 experts":               ops.MixtureOfExperts(dev, x, x, experts(0, 10), routes),
		"tokens is [3] and logits is [3 0]": ops.Sample(dev, tokens, of(3, 0), ops.Sampling{}),
		"they are 1, 0 and 1.5":             ops.Sample(dev, tokens, x, ops.Sampling{Temperature: 1, TopP: 1.5}),
		"TopPs must be [3]":                 ops.Sample(dev, tokens, x, ops.Sampling{TopPs: of(2)}),
		"tokens overlaps Counters":          ops.Sample(dev, tokens, x, ops.Sampling{Counters: tokens}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
