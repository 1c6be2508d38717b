package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

// The tokens lie in three tiles, and some at one place in them. All the others are too unlikely to come up.
func TestSampling(t *testing.T) {
	const vocabulary, temperature = 8200, 0.5
	tokens, shares := []int{8199, 7, 4103, 0, 5000}, []float64{0.4, 0.25, 0.2, 0.1, 0.05}
	row := slices.Repeat([]float32{-30}, vocabulary)
	for i, token := range tokens {
		row[token] = float32(3 + temperature*math.Log(shares[i]))
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		draws := 400
		if strings.HasPrefix(dev.Info().Name, "sim") {
			draws = 4
		}
		logits := gotiletest.FromSlice(t, dev, row).Broadcast(draws, vocabulary)
		draw := func(s sampling) []int {
			all := texts{tokens: gotiletest.New[int](t, dev, draws, 1), lengths: gotiletest.New[int32](t, dev, draws)}
			if err := dev.Run(newPick(all, s, logits)); err != nil {
				t.Fatal(err)
			}
			return gotiletest.ToSlice(t, all.tokens)
		}
		for _, c := range []struct {
			sampling
			kept int
		}{{sampling{0, 0, 0, 1}, 1}, {sampling{temperature, 0, 0, 2}, 5}, {sampling{temperature, 2, 0, 3}, 2}, {sampling{temperature, 4, 0.7, 4}, 3}} {
			counts, total := map[int]float64{}, 0.0
			for _, token := range draw(c.sampling) {
				counts[token]++
			}
			for _, share := range shares[:c.kept] {
				total += share
			}
			for i, token := range tokens[:c.kept] {
				p := shares[i] / total
				if mean := p * float64(draws); math.Abs(counts[token]-mean) > 4*math.Sqrt(mean*(1-p)) {
					t.Errorf("%+v: token %d came up %v times in %d, at a probability of %.2f", c.sampling, token, counts[token], draws, p)
				}
				delete(counts, token)
			}
			if len(counts) > 0 {
				t.Errorf("%+v: these should not have come up: %v", c.sampling, counts)
			}
		}
		draws = 4
		logits = logits.Slice(0, 0, draws)
		if hot := (sampling{temperature: 100, seed: 5}); !slices.Equal(draw(hot), draw(hot)) || slices.Equal(draw(hot), draw(sampling{temperature: 100, seed: 6})) {
			t.Error("the seed does not decide the tokens")
		}
	})
}
