// Softmax fuses two reductions and the arithmetic between them into one kernel.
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
	x := must(gotile.FromSlice(dev, []float32{1, 2, 3, 1000, 1000, 0}, 2, 3))
	if err := dev.Run(Softmax{X: x, Out: x, Width: 4}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", x)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
