// Mandelbrot draws the Mandelbrot set to a PNG, with a loop of its own for each element of a tile.
package main

import (
	"bytes"
	"embed"
	"flag"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func main() {
	path := flag.String("o", "mandelbrot.png", "the file to write")
	width := flag.Int("width", 1200, "in pixels")
	flag.Parse()
	if err := draw(must(gotile.Default()), *path, *width, *width*3/4); err != nil {
		log.Fatal(err)
	}
	fmt.Println("wrote", *path)
}

func draw(dev *gotile.Device, path string, width, height int) error {
	pixels := must(gotile.New[uint8](dev, height, width))
	if err := dev.Run(Mandelbrot{pixels}); err != nil {
		return err
	}
	picture := &image.Gray{Pix: must(gotile.ToSlice(pixels)), Stride: width, Rect: image.Rect(0, 0, width, height)}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o666)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
