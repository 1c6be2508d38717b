package main

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// [[ 0.  0.  1.  0.  0.]
	//  [ 0.  2.  8.  2.  0.]
	//  [ 1.  8. 20.  8.  1.]
	//  [ 0.  2.  8.  2.  0.]
	//  [ 0.  0.  1.  0.  0.]]
}

func TestDiffuse(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const rows, columns, outside = 35, 130, 9
		heat := func(i, j int) float32 {
			if i < 0 || i >= rows || j < 0 || j >= columns {
				return outside
			}
			return float32((i*i + 3*j) % 17)
		}
		var in, want []float32
		for i := range rows {
			for j := range columns {
				in = append(in, heat(i, j))
				want = append(want, heat(i, j)/2+(heat(i-1, j)+heat(i+1, j)+heat(i, j-1)+heat(i, j+1))/8)
			}
		}
		out := gotiletest.New[float32](t, dev, rows, columns)
		if err := dev.Run(Diffuse{gotiletest.FromSlice(t, dev, in, rows, columns), out, 0.125, outside}); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, out, want)
	})
}
