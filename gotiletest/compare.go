package gotiletest

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/same"
	"github.com/gotile/gotile/tile"
)

// Equal fails the test unless got holds exactly want, in row-major order.
// Any NaN equals any other, and -0 differs from +0, also inside structs.
func Equal[T any](t testing.TB, got tile.Array[T], want []T) {
	t.Helper()
	compare(t, got, want, same.Value[T])
}

// Tolerance lets an element differ from the wanted value w by Abs + Rel·|w|.
type Tolerance struct{ Abs, Rel float64 }

// Near fails the test unless each element of got, in row-major order, is within
// tol of that of want, both taken as float64. A NaN is near only a NaN, and an
// infinity only itself.
func Near[T, W tile.Number](t testing.TB, got tile.Array[T], want []W, tol Tolerance) {
	t.Helper()
	compare(t, got, want, func(got T, want W) bool {
		g, w := tile.Convert[float64](got), tile.Convert[float64](want)
		if math.IsNaN(w) {
			return math.IsNaN(g)
		}
		return g == w || !math.IsInf(w, 0) && math.Abs(g-w) <= tol.Abs+tol.Rel*math.Abs(w)
	})
}

const shownDifferences = 8

func compare[T, W any](t testing.TB, a tile.Array[T], want []W, match func(T, W) bool) {
	t.Helper()
	got := ToSlice(t, a)
	if len(got) != len(want) {
		t.Errorf("got %d elements, want %d", len(got), len(want))
		return
	}
	var report strings.Builder
	wrong := 0
	for i := range got {
		if match(got[i], want[i]) {
			continue
		}
		if wrong++; wrong <= shownDifferences {
			fmt.Fprintf(&report, "\n%v: got %v, want %v", coordinates(a, i), got[i], want[i])
		}
	}
	if wrong > 0 {
		t.Errorf("%d of %d elements differ:%s", wrong, len(got), &report)
	}
}

func coordinates[T any](a tile.Array[T], i int) []int {
	at := make([]int, a.Rank())
	for axis := len(at) - 1; axis >= 0; axis-- {
		i, at[axis] = i/a.Dim(axis), i%a.Dim(axis)
	}
	return at
}
