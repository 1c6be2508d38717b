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
	step := Diffuse{In: must(gotile.FromSlice(dev, heat, side, side)), Out: must(gotile.New[float32](dev, side, side)), Rate: 0.125}
	for range 2 {
		if err := dev.Run(step); err != nil {
			log.Fatal(err)
		}
		step.In, step.Out = step.Out, step.In
	}
	for row := range side {
		fmt.Printf("%2.0f\n", must(gotile.ToSlice(step.In.Index(0, row))))
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
