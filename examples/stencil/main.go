// Stencil spreads heat over a plate, loading tiles at shifted offsets.
package main

import (
	"embed"
	"fmt"
	"log"

	"github.com/gotile/gotile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func main() {
	const side = 5
	dev := must(gotile.Default())
	heat := make([]float32, side*side)
	heat[len(heat)/2] = 64
	in, out := must(gotile.FromSlice(dev, heat, side, side)), must(gotile.New[float32](dev, side, side))
	for range 2 {
		if err := dev.Run(Diffuse{In: in, Out: out, Rate: 0.125}); err != nil {
			log.Fatal(err)
		}
		in, out = out, in
	}
	fmt.Println(in)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
