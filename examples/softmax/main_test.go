package main

import (
	"math"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// [[0.090 0.245 0.665]
	//  [0.500 0.500 0.000]]
}

func TestSoftmax(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const rows, columns = 5, 781
		x, want := make([]float32, rows*columns), make([]float64, rows*columns)
		var sums [rows]float64
		for i := range x {
			x[i] = float32(i%37)/4 - 200
			sums[i/columns] += math.Exp(float64(x[i]))
		}
		for i := range x {
			want[i] = math.Exp(float64(x[i])) / sums[i/columns]
		}
		out := gotiletest.New[float32](t, dev, rows, columns)
		if err := dev.Run(Softmax{gotiletest.FromSlice(t, dev, x, rows, columns), out, 1024}); err != nil {
			t.Fatal(err)
		}
		gotiletest.Near(t, out, want, gotiletest.Tolerance{Rel: 2e-6})
	})
}
