package peer

import (
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tile"
)

// A rank that stops between agreeing to a collective and its kernels must not hold the other's device.
func TestARankStopsMidway(t *testing.T) {
	t.Setenv("GOTILE_PEER_TIMEOUT", "1s")
	for _, name := range gotiletest.Devices() {
		groups, err := Local(gotiletest.Open(t, name), gotiletest.Open(t, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			go mapped{groups[1]}.reserve(1)
			g := mapped{groups[0]}
			if err := g.reserve(1); err != nil {
				t.Fatal(err)
			}
			if err := g.meet(); err == nil || !strings.Contains(err.Error(), "rank 1 did not arrive within 1s") {
				t.Errorf("got %v", err)
			}
			if err := g.device.Sync(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFreedSymmetricArraysAreForgotten(t *testing.T) {
	groups, err := Local(gotiletest.Open(t, "cpu"))
	for i := 0; i < 10 && err == nil; i++ {
		var arrays []tile.Array[int]
		if arrays, err = Symmetric[int](groups[0], 1); err == nil && i > 0 {
			err = gotile.Free(arrays[0])
		}
	}
	if err != nil {
		t.Fatal(err)
	} else if kept := len(groups[0].kept); kept != 2 {
		t.Errorf("the group keeps %d sets of arrays, want the first and the last", kept)
	}
}
