// Gemm-reducescatter is the second half of a tensor-parallel layer: each rank has some columns
// of X and of W, and needs some rows of X·Wᵀ. One kernel multiplies, scatters and sums. The ranks are goroutines:
//
//	go run ./examples/gemm-reducescatter -devices sim,sim,sim
//
// or processes, one for each GPU:
//
//	torchrun --no-python --nproc-per-node 4 ./gemm-reducescatter
package main

import (
	"embed"
	"errors"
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

func main() {
	flag.Parse()
	if err := peer.Run(run, strings.Split(*devices, ",")...); err != nil {
		log.Fatal(err)
	}
}

// newLayer returns the kernel for x [ranks, m, k] and w [n, k].
func newLayer(g *peer.Group, x, w tile.Array[tile.BF16]) GemmScatter {
	const tm, tn = 128, 256
	m, n := x.Dim(1), w.Dim(0)
	return GemmScatter{
		X: x, W: w, Rank: g.Rank(), TM: tm, TN: tn, TK: 64,
		Parts:   must(peer.Symmetric[tile.BF16](g, g.Size(), m, n)),
		Arrived: must(peer.Symmetric[int](g, tile.CeilDiv(m, tm), tile.CeilDiv(n, tn))),
		Outs:    must(peer.Symmetric[tile.BF16](g, m, n)),
	}
}

// run is one rank, with m rows of the result and k columns of the factors.
func run(g *peer.Group) error {
	const m, n, k = 150, 72, 24
	dev, rank := g.Device(), g.Rank()
	layer := newLayer(g, must(gotile.New[tile.BF16](dev, g.Size(), m, k)), must(gotile.FromSlice(dev, columns(0, n, rank*k, k), n, k)))
	step := must(dev.Capture(func(q gotile.Queue) error {
		return errors.Join(q.Launch(layer), peer.BarrierAsync(q, g)) // every part has come, and been added
	}))
	defer step.Close()
	for first := range 3 { // the row at which this step's X starts
		if err := errors.Join(gotile.Write(layer.X, columns(first, g.Size()*m, rank*k, k)), step.Launch(dev), g.Barrier()); err != nil {
			return err
		}
		out := must(gotile.ToSlice(layer.Outs[rank]))
		if err := g.Barrier(); err != nil { // a read would wait for the next step of a rank in this process
			return err
		}
		for i, got := range out {
			want := 0
			for column := range g.Size() * k {
				want += entry(first+rank*m+i/n, column) * entry(i%n, column)
			}
			if got != tile.Convert[tile.BF16](want) {
				return fmt.Errorf("element %d of step %d is %v, not %d", i, first, got, want)
			}
		}
	}
	fmt.Printf("rank %d has its %d×%d sums\n", rank, m, n)
	return nil
}

// entry is small, so that the parts are exact.
func entry(row, column int) int { return (row*row+3*column+row*column)%7 - 3 }

// columns returns a window of the matrix of entries.
func columns(top, height, left, width int) []tile.BF16 {
	data := make([]tile.BF16, height*width)
	for i := range data {
		data[i] = tile.Convert[tile.BF16](entry(top+i/width, left+i%width))
	}
	return data
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
