package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	serveIfAsked()
	os.Exit(m.Run())
}

func small(python string) options {
	return options{rows: ".", python: python, skip: "triton,compile,flex", rounds: 1, shapes: 2, shrink: 512, timeout: time.Minute}
}

func TestEveryRowRuns(t *testing.T) {
	t.Setenv("GOTILE_DEVICE", "cpu")
	o, dir := small(""), t.TempDir()
	o.json, o.chart = filepath.Join(dir, "results.json"), filepath.Join(dir, "chart.svg")
	var measured, reread bytes.Buffer
	if err := run(o, &measured, io.Discard); err != nil {
		t.Fatal(err, "\n", &measured)
	}
	o.from = o.json
	if err := run(o, &reread, io.Discard); err != nil || reread.String() != measured.String() || !strings.Contains(reread.String(), " of whole") {
		t.Errorf("%v: measured\n%s\nand read back\n%s", err, &measured, &reread)
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	if svg, _ := os.ReadFile(o.chart); xml.Unmarshal(svg, &chart) != nil || !slices.Contains(chart.Text, "gemm/4096") {
		t.Errorf("the chart is\n%s", svg)
	}
}

func TestEveryRowAgreesWithPyTorch(t *testing.T) {
	python := os.Getenv("GOTILE_BENCH_PYTHON")
	if python == "" {
		t.Skip("set GOTILE_BENCH_PYTHON to a Python with PyTorch")
	}
	for _, parts := range []string{"", "all"} {
		o := small(python)
		o.sweep = parts
		if err := run(o, t.Output(), io.Discard); err != nil {
			t.Error(err)
		}
	}
}

func TestAWorkerOutlivesItsFailures(t *testing.T) {
	t.Setenv("GOTILE_DEVICE", "cpu")
	w := &worker{name: "gotile", timeout: time.Minute, command: func() *exec.Cmd { return self("512") }}
	defer w.stop(time.Second)
	works := func() {
		t.Helper()
		if answer, err := w.ask(request{Row: "gemm/4096"}); err != nil || len(answer.Sides[0].Sample) == 0 {
			t.Fatal(answer, err)
		}
	}
	if _, err := w.ask(request{Row: "absent"}); err == nil || !strings.Contains(err.Error(), "no row") {
		t.Error(err)
	}
	works()
	if err := w.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := w.ask(request{Time: "gotile"}); err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Error(err)
	}
	works()
	w.timeout = time.Microsecond
	if _, err := w.ask(request{Row: "gemm/4096"}); err == nil || !strings.Contains(err.Error(), "no answer") {
		t.Error(err)
	}
	w.timeout = time.Minute
	works()
}

func TestWrongResultsAreNotTimed(t *testing.T) {
	ours := []side{{Accuracy: &accuracy{0.003, 0.004}}, {Accuracy: &accuracy{0.005, 0.006}}, {Accuracy: &accuracy{0.002, 0.2}}, {}}
	theirs := []side{{Accuracy: &accuracy{0.002, 0.003}}, {Accuracy: &accuracy{1e30, 1e30}}}
	judge(ours, theirs, tolerance)
	for i, s := range append(ours, theirs...) {
		if want := i == 1 || i == 2 || i == 5; (s.Failure != "") != want {
			t.Errorf("side %d: %q", i, s.Failure)
		}
	}
}

func TestRatiosAreToTheFastest(t *testing.T) {
	sides := []side{{Name: "gotile", Work: 4, Seconds: 2}, {Name: "a", Work: 1, Seconds: 1}, {Name: "b", Work: 8, Seconds: 2}, {Name: "failed"}}
	if got := ratios(sides, []goal{{"a|b|failed", 0.9}, {"failed", 1}, {"a", 1}}); !slices.Equal(got, []ratio{{"b", 0.5, 0.9}, {"a", 2, 1}}) {
		t.Error(got)
	}
}

func TestNoiseIsStandard(t *testing.T) {
	const n = 100000
	var mean, variance, neighbours float64
	for i := range uint32(n) {
		x := float64(noise(1, i))
		mean, variance, neighbours = mean+x/n, variance+x*x/n, neighbours+x*float64(noise(1, i+1))/n
	}
	if math.Abs(mean) > 0.02 || math.Abs(variance-1) > 0.05 || math.Abs(neighbours) > 0.02 {
		t.Errorf("mean %v, variance %v, correlation %v", mean, variance, neighbours)
	}
}
