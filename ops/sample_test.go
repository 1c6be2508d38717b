package ops_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// chances returns the probability of each token, by sorting.
func chances(logits []float64, o ops.Sampling) []float64 {
	order, p := ranked(logits), make([]float64, len(logits))
	keep := func(stays func(likelier int, mass float64) bool) {
		likelier, mass, seen, total := 0, 0.0, 0.0, 0.0
		for i, token := range order {
			if logits[token] < logits[order[likelier]] {
				likelier, mass = i, seen
			}
			if seen += p[token]; !stays(likelier, mass) {
				p[token] = 0
			}
			total += p[token]
		}
		for token := range p {
			p[token] /= total
		}
	}
	for token, x := range logits {
		p[token] = math.Exp((x - logits[order[0]]) / float64(o.Temperature))
	}
	keep(func(likelier int, _ float64) bool { return o.TopK == 0 || likelier < o.TopK })
	keep(func(_ int, mass float64) bool { return o.TopP == 0 || mass < float64(o.TopP) })
	return p
}

// mustFollow makes a χ² test. Tokens are pooled from the likeliest down, until 10 draws are expected.
func mustFollow(t testing.TB, tokens []int32, p []float64) {
	t.Helper()
	counts := make([]float64, len(p))
	for _, token := range tokens {
		if token < 0 || p[token] == 0 {
			t.Fatalf("token %d was drawn, which is left out", token)
		}
		counts[token]++
	}
	var chi, pools, got, want float64
	for _, token := range ranked(p) {
		if got, want = got+counts[token], want+p[token]*float64(len(tokens)); want >= 10 {
			chi, pools, got, want = chi+(got-want)*(got-want)/want, pools+1, 0, 0
		}
	}
	if chi > pools+5*math.Sqrt(2*pools) {
		t.Errorf("χ² is %.1f, of %v pools", chi, pools)
	}
}

// drawsOn returns how many draws a device makes in good time.
func drawsOn(dev *gotile.Device, vocabulary int) int {
	switch {
	case dev.Handle() != 0:
		return 1 << 28 / max(vocabulary, 2048)
	case dev.Info().Target == "":
		return 1 << 22 / max(vocabulary, 2048)
	}
	return max(1, 1<<14/max(vocabulary, 512))
}

func testSample[T tile.F16 | tile.BF16 | float32](f fixture, vocabulary int, how form, logit func(int) float64) {
	row, exact := filled[T](f, how, logit, vocabulary)
	draws := drawsOn(f.dev, vocabulary)
	logits, tokens := row.Broadcast(draws, vocabulary), blank[int32](f, how, draws)
	for seed, o := range []ops.Sampling{
		{Temperature: 1.5}, {Temperature: 1, TopK: 7}, {Temperature: 0.7, TopP: 0.31}, {Temperature: 2, TopK: 50, TopP: 0.81}, {Temperature: 3, TopK: 700}, {Temperature: 1, TopP: 1e-30},
	} {
		f.run(fmt.Sprintf("%T/%d/%d", *new(T), vocabulary, seed), func(f fixture) {
			o.Seed = uint64(seed)
			f.finish(ops.Sample(f.dev, tokens, logits, o))
			mustFollow(f, gotiletest.ToSlice(f, tokens), chances(exact, o))
		})
	}
	f.finish(ops.Sample(f.dev, tokens, logits, ops.Sampling{}))
	gotiletest.Equal(f, tokens, slices.Repeat([]int32{int32(ranked(exact)[0])}, draws))
}

func TestSampleFollowsTheDistribution(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		testSample[float32](f, 1000, dense, func(i int) float64 { return 2*f.normal(i) - 20 })
		testSample[tile.F16](f, 203, unaligned, func(i int) float64 { // many equals on both sides of 0, and a masked chunk
			if i < 70 {
				return math.Inf(-1)
			}
			return math.Round(f.normal(i) - 1)
		})
		testSample[float32](f, 3, scattered, func(i int) float64 { return []float64{-math.MaxFloat32, 0.5, 1e-40}[i] })
		testSample[tile.BF16](f, 20000, dense, func(i int) float64 { return 3 * f.normal(i) })
		if f.dev.Handle() != 0 {
			testSample[float32](f, 50257, scattered, f.normal)
			testSample[tile.BF16](f, 262144, dense, func(i int) float64 { return 3 * f.normal(i) })
		}
	})
}

func TestSampleRowByRow(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		const batch, n = 8, 1000
		logits, _ := filled[float32](f, dense, func(i int) float64 {
			switch row := i / n; {
			case i == 5*n+77:
				return math.NaN()
			case i == 6*n+999:
				return math.Inf(1)
			case row == 7:
				return math.Inf(-1)
			}
			return -math.Abs(float64(i%n-600)) / 1000
		}, batch, n)
		tokens := blank[int](f, scattered, batch)
		o := ops.Sampling{
			Temperatures: gotiletest.FromSlice(f, f.dev, []float32{0, 1, 1, 1, 1, 1, 1, 0}),
			TopKs:        gotiletest.FromSlice(f, f.dev, []int32{0, 1, 0, 0, n + 1, 0, 0, 0}),
			TopPs:        gotiletest.FromSlice(f, f.dev, []float32{0, 0, 1e-4, 0, 1, 0, 0, 0}),
			Seeds:        gotiletest.FromSlice(f, f.dev, []uint64{9}).Broadcast(batch),
			Counters:     gotiletest.New[int32](f, f.dev, batch),
		}
		graph, err := f.dev.Capture(func(q gotile.Queue) error { return ops.Sample(q, tokens, logits, o) })
		f.finish(err)
		defer graph.Close()
		var drawn []int
		for range 3 {
			f.finish(graph.Launch(f.dev))
			drawn = append(drawn, gotiletest.ToSlice(f, tokens)[3])
			gotiletest.Equal(f, tokens, []int{600, 600, 600, drawn[len(drawn)-1], drawn[len(drawn)-1], -1, -1, -1})
		}
		gotiletest.Equal(f, o.Counters, slices.Repeat([]int32{3}, batch))
		f.finish(errors.Join(gotile.Write(o.Counters, make([]int32, batch)), graph.Launch(f.dev)))
		if again := gotiletest.ToSlice(f, tokens)[3]; again != drawn[0] || drawn[0] == drawn[1] || drawn[1] == drawn[2] {
			f.Errorf("replays drew %v, and then %d from the first counter", drawn, again)
		}

		err = errors.Join(gotile.Write(o.TopPs.Slice(0, 2, 3), []float32{-1}), graph.Launch(f.dev), f.dev.Sync())
		if fault := new(*gotile.Fault); !errors.As(err, fault) || !strings.Contains(err.Error(), "a top-p from 0 to 1") {
			f.Errorf("a top-p of -1 gave %v", err)
		}
	})
}
