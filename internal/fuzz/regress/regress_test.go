package regress

import (
	"embed"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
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
			variants := trial.Variants(trial.Name(c), [2]*gotile.Device{devices[0], devices[len(devices)-1]})
			for _, dev := range devices[1:] {
				variants = append(variants, trial.Variant{Device: dev})
			}
			if v := trial.Try(c, oracle, variants); v.Problem != "" {
				t.Error(v)
			}
		})
	}
}
