// Alltoall has each rank write straight into the memory of all others, through
// a list of arrays that is indexed by thread. The ranks are goroutines:
//
//	go run ./examples/alltoall -ranks 8
//
// or processes, one for each GPU:
//
//	torchrun --no-python --nproc-per-node 4 ./alltoall
package main

import (
	"cmp"
	"embed"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

var ranks = flag.Int("ranks", 4, "the number of goroutines, if RANK is not set")

func main() {
	flag.Parse()
	report := func(g *peer.Group) error {
		_, err := fmt.Println(run(g))
		return err
	}
	if err := peer.Run(report, slices.Repeat([]string{defaultDevice()}, max(*ranks, 0))...); err != nil {
		log.Fatal(err)
	}
}

// defaultDevice names the device that gotile.Default opens. Each rank opens it for itself.
func defaultDevice() string {
	if must(gotile.Default()).Info().Target == "" {
		return "cpu"
	}
	return cmp.Or(os.Getenv("GOTILE_DEVICE"), "cuda")
}

// run is one rank.
func run(g *peer.Group) string {
	values := make([]float32, g.Size())
	for to := range values {
		values[to] = float32(10*g.Rank() + to)
	}
	src, peers := must(gotile.FromSlice(g.Device(), values)), must(peer.Symmetric[float32](g, g.Size()))
	if err := cmp.Or(g.Device().Launch(AllToAll{Src: src, Peers: peers, Rank: g.Rank()}), g.Barrier()); err != nil {
		log.Fatal(err)
	}
	return fmt.Sprint("rank ", g.Rank(), " received ", must(gotile.ToSlice(peers[g.Rank()])))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
