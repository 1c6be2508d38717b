package ops_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func copies[To, From tile.Number](f fixture, to, from form, shape ...int) {
	f.run(fmt.Sprintf("%T to %T %v %v", *new(From), *new(To), []form{to, from}, shape), func(f fixture) {
		src, values := filled[From](f, from, func(i int) float64 { return 100 * f.normal(i) }, shape...)
		dst := blank[To](f, to, shape...)
		f.finish(ops.Copy(f.dev, dst, src))
		gotiletest.Near(f, dst, rounded[To](values), gotiletest.Tolerance{})
	})
}

func TestCopy(t *testing.T) {
	onDevices(t, func(f fixture) {
		copies[tile.BF16, float32](f, dense, dense, 3, 3001)
		copies[tile.BF16, tile.BF16](f, dense, transposed, 136, 72)
		copies[int8, float64](f, transposed, unaligned, 3, 70, 5)
		copies[tile.E5M2, int32](f, scattered, transposed, 2, 1, 2, 3, 1, 2, 3, 2)
		copies[float32, float32](f, dense, dense)
		copies[float32, float32](f, dense, dense, 4, 0)

		row, values := filled[float32](f, dense, f.normal, 5)
		dst := blank[float32](f, dense, 3, 5)
		f.finish(ops.Copy(f.dev, dst, row.Broadcast(3, 5)))
		gotiletest.Near(f, dst, slices.Repeat(values, 3), gotiletest.Tolerance{})
	})
}
