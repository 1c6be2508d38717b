// Alltoall exchanges values among ranks through a list of arrays, indexed by thread.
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

func main() {
	const ranks = 4
	dev := must(gotile.Default())
	peers := make([]tile.Array[float32], ranks)
	for i := range peers {
		peers[i] = must(gotile.New[float32](dev, ranks))
	}
	for rank := range ranks {
		r := float32(10 * rank)
		src := must(gotile.FromSlice(dev, []float32{r, r + 1, r + 2, r + 3}))
		if err := dev.Run(AllToAll{Src: src, Peers: peers, Rank: rank}); err != nil {
			log.Fatal(err)
		}
	}
	for rank, received := range peers {
		fmt.Println("rank", rank, "received", must(gotile.ToSlice(received)))
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
