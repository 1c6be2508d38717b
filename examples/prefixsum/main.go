// Prefixsum scans a vector with blocks that wait for each other.
package main

import (
	"embed"
	"fmt"
	"log"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

func main() {
	dev := must(gotile.Default())
	x := must(gotile.FromSlice(dev, slices.Repeat([]int{1, 2}, 5000)))
	if err := dev.Run(newPrefixSum(dev, x)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x)
}

func newPrefixSum(dev *gotile.Device, x tile.Array[int]) PrefixSum {
	return PrefixSum{X: x, Tickets: must(gotile.New[int](dev)), Links: must(gotile.New[Link](dev, x.Tiled(tileSize).Count(0)))}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
