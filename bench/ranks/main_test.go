package main

import (
	"strings"
	"testing"

	"github.com/gotile/gotile/peer"
)

func TestEveryRowIsRight(t *testing.T) {
	o := options{seed: 1, rounds: 1, calls: 2, shrink: 128}
	var printed strings.Builder
	if err := peer.Run(func(g *peer.Group) error { return o.run(g, &printed) }, "cpu", "cpu", "cpu"); err != nil {
		t.Fatal(err)
	} else if rows := strings.Count(printed.String(), " | 1 | "); rows < len(o.draw()) {
		t.Errorf("got %d of %d rows with one launch:\n%s", rows, len(o.draw()), &printed)
	}
}
