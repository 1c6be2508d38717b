// Transpose turns a matrix round with a generic kernel.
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
	x := must(gotile.FromSlice(dev, []int32{1, 2, 3, 4, 5, 6}, 2, 3))
	out := must(gotile.New[int32](dev, 3, 2))
	if err := dev.Run(Transpose[int32]{X: x, Out: out}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
