package regress

import (
	"embed"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/compiler"
	"github.com/gotile/gotile/internal/fuzz/kit"
	"github.com/gotile/gotile/internal/fuzz/trial"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// Cases is filled by the other files.
var Cases []kit.Case

func TestRegressions(t *testing.T) {
	oracle := gotiletest.Open(t, "cpu")
	var variants []trial.Variant
	for _, name := range gotiletest.Devices() {
		if name == "cpu" {
			continue
		}
		dev := gotiletest.Open(t, name)
		variants = append(variants, trial.Variant{Device: dev}, trial.Variant{Device: dev, Options: compiler.Options{AssertFacts: true}})
		if dev.Info().Target != "sm_90a" {
			continue
		}
		for _, pass := range compiler.OptionalPasses() {
			variants = append(variants, trial.Variant{Device: dev, Options: compiler.Options{Disable: []string{pass}, Verify: true}})
		}
	}
	if len(variants) == 0 {
		t.Skip("cpu is the only device")
	}
	for _, c := range Cases {
		t.Run(trial.Name(c), func(t *testing.T) {
			if v := trial.Try(c, oracle, variants); v.Problem != "" {
				t.Error(v)
			}
		})
	}
}
