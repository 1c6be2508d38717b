package main

import (
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func Example() {
	main()
	// Output:
	// [[1 4]
	//  [2 5]
	//  [3 6]]
}

type place struct {
	row    uint8
	column int16
}

func TestTransposeStructs(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const rows, columns = 70, 133
		x, want := make([]place, rows*columns), make([]place, rows*columns)
		for i := range rows {
			for j := range columns {
				x[i*columns+j] = place{uint8(i), int16(j)}
				want[j*rows+i] = x[i*columns+j]
			}
		}
		out := gotiletest.New[place](t, dev, columns, rows)
		if err := dev.Run(Transpose[place]{gotiletest.FromSlice(t, dev, x, rows, columns), out}); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, out, want)
	})
}
