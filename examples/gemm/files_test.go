package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/tensorfile"
)

func TestFiles(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		dir := t.TempDir()
		x, y, out := filepath.Join(dir, "x.npy"), filepath.Join(dir, "y.npy"), filepath.Join(dir, "out.npy")
		if err := errors.Join(
			tensorfile.SaveNPY(x, gotiletest.FromSlice(t, dev, []float64{1, 2, 3, 4, 5, 6, 0, 1e-30, 0}, 3, 3)),
			tensorfile.SaveNPY(y, gotiletest.FromSlice(t, dev, []float32{1, 1e-30, 10}, 1, 3)),
		); err != nil {
			t.Fatal(err)
		}
		g := must(loadGemm(dev, x, y))
		if err := errors.Join(dev.Run(g), check(g, 3), save(dev, out, g.Out)); err != nil {
			t.Fatal(err)
		}
		gotiletest.Equal(t, must(tensorfile.LoadNPY[float32](dev, out)), []float32{31, 64, 0})
		if _, err := loadGemm(dev, x, out); err == nil || !strings.Contains(err.Error(), "rows of one length") {
			t.Errorf("unlike rows give %v", err)
		}
	})
}
