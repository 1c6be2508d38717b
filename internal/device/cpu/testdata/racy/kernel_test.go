package racy

import (
	"testing"

	"github.com/gotile/gotile/gotiletest"
)

func count(t *testing.T, atomic bool) {
	dev := gotiletest.Open(t, "cpu")
	if err := dev.Run(Count{gotiletest.New[int](t, dev), atomic}); err != nil {
		t.Fatal(err)
	}
}

func TestAtomic(t *testing.T) { count(t, true) }
func TestPlain(t *testing.T)  { count(t, false) }

func TestTiles(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	if err := dev.Run(Square{gotiletest.New[float32](t, dev, 16, 16), gotiletest.New[float32](t, dev, 16, 16)}); err != nil {
		t.Fatal(err)
	}
}
