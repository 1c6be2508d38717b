// Attention is flash attention in its plainest form. ops.Attention is the tuned one.
package main

import (
	"embed"
	"fmt"
	"log"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

// With equal scores, each row of the result is the mean of the values so far.
func main() {
	const seq, d = 4, 64
	dev := must(gotile.Default())
	values := make([]tile.BF16, seq*d)
	for i := range values {
		values[i] = tile.Convert[tile.BF16](i / d * 2)
	}
	v := must(gotile.FromSlice(dev, values, 1, seq, d))
	zeros, out := must(gotile.New[tile.BF16](dev, 1, seq, d)), must(gotile.New[tile.BF16](dev, 1, seq, d))
	if err := dev.Run(Attention{Q: zeros, K: zeros, V: v, Out: out, D: d}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Index(2, 0))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
