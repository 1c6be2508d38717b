// Allgather-gemm is a tensor-parallel layer: each rank has some rows of X and its
// own W, and needs X·Wᵀ for all rows. One kernel gathers and multiplies. The ranks are goroutines:
//
//	go run ./examples/allgather-gemm -devices sim,sim,sim,sim
//
// or processes, one for each GPU:
//
//	torchrun --no-python --nproc-per-node 4 ./allgather-gemm
package main

import (
	"cmp"
	"embed"
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

var devices = flag.String("devices", "cpu,cpu", "a device for each goroutine, if RANK is not set")

// Each rank has m rows of X and n of W.
const m, n, k = 150, 72, 136

func main() {
	flag.Parse()
	if err := peer.Run(run, strings.Split(*devices, ",")...); err != nil {
		log.Fatal(err)
	}
}

// run is one rank.
func run(g *peer.Group) error {
	dev, rank := g.Device(), g.Rank()
	shards := must(peer.Symmetric[tile.BF16](g, m, k))
	w := must(gotile.FromSlice(dev, rows(rank*n, n), n, k))
	out := must(gotile.New[float32](dev, g.Size(), m, n))
	if err := cmp.Or(
		gotile.Write(shards[rank], rows(rank*m, m)),
		g.Barrier(), // every shard is filled
		dev.Launch(GatherGemm{Shards: shards, W: w, Out: out, Rank: rank, TM: 128, TN: 128, TK: 64}),
		g.Barrier(), // no rank still reads this one's
	); err != nil {
		return err
	}
	for i, got := range must(gotile.ToSlice(out)) {
		want := 0
		for column := range k {
			want += entry(i/n, column) * entry(rank*n+i%n, column)
		}
		if got != float32(want) {
			return fmt.Errorf("element %d is %v, not %d", i, got, want)
		}
	}
	fmt.Printf("rank %d has all %d×%d products\n", rank, g.Size()*m, n)
	return nil
}

// entry is small, so that products are exact.
func entry(row, column int) int { return (row*row+3*column+row*column)%13 - 6 }

func rows(first, count int) []tile.BF16 {
	data := make([]tile.BF16, count*k)
	for i := range data {
		data[i] = tile.Convert[tile.BF16](entry(first+i/k, i%k))
	}
	return data
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
