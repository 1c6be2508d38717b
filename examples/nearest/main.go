// Nearest finds the exact nearest neighbours of some queries among a million vectors, with a product that is fused with top-k.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/arrays"
	"github.com/gotile/gotile/examples/nearest/search"
	"github.com/gotile/gotile/tile"
)

func main() {
	n, d := flag.Int("n", 1_000_000, "the number of vectors"), flag.Int("d", 128, "the coordinates of each")
	batch, k := flag.Int("queries", 64, "the queries of a batch"), flag.Int("k", 5, "the neighbours to find for each")
	flag.Parse()
	if *batch < 1 || *batch > *n {
		log.Fatal("-queries must be from 1 to -n")
	}

	dev := must(gotile.Default())
	vectors := must(gotile.Empty[tile.BF16](dev, *n, *d))
	check(arrays.Normal(dev, vectors, 1))
	queries := vectors.Slice(0, *n-*batch, *n) // each should find itself first

	s := must(search.New(dev, vectors, *batch, *k))
	graph := must(dev.Capture(func(q gotile.Queue) error { return s.Run(q, queries) }))
	run := func() time.Duration {
		start := time.Now()
		check(cmp.Or(graph.Launch(dev), dev.Sync()))
		return time.Since(start)
	}
	run() // which also waits for the vectors
	fmt.Printf("%d queries among %d vectors of %d took %v on %s\n", *batch, *n, *d, run().Round(time.Microsecond), dev.Info().Name)
	for i := range min(*batch, 3) {
		fmt.Printf("vector %d: neighbours %v, scores %.1f\n", *n-*batch+i, must(gotile.ToSlice(s.IDs.Index(0, i))), must(gotile.ToSlice(s.Scores.Index(0, i))))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
