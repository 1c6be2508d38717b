package opt

import (
	"math/rand/v2"
	"testing"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/ir/irtest"
)

func TestPassesInAnyOrderKeepMeaning(t *testing.T) {
	passes := []struct {
		name string
		run  func(*ir.Func) bool
	}{
		{"simplify", Simplify}, {"dce", DCE}, {"cse", CSE}, {"hoist", Hoist}, {"selects", Selects}, {"prove", Prove},
		{"narrow", Narrow}, {"divide", Divide}, {"addresses", Addresses}, {"distances", Distances}, {"masks", Masks}, {"fuse", Fuse},
	}
	applied := map[string]bool{}
	for seed := range irtest.Seeds(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		f := irtest.Random(r, "")
		var inputs, want [4]irtest.Memory
		for i := range inputs {
			inputs[i] = irtest.Input(r)
			want[i] = inputs[i]
			irtest.Run(f, &want[i], nil)
		}
		for range 14 {
			pass := passes[r.IntN(len(passes))]
			changed := pass.run(f)
			applied[pass.name] = applied[pass.name] || changed
			if err := ir.Verify(f); err != nil {
				t.Fatalf("seed %d: after %s: %v\n%v", seed, pass.name, err, f)
			}
			for i, got := range inputs {
				if irtest.Run(f, &got, nil); got != want[i] {
					t.Fatalf("seed %d: %s changed the result to\n%x, from\n%x\n%v", seed, pass.name, got, want[i], f)
				}
			}
		}
	}
	for name, ok := range applied {
		if ok == (name == "fuse") { // every product is rounded
			t.Errorf("%s applied: %v", name, ok)
		}
	}
}
