package main

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// [    1     3     4 ... 14997 14998 15000]
}

func TestPrefixSum(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		for _, n := range []int{0, 1, 40*tileSize + 5} {
			data, want, sum := make([]int, n), make([]int, n), 0
			for i := range data {
				data[i] = (i%11 - 4) << 30
				sum += data[i]
				want[i] = sum
			}
			x := gotiletest.FromSlice(t, dev, data)
			if err := dev.Run(newPrefixSum(dev, x)); err != nil {
				t.Fatal(err)
			}
			gotiletest.Equal(t, x, want)
		}
	})
}
