package gotiletest_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// recorder keeps the failures that a comparison reports.
type recorder struct {
	testing.TB
	report string
}

func (r *recorder) Errorf(format string, args ...any) { r.report += fmt.Sprintf(format, args...) }

func TestComparisons(t *testing.T) {
	type cell struct {
		flag bool
		x    [1]float64
		h    tile.F16
	}
	dev := gotiletest.Open(t, "cpu")
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	x := gotiletest.FromSlice(t, dev, []float64{0, nan, inf, 100}, 2, 2)
	cells := gotiletest.FromSlice(t, dev, []cell{{true, [1]float64{nan}, tile.Bitcast[tile.F16](uint16(0x7e00))}})
	equal := func(want ...float64) func(testing.TB) {
		return func(t testing.TB) { gotiletest.Equal(t, x, want) }
	}
	near := func(want ...float64) func(testing.TB) {
		return func(t testing.TB) { gotiletest.Near(t, x, want, gotiletest.Tolerance{Abs: 0.1, Rel: 0.01}) }
	}
	equalCell := func(flag bool, h uint16) func(testing.TB) {
		return func(t testing.TB) {
			gotiletest.Equal(t, cells, []cell{{flag, [1]float64{-nan}, tile.Bitcast[tile.F16](h)}})
		}
	}
	for i, c := range []struct {
		compare func(testing.TB)
		report  string
	}{
		{equal(0, -nan, inf, 100), ""},
		{equal(minusZero, nan, inf, 100), "[0 0]: got 0, want -0"},
		{equal(0, nan, inf, 101), "1 of 4 elements differ:\n[1 1]: got 100, want 101"},
		{equal(0), "got 4 elements, want 1"},
		{near(0.1, nan, inf, 101), ""},
		{near(0.2, 1, 1e300, 102), "4 of 4"},
		{near(nan, nan, -inf, inf), "3 of 4"},
		{equalCell(true, 0xffff), ""},
		{equalCell(false, 0xffff), "1 of 1"},
		{equalCell(true, 0x7c00), "1 of 1"},
	} {
		r := &recorder{TB: t}
		c.compare(r)
		if !strings.Contains(r.report, c.report) || c.report == "" && r.report != "" {
			t.Errorf("comparison %d reported %q, want %q", i, r.report, c.report)
		}
	}
}

func TestRunVisitsTheDevices(t *testing.T) {
	targets := func() (seen []string) {
		gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) { seen = append(seen, dev.Info().Target) })
		return seen
	}
	t.Setenv("GOTILE_DEVICE", "")
	if seen := targets(); len(seen) < 3 || !slices.Equal(seen[1:3], []string{"sm_90a", "sm_80"}) {
		t.Errorf("ran on %q, want cpu and both sim targets", seen)
	}
	t.Setenv("GOTILE_DEVICE", "sim")
	t.Setenv("GOTILE_TARGETS", "all")
	if seen := targets(); !slices.Equal(seen, gotile.Targets()) {
		t.Errorf("got %v for all targets", seen)
	}
	t.Setenv("GOTILE_DEVICE", "sim:sm_80")
	if seen := targets(); !slices.Equal(seen, []string{"sm_80"}) {
		t.Errorf("ran on %q, want only the device that GOTILE_DEVICE names", seen)
	}
}

func TestDevicesAreTheCallersToChange(t *testing.T) {
	for _, setting := range []string{"", "cuda"} {
		t.Setenv("GOTILE_DEVICE", setting)
		clear(gotiletest.Devices())
		if got := gotiletest.Devices(); len(got) == 0 || slices.Contains(got, "") {
			t.Errorf("with GOTILE_DEVICE=%s, got %q", setting, got)
		}
	}
}
