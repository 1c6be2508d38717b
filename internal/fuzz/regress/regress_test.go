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
	var devices []*gotile.Device
	for _, name := range gotiletest.Devices() {
		if name != "cpu" {
			devices = append(devices, gotiletest.Open(t, name))
		}
	}
	if len(devices) == 0 {
		t.Skip("cpu is the only device")
	}
	for _, c := range Cases {
		t.Run(trial.Name(c), func(t *testing.T) {
			for _, dev := range devices {
				try := func(o compiler.Options) (changedBy []string) {
					v := trial.Try(c, oracle, []trial.Variant{{Device: dev, Options: o}})
					if v.Problem != "" {
						t.Error(v)
					}
					return v.Passes
				}
				passes := try(compiler.Options{})
				try(compiler.Options{AssertFacts: true})
				if dev.Info().Target != "sm_90a" {
					continue
				}
				for _, pass := range passes {
					try(compiler.Options{Disable: []string{pass}, Verify: true})
				}
			}
		})
	}
}
