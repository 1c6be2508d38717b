package main

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// [11 22 33]
}

func TestAdd(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for _, n := range []int{0, 1, 1024, 3001} {
			x, y, want := make([]float32, n), make([]float32, n), make([]float32, n)
			for i := range n {
				x[i], y[i] = float32(i), 1/float32(i+1)
				want[i] = x[i] + y[i]
			}
			out := gotiletest.New[float32](t, dev, n)
			if err := dev.Run(Add{gotiletest.FromSlice(t, dev, x), gotiletest.FromSlice(t, dev, y), out}); err != nil {
				t.Fatal(err)
			}
			gotiletest.Equal(t, out, want)
		}
	})
}
