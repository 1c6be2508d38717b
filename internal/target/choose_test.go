package target

import (
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/ir"
)

func TestTargetsOfACard(t *testing.T) {
	const portable = "sm_89 sm_86 sm_80"
	for capability, want := range map[int]string{
		75: "", 80: "sm_80", 86: "sm_86 sm_80", 87: "sm_86 sm_80", 89: portable,
		90: "sm_90a " + portable, 100: "sm_100a " + portable, 103: "sm_103a " + portable,
		110: portable, 120: "sm_120a " + portable, 121: "sm_121a " + portable, 130: portable,
	} {
		var names []string
		for _, target := range For(capability) {
			names = append(names, target.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("capability %d: got %q, want %q", capability, got, want)
		}
	}
}

func TestEachTargetHasADriver(t *testing.T) {
	for _, target := range all {
		if target.Driver() == 0 {
			t.Errorf("no driver is known for the PTX %s of %s", target.PTX, target.Name)
		}
	}
}

func TestStandIns(t *testing.T) {
	if got := Named(blackwellRTX.StandIn(&hopper)); got == nil || got.Name != "sm_90a" || got.PTX != blackwellRTX.PTX || got.Limits != blackwellRTX.Limits ||
		got.ScaledProduct(ir.E4M3, ir.E4M3, ir.E8M0) != nil {
		t.Errorf("got %+v", got)
	}
	if name := hopper.StandIn(Named("sm_100a")) + blackwellRTX.StandIn(&ada); name != "" {
		t.Errorf("%s cannot run", name)
	}
}
