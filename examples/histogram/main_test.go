package main

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// i 4
	// m 1
	// p 2
	// s 4
}

func TestHistogram(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		data, want := make([]byte, 2*bytesPerBlock+77), make([]int32, 256)
		for i := range data {
			data[i] = byte(i * i / 7)
			want[data[i]]++
		}
		bins := gotiletest.New[int32](t, dev, 256)
		if err := dev.Run(Histogram{gotiletest.FromSlice(t, dev, data), bins}); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, bins, want)
	})
}
