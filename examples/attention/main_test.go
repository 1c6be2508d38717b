package main

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func Example() {
	main()
	// Output:
	// [[0. 1. 2. 3.]]
}

func TestAttention(t *testing.T) {
	const heads, seq, d = 2, rows + 9, 64
	random := rand.New(rand.NewPCG(1, 2))
	var q, k, v [heads * seq * d]tile.BF16
	for i := range q {
		for _, x := range []*tile.BF16{&q[i], &k[i], &v[i]} {
			*x = tile.Convert[tile.BF16](random.NormFloat64())
		}
	}
	want := make([]float64, len(q))
	for i := range heads * seq {
		total, out := 0.0, want[i*d:][:d]
		for j := i / seq * seq; j <= i; j++ {
			score := 0.0
			for c := range d {
				score += float64(q[i*d+c].Float32()) * float64(k[j*d+c].Float32())
			}
			weight := math.Exp(score / math.Sqrt(d))
			total += weight
			for c := range d {
				out[c] += weight * float64(v[j*d+c].Float32())
			}
		}
		for c := range d {
			out[c] /= total
		}
	}
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		array := func(data []tile.BF16) tile.Array[tile.BF16] { return gotiletest.FromSlice(t, dev, data, heads, seq, d) }
		kernel := Attention{array(q[:]), array(k[:]), array(v[:]), gotiletest.New[tile.BF16](t, dev, heads, seq, d), d}
		if err := dev.Run(kernel); err != nil {
			t.Fatal(err)
		}
		// The weights and the result are each rounded to bf16.
		gotiletest.Near(t, kernel.Out, want, gotiletest.Tolerance{Abs: 1. / 256, Rel: 1. / 256})
	})
}

// The tutorial promises these.
func TestFastPaths(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	array := func() tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](t, dev, 2, 1024, 128) }
	explanation := must(gotile.Compile(Attention{array(), array(), array(), array(), 128}, "sm_90a")).Explain()
	for _, want := range []string{"wgmma", "TMA", "overlaps the arithmetic"} {
		if !strings.Contains(explanation, want) || strings.Contains(explanation, "no "+want) {
			t.Errorf("the kernel missed %q:\n%s", want, explanation)
		}
	}
}
