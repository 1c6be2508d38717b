// Histogram counts bytes, with thread code and tile code meeting in a Shared array.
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
	data := must(gotile.FromSlice(dev, []byte("mississippi")))
	bins := must(gotile.New[int32](dev, 256))
	if err := dev.Run(Histogram{Data: data, Bins: bins}); err != nil {
		log.Fatal(err)
	}
	for letter, count := range must(gotile.ToSlice(bins)) {
		if count > 0 {
			fmt.Printf("%c %d\n", letter, count)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
