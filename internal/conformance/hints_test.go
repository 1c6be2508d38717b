package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

func TestExplainIsEnoughToTuneBy(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	x, out := gotiletest.New[f16](t, dev, 512, 512), gotiletest.New[float32](t, dev, 512, 512)
	for _, c := range []struct {
		hints         tile.Hints
		rows, columns int
		says, never   string
	}{
		{tile.Hints{}, 128, 256, "live tiles peak here, at about 128 of", "the hint"},
		{tile.Hints{Warps: 8, Stages: 2, Occupancy: 1, Cluster: [3]int{2}}, 128, 128, "a pipeline of 2 stages", "the hint"},
		{tile.Hints{Warps: 12}, 128, 128, "Warps: 12 is not followed: there are 16 warps", "spills"},
		{tile.Hints{Warps: 100}, 128, 128, "32 warps are the most", "spills"},
		{tile.Hints{Warps: 1}, 256, 256, "need 8 warps", "Stages"},
		{tile.Hints{Warps: 8}, 256, 256, "expect spills", "the hint"},
		{tile.Hints{Stages: 7}, 128, 256, "Stages: 7 is not followed: shared memory has room for 4", "spills"},
		{tile.Hints{Stages: 20}, 64, 64, "at most 8 stages", "spills"},
		{tile.Hints{Stages: -1}, 64, 64, "it is negative", "spills"},
		{tile.Hints{Occupancy: 8}, 128, 128, "Occupancy: 8 is not followed: a multiprocessor has warps and registers for 2", "Warps:"},
		{tile.Hints{Cluster: [3]int{1, 2}}, 128, 128, "only 2 neighbours along axis 0", "spills"},
		{tile.Hints{Registers: 200}, 128, 256, "of a thread's 200 registers", "the hint"},
		{tile.Hints{Registers: 256}, 128, 256, "Registers: 256 is not followed: the producers can spare enough for 240", "spills"},
		{tile.Hints{Registers: 24}, 128, 256, "every thread starts with 168", "Stages"},
		{tile.Hints{Producer: tile.Off}, 128, 128, "a copy in shared memory", "loaded ahead"},
		{tile.Hints{Producer: tile.On, PingPong: tile.On}, 128, 128, "play ping-pong", "the hint"},
		{tile.Hints{PingPong: tile.On}, 64, 64, "PingPong: On is not followed: it takes 8 warps", "play"},
		{tile.Hints{Overlap: true}, 128, 128, "Overlap: true is not followed", "only after"},
		{tile.Hints{Defer: tile.On}, 32, 64, "Defer: On is not followed", "a trip late"},
		{tile.Hints{}, 32, 64, "no wgmma: it needs 4 warps, and a result whose rows are a multiple of 64 and columns of 8", "spills"},
	} {
		p, err := gotile.Compile(hinted{x, x, out, c.rows, c.columns, c.hints}, "sm_90a")
		if err != nil {
			t.Fatal(err)
		}
		if text := p.Explain(); !strings.Contains(text, c.says) || strings.Contains(text, c.never) {
			t.Errorf("with %+v, Explain should say %q and not %q:\n%s", c.hints, c.says, c.never, text)
		}
	}
}

func TestBadHintsAreRefused(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	x, out := gotiletest.New[f16](t, dev, 64, 64), gotiletest.New[float32](t, dev, 64, 64)
	for want, hints := range map[string]tile.Hints{
		"Registers is 100, but must be 0, or a multiple of 8": {Registers: 100}, "Registers is -8": {Registers: -8}, "Registers is 264": {Registers: 264},
		"Defer is 3, but must be 0, tile.On or tile.Off": {Defer: 3},
	} {
		if err := dev.Run(hinted{x, x, out, 64, 64, hints}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

type hinted struct {
	X, Y          tile.Array[f16]
	Out           tile.Array[float32]
	Rows, Columns int        `tile:"const"`
	Given         tile.Hints `tile:"const"`
}

func (k hinted) Hints() tile.Hints { return k.Given }
func (k hinted) Grid() tile.Grid   { return k.Out.Tiled(k.Rows, k.Columns).Grid() }

func (k hinted) Run(b tile.Block) {
	xs, ys, sums := k.X.Tiled(k.Rows, 64), k.Y.Tiled(64, k.Columns), tile.Zeros[float32](k.Rows, k.Columns)
	for s := range xs.Count(1) {
		sums = tile.MMA(xs.Load(b.ID(0), s), ys.Load(s, b.ID(1)), sums)
	}
	k.Out.Tiled(k.Rows, k.Columns).Store(sums, b.ID(0), b.ID(1))
}

func TestALoopThatMayNeverEndIsKept(t *testing.T) {
	p, err := gotile.Compile(stuck{gotiletest.New[int](t, gotiletest.Open(t, "cpu"), 1)}, "sm_90a")
	if err != nil || !strings.Contains(p.PTX(), "$loop") {
		t.Errorf("the loop is gone (%v):\n%s", err, p.PTX())
	}
}

type stuck struct{ X tile.Array[int] }

func (stuck) Grid() tile.Grid { return tile.Blocks(1) }

func (k stuck) Run(tile.Block) {
	for k.X.At(0) == 0 {
	}
}

// A block loads its own row before it waits for the launch ahead, but not the row that all share. One that faults first waits too.
func TestPrefetch(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		k := prefetching{X: gotiletest.FromSlice(t, dev, []int{1, 2, 0, 4, 0, 6}, 3, 2), Out: gotiletest.New[int](t, dev, 3, 2)}
		p, err := gotile.Compile(k, "sm_90a")
		if err != nil {
			t.Fatal(err)
		}
		var order []string
		for line := range strings.Lines(p.PTX()) {
			if word := regexp.MustCompile(`griddepcontrol\.wait|ld\.global|atom`).FindString(line); word != "" {
				order = append(order, word)
			}
		}
		if want := []string{"griddepcontrol.wait", "atom", "ld.global", "griddepcontrol.wait", "ld.global"}; !slices.Equal(slices.Compact(order)[:5], want) {
			t.Errorf("got %v, want it to start with %v", order, want)
		}
		if err := dev.Run(k); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, k.Out, []int{2, 8, 2, 8, 2, 10})
	})
}

type prefetching struct{ X, Out tile.Array[int] }

func (k prefetching) Hints() tile.Hints { return tile.Hints{Prefetch: true} }
func (k prefetching) Grid() tile.Grid   { return tile.Blocks(3) }

func (k prefetching) Run(b tile.Block) {
	i, rows := b.ID(0), k.X.Tiled(1, 64)
	own := k.X.Index(0, i).Tiled(64).Load(0)
	k.Out.Tiled(1, 64).Store(rows.Load(0, 0).Add(own).Add(rows.Load(k.X.At(i, 0), 0)), i, 0)
}
