package gotile_test

import (
	"bytes"
	"log"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func TestTimeFollowsTheWork(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		long := slow(t, dev, ints(t, dev, 0))
		short := long
		short.Steps /= 1024
		if a, b := must(gotile.Time(dev, short)), must(gotile.Time(dev, long)); a <= 0 || b < 4*a {
			t.Errorf("%d steps take %v, and %d take %v", short.Steps, a, long.Steps, b)
		}
		wantFault(t, errorOf(gotile.Time(dev, poke{long.Done, 3, 0})), "index 3")
	})
}

func TestTuneKeepsContents(t *testing.T) {
	t.Setenv("GOTILE_CACHE", "off")
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		whole := ints(t, dev, 9, 1, 2, 3)
		x := whole.Slice(0, 1, 4)
		doublers := []axpy{{x, x, 1, 32}, {x, x, 1, 128}}
		for _, want := range [][]int32{{9, 2, 4, 6}, {9, 4, 8, 12}} {
			check(t, dev.Run(doublers[must(gotile.Tune(dev, doublers[0], doublers[1]))]))
			gotiletest.Equal(t, whole, want)
		}
		cell := ints(t, dev, 5).Reshape()
		adders := []count{{Cell: cell, Blocks: [3]int{100, 1, 1}}, {Cell: cell, Blocks: [3]int{10, 10, 1}}}
		check(t, dev.Run(adders[must(gotile.Tune(dev, adders[0], adders[1]))]))
		gotiletest.Equal(t, cell, []int32{105})
		if got := dev.Stats(); got.Compiles != 3 || got.BytesInUse > 20 {
			t.Errorf("got %+v: the copies need no compile of their own, and are freed", got)
		}
	})
}

func TestTuneTellsCandidatesByTheirData(t *testing.T) {
	freshCache(t)
	dev := gotiletest.Open(t, "cpu")
	long := slow(t, dev, ints(t, dev, 0))
	short := long
	short.Steps = 1
	if first, second := must(gotile.Tune(dev, short, long)), must(gotile.Tune(dev, long, short)); first != 0 || second != 1 {
		t.Errorf("chose %d and then %d, want the short one both times", first, second)
	}
	// Data that tells no candidate from another needs no new choice.
	x := long.Done
	must(gotile.Tune(dev, axpy{x, x, 1, 32}, axpy{x, x, 1, 64}))
	before := dev.Stats().Launches
	if must(gotile.Tune(dev, axpy{x, x, 7, 32}, axpy{x, x, 7, 64})); dev.Stats().Launches != before {
		t.Error("the candidates were timed again")
	}
}

func TestTuneSkipsAndRemembers(t *testing.T) {
	t.Setenv("GOTILE_CACHE", t.TempDir())
	var warnings bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&warnings)
	for _, name := range gotiletest.Devices() {
		for _, known := range []bool{false, true} {
			dev := gotiletest.Open(t, name)
			long := slow(t, dev, ints(t, dev, 0))
			short, broken := long, axpy{long.Done, long.Done, 1, -1}
			short.Steps = 1
			warnings.Reset()
			before := dev.Stats().Launches
			if got := must(gotile.Tune(dev, long, broken, short, long)); got != 2 {
				t.Errorf("%s: chose %d", name, got)
			}
			if timed, warned := dev.Stats().Launches > before, strings.Contains(warnings.String(), "candidate=1"); timed == known || warned == known {
				t.Errorf("%s, choice on disk: %t; timed: %t; warnings: %s", name, known, timed, &warnings)
			}
			wantError(t, errorOf(gotile.Tune(dev, broken)), "no candidate compiles", "kernels_test.go")
			wantError(t, errorOf(gotile.Tune(dev)), "at least one")
			wantFault(t, errorOf(gotile.Tune(dev, poke{long.Done, 3, 0})), "index 3")
		}
	}
}
