package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/fuzz/trial"
	"github.com/gotile/gotile/internal/toolstest"
)

func TestBatch(t *testing.T) {
	toolstest.Need(t, "go")
	if testing.Short() {
		t.Skip("building kernels takes long")
	}
	b, err := newBuilder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	flags := []string{"-targets", "sm_90a,sm_80,sm_100a,sm_120a"}
	if os.Getenv("GOTILE_DEVICE") == "cuda" {
		flags = []string{"-device", "cuda"}
	}
	const count = 40
	verdicts, err := b.try(seeded(0, count), flags...)
	if err != nil {
		t.Fatal(err)
	}
	var s trial.Summary
	for _, v := range verdicts {
		s.Add(v)
	}
	for _, v := range s.Failures {
		t.Error(v)
	}
	if s.Kernels != count || s.OnTensorCores < count/10 || s.Faulting == 0 {
		t.Errorf("%d kernels ran, %d on tensor cores, and %d fault: want %d, a tenth, and some", s.Kernels, s.OnTensorCores, s.Faulting, count)
	}
}

func TestEachMistakeCanBePlanted(t *testing.T) {
	for _, m := range mistakes {
		if _, err := m.edits("../.."); err != nil {
			t.Error(err)
		}
	}
}

func TestShrinkKeepsLittleButTheCause(t *testing.T) {
	fails := func(k kernel) bool { return strings.Contains(k.generate("p").Source, ".Scan(") }
	try := func(kernels []kernel) (verdicts []trial.Verdict, err error) {
		for _, k := range kernels {
			v := trial.Verdict{Name: k.name}
			if fails(k) {
				v.Problem = trial.WrongResult
			}
			verdicts = append(verdicts, v)
		}
		return verdicts, nil
	}
	kernels := seeded(0, 200)
	k := kernels[slices.IndexFunc(kernels, func(k kernel) bool { return k.size() > 5000 && fails(k) })]
	small, _, err := shrink(k, try)
	if err != nil || !fails(small) || small.size() > k.size()/3 {
		t.Errorf("error %v; %d bytes shrank to:\n%s", err, k.size(), small.generate("p").Source)
	}
}
