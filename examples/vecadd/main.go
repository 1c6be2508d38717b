// Vecadd adds two vectors: the smallest whole program.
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
	dev := must(gotile.Default())
	x := must(gotile.FromSlice(dev, []float32{1, 2, 3}))
	y := must(gotile.FromSlice(dev, []float32{10, 20, 30}))
	out := must(gotile.New[float32](dev, 3))
	if err := dev.Run(Add{X: x, Y: y, Out: out}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(gotile.ToSlice(out)))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
