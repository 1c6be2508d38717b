package main

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
)

func TestPictureIsTheHosts(t *testing.T) {
	gotiletest.Run(t, func(t *testing.T, dev *gotile.Device) {
		const width, height = 44, 33
		path := filepath.Join(t.TempDir(), "set.png")
		if err := draw(dev, path, width, height); err != nil {
			t.Fatal(err)
		}
		got := must(png.Decode(bytes.NewReader(must(os.ReadFile(path))))).(*image.Gray).Pix
		want := make([]uint8, width*height)
		for i := range want {
			want[i] = shade(i/width, i%width, height, width)
		}
		if inside := got[height/2*width+30]; inside != 0 || got[0] == 0 || !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
