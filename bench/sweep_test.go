package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

func drawn(t *testing.T, parts string, seed uint64, shapes int) (names []string) {
	t.Helper()
	rows, err := sweep(options{sweep: parts, seed: seed, shapes: shapes, shrink: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func TestShapesDependOnTheSeedAlone(t *testing.T) {
	all := drawn(t, "all", 1, 40)
	for i, name := range partNames() {
		if few := drawn(t, name, 1, 10); !slices.Equal(few, all[40*i:][:10]) || slices.Equal(few, drawn(t, name, 2, 10)) {
			t.Errorf("%s: %v", name, few)
		}
	}
}

func TestRoutingLeavesGroupsEmpty(t *testing.T) {
	for _, groups := range []int{8, 60, 256} {
		rows, empty := 0, 0
		for _, size := range route(20000, groups) {
			if rows += size; size == 0 {
				empty++
			}
		}
		if rows != 20000 || empty != groups/8 {
			t.Errorf("%d groups have %d rows, and %d are empty", groups, rows, empty)
		}
	}
}

func TestASweepGoesOnAfterAFailure(t *testing.T) {
	t.Setenv("GOTILE_DEVICE", "cpu")
	o := small("")
	o.sweep, o.only = "attention", "1x3x2x16x32,1x2x2x16x32/causal" // 2 heads of keys cannot serve 3
	var out bytes.Buffer
	err := run(o, &out, io.Discard)
	if lines := strings.Split(out.String(), "\n"); err == nil || !strings.Contains(lines[0], "FAILED") || !strings.Contains(lines[1], "µs") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestEveryPartRuns(t *testing.T) {
	t.Setenv("GOTILE_DEVICE", "cpu")
	o, dir := small(""), t.TempDir()
	o.sweep, o.shapes, o.serial, o.json, o.chart = "all", 1, true, filepath.Join(dir, "sweep.json"), filepath.Join(dir, "chart.svg")
	var measured, reread bytes.Buffer
	if err := run(o, &measured, io.Discard); err != nil {
		t.Fatal(err, "\n", &measured)
	}
	o.from = o.json
	if err := run(o, &reread, io.Discard); err != nil || reread.String() != measured.String() {
		t.Errorf("%v: measured\n%s\nand read back\n%s", err, &measured, &reread)
	}
	if svg, _ := os.ReadFile(o.chart); strings.Count(string(svg), "<circle") != 9 { // the other parts have no peer without Python
		t.Errorf("the chart is\n%s", svg)
	}
}

func TestBadSweepsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"", "1x2x3", "needs a part"}, {"gemm", "", "no part"}, {"matmul", "1x2", "MxNxK"},
		{"matmul", "1x0x3", "from 1"}, {"rows", "4x4/gelu", "/rmsnorm"}, {"attention", "1x1x1x1xd", "LENGTH"},
	} {
		o := small("")
		o.sweep, o.only = c[0], c[1]
		if err := run(o, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestOperandsTakeTurns(t *testing.T) {
	for _, bytes := range []int{1 << 20, 3e7, rotation, 1 << 33} {
		if others := copiesFor(bytes) - 1; others*bytes < rotation || (others-1)*bytes >= rotation {
			t.Errorf("%d other sets of %d bytes", others, bytes)
		}
	}
	s := server{dev: must(gotile.Open("cpu"))}
	defer s.dev.Close()
	var outs []tile.Array[float32]
	first := s.setUp(row{unit: traffic, setUp: func(s *setup) {
		outs = append(outs, competeAdd(s, 1, 100).Out)
	}})
	if first.touched != 1200 || first.problem.Copies != 2 || len(outs) != 2 {
		t.Fatalf("%d sets of %d bytes", len(outs), first.touched)
	}
	if a, b := must(gotile.ToSlice(outs[0])), must(gotile.ToSlice(outs[1])); !slices.Equal(a, b) {
		t.Errorf("the sets' outputs are %v and %v", a, b)
	}
}

func TestSetsShareTheLongCopy(t *testing.T) {
	s := server{dev: must(gotile.Open("cpu"))}
	defer s.dev.Close()
	first := s.setUp(latentRow(64, []int{1, 16, 64, 16, 1}, "even"))
	if arrays := len(s.sets[1].releases); arrays != 5 || first.timers["own-copy"]() <= 0 {
		t.Errorf("the second set has %d arrays, want only the 5 operands", arrays)
	}
}

func TestTally(t *testing.T) {
	r := report{Rows: []result{{Group: "a", Failure: "wrong"}, {Group: "a"}, {Group: "b", Ratios: []ratio{{Speed: 9}}}}}
	for _, speed := range []float64{1, 1, 1, 4, 0.5, 1, 1, 0.25, 1, 2, 1} {
		r.Rows = append(r.Rows, result{Group: "a", Ratios: []ratio{{Against: "x", Speed: speed}}})
	}
	const want = "a: geometric mean 1.000, tenth percentile 0.500, worst 0.250, of 11 against x; 1 with no peer; 1 FAILED"
	if got := r.tally("a").String(); got != want {
		t.Error(got)
	}
}

func TestASweepRunsOtherTargets(t *testing.T) {
	t.Setenv("GOTILE_DEVICE", "sim")
	o := small("")
	o.sweep, o.only, o.targets = "matmul", "16x16x16", "sm_89,sm_120a"
	var out bytes.Buffer
	if err := run(o, &out, io.Discard); err != nil || !strings.Contains(out.String(), "sm_120a matmul 16x16x16") {
		t.Errorf("%v\n%s", err, &out)
	}
	r, s := must(findRow(512, "sm_89 matmul 16x16x16")), newSetup(must(gotile.Default()), false)
	if r.setUp(s); s.dev.Info().Target != "sm_89" {
		t.Errorf("the row runs on %s", s.dev.Info().Name)
	}
	if o.targets = "sm_70"; run(o, io.Discard, io.Discard) == nil {
		t.Error("sm_70 is taken")
	}
}
