package ops_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// ragged leaves three rows of NaN after the last group.
func ragged[T tile.F16 | tile.BF16 | float32](f fixture, how form, k, n int, ends ...int32) {
	m := int(slices.Max(ends))
	rows := func(width int) (tile.Array[T], []float64) {
		return filled[T](f, how, func(i int) float64 {
			if i >= m*width {
				return math.NaN()
			}
			return f.between(-2, 2)(i)
		}, m+3, width)
	}
	a, as := rows(k)
	dc, dcs := rows(n)
	b, bs := filled[T](f, how, f.between(-2, 2), len(ends), k, n)
	c, db, there := blank[T](f, how, m+3, n), blank[T](f, how, len(ends), k, n), gotiletest.FromSlice(f, f.dev, ends)
	f.finish(errors.Join(ops.RaggedMatMul(f.dev, c, a, b, there), ops.RaggedMatMulBackward(f.dev, db, dc, a, there)))
	start := 0
	for g, end := range ends {
		wantSums(f, c.Slice(0, start, int(end)), k, func(i, j, s int) float64 { return as[(start+i)*k+s] * bs[(g*k+s)*n+j] })
		wantSums(f, db.Index(0, g), int(end)-start, func(i, j, s int) float64 { return as[(start+s)*k+i] * dcs[(start+s)*n+j] })
		start = int(end)
	}
	gotiletest.Equal(f, c.Slice(0, m, m+3), slices.Repeat([]T{poison[T]()}, 3*n))
}

func TestRaggedMatMul(t *testing.T) {
	t.Parallel()
	onDevices(t, func(f fixture) {
		ragged[tile.BF16](f, dense, 136, 264, 0, 150, 150, 151)
		ragged[tile.F16](f, unaligned, 9, 20, 3, 8)
		ragged[float32](f, transposed, 33, 5, 40)
		ragged[float32](f, dense, 0, 5, 2, 2)
	})
}

func TestErrorsOfRaggedMatMul(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	of := func(shape ...int) tile.Array[float32] { return gotiletest.New[float32](t, dev, shape...) }
	ends, c := gotiletest.FromSlice(t, dev, []int32{3, 2}), of(4, 4)
	for want, err := range map[string]error{
		"[2,K,N], but they are [4 4], [4 3] and [3 4]": ops.RaggedMatMul(dev, c, of(4, 3), of(3, 4), ends),
		"c overlaps a":             ops.RaggedMatMul(dev, c, c, of(2, 4, 4), ends),
		"ends needs the shape [G]": ops.RaggedMatMulBackward(dev, of(2, 4, 4), c, c, tile.Array[int32]{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	err := cmp.Or(ops.RaggedMatMulBackward(dev, of(2, 4, 4), c, c, ends), dev.Sync())
	if _, ok := errors.AsType[*gotile.Fault](err); !ok || !strings.Contains(err.Error(), "the ends of the groups fall") {
		t.Errorf("ends that fall gave %v", err)
	}
}
