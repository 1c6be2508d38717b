// Experts is a mixture of experts with one on each rank. Tokens go to their experts and come back through
// lists of the other ranks' arrays, and signals tell when, so that the whole layer is one graph. The ranks are goroutines:
//
//	go run ./examples/experts -devices sim,sim,sim
//
// or processes, one for each GPU:
//
//	torchrun --no-python --nproc-per-node 4 ./experts
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func init() { gotile.Register(source) }

var devices = flag.String("devices", "cpu,cpu,cpu", "a device for each goroutine, if RANK is not set")

func main() {
	flag.Parse()
	if err := peer.Run(run, strings.Split(*devices, ",")...); err != nil {
		log.Fatal(err)
	}
}

// queue needs no barrier, even between steps: a rank dispatches again only after every expert has returned its tokens.
func (l Layer) queue(q gotile.Queue) error {
	return errors.Join(
		q.Launch(Dispatch{l}), q.Launch(Await{l, dispatched}),
		q.Launch(Expert{l}), q.Launch(Await{l, returned}),
		q.Launch(Combine{l}))
}

// Each rank has t tokens of width d.
const t, d = 70, 136

// run is one rank.
func run(g *peer.Group) error {
	dev, experts := g.Device(), g.Size()
	l := Layer{
		X: must(gotile.New[tile.BF16](dev, t, d)), Out: must(gotile.New[tile.BF16](dev, t, d)),
		Gates: must(gotile.New[float32](dev, experts, t)), Places: must(gotile.New[int](dev, experts, t)),
		W:       must(gotile.FromSlice(dev, draw(g.Rank(), d*d), d, d)),
		Counts:  must(peer.Symmetric[int](g, experts)),
		Inboxes: must(peer.Symmetric[tile.BF16](g, experts, t, d)),
		Returns: must(peer.Symmetric[tile.BF16](g, experts, t, d)),
		Signals: must(peer.NewSignals(g, 2)), Rank: g.Rank(),
	}
	layer := must(dev.Capture(l.queue))
	defer layer.Close()
	for step := range 3 {
		seed := (step+1)*experts + g.Rank()
		x, gates := draw(seed, t*d), route(seed, experts, max(experts-step, 1)) // later steps leave experts idle
		if err := errors.Join(gotile.Write(l.X, x), gotile.Write(l.Gates, gates), layer.Launch(dev), dev.Sync()); err != nil {
			return err
		}
		got := must(gotile.ToSlice(l.Out))
		for i, want := range mix(x, gates, experts) {
			if got[i] != tile.Convert[tile.BF16](want) {
				return fmt.Errorf("element %d of step %d is %v, not %v", i, step, got[i], want)
			}
		}
	}
	fmt.Printf("rank %d has its %d tokens back\n", g.Rank(), t)
	return g.Barrier()
}

// draw returns numbers from -1 to 1, whose products are exact.
func draw(seed, n int) []tile.BF16 {
	random, data := rand.New(rand.NewPCG(uint64(seed), 0)), make([]tile.BF16, n)
	for i := range data {
		data[i] = tile.Convert[tile.BF16](random.IntN(3) - 1)
	}
	return data
}

// route sends each token to one or two of the first few experts.
func route(seed, experts, few int) []float32 {
	random, gates := rand.New(rand.NewPCG(uint64(seed), 1)), make([]float32, experts*t)
	for token := range t {
		gates[random.IntN(few)*t+token] += 0.75
		gates[random.IntN(few)*t+token] += 0.25
	}
	return gates
}

// mix is the layer in plain Go.
func mix(x []tile.BF16, gates []float32, experts int) []float32 {
	out := make([]float32, t*d)
	for expert := range experts {
		w := draw(expert, d*d)
		for i := range out {
			for column := range d {
				out[i] += gates[expert*t+i/d] * x[i/d*d+column].Float32() * w[i%d*d+column].Float32()
			}
		}
	}
	return out
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
