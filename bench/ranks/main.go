// Ranks times the collectives of package peer beside NCCL's.
//
//	go build ./bench/ranks && torchrun --no-python --nproc-per-node 8 ./ranks    a process for each GPU
//	go run ./bench/ranks -devices cuda,cuda                                     two streams of one GPU, with no NCCL
//
// Inputs are random bf16s, and each result is checked. docs/multi-gpu.md gives the method.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/gotile/gotile/peer"
)

type options struct {
	rows, python          string
	seed                  uint64
	rounds, calls, shrink int
}

func main() {
	var o options
	devices := flag.String("devices", "cuda,cuda", "a device for each goroutine, if RANK is not set")
	flag.StringVar(&o.rows, "rows", "", "run the rows whose names match this `regexp`")
	flag.StringVar(&o.python, "python", "python3", "a Python `command` with PyTorch, for ranks that are processes; with \"\" there is no NCCL")
	flag.Uint64Var(&o.seed, "seed", 1, "draws the sizes")
	flag.IntVar(&o.rounds, "rounds", 7, "turns for each side")
	flag.IntVar(&o.calls, "calls", 200, "the most calls in a turn")
	flag.IntVar(&o.shrink, "shrink", 1, "divide the sizes by this, to try the benchmark without a GPU")
	flag.Parse()
	if os.Getenv("RANK") == "" {
		o.python = ""
	}
	if err := peer.Run(func(g *peer.Group) error { return o.run(g, os.Stdout) }, strings.Split(*devices, ",")...); err != nil {
		log.Fatal(err)
	}
}

// A row is a collective on activations of [tokens, width]: the larger of its arrays, on each rank.
type row struct {
	collective
	tokens, width int
}

func (r row) String() string { return fmt.Sprintf("%s/%dx%d", r.name, r.tokens, r.width) }

// draw gives each collective a step of decoding, a batch of those, a short prompt and a step of training.
func (o options) draw() (rows []row) {
	random := rand.New(rand.NewPCG(o.seed, 0))
	for _, least := range []int{1, 16, 256, 4096} {
		tokens, width := least+random.IntN(least), []int{4096, 5120, 7168, 8192}[random.IntN(4)]
		for _, c := range collectives {
			rows = append(rows, row{c, max(tokens/o.shrink, 1), max(width/o.shrink, 1)})
		}
	}
	return rows
}

// run is one rank. Rank 0 prints.
func (o options) run(g *peer.Group, out io.Writer) error {
	pattern, err := regexp.Compile(o.rows)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	} else if min(o.rounds, o.calls, o.shrink) < 1 {
		return fmt.Errorf("-rounds, -calls and -shrink must be at least 1")
	} else if g.Rank() != 0 {
		out = io.Discard
	}
	b := &bench{options: o, Group: g}
	if o.python != "" {
		if b.nccl, err = startNCCL(o.python); err != nil {
			return err
		}
		defer b.nccl.stop()
	}
	bandwidth, err := b.copyRate()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d ranks on %s, seed %d. A copy reads and writes %.0f GB/s. Times are in µs.\n\n", g.Size(), g.Device().Info().Name, o.seed, bandwidth/1e9)
	fmt.Fprintln(out, "| Row | KiB | Launches | Host | Blocking | Queued | Replayed | Of a copy | NCCL | Ratio |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range o.draw() {
		if !pattern.MatchString(r.String()) {
			continue
		}
		m, err := b.measure(r)
		if err != nil {
			return fmt.Errorf("%v: %w", r, err)
		}
		beside := "| | |"
		if b.nccl != nil {
			beside = fmt.Sprintf("| %.1f | %.2f |", micro(m.nccl), m.nccl.Seconds()/m.replayed.Seconds())
		}
		fmt.Fprintf(out, "| %v | %d | %d | %.1f | %.1f | %.1f | %.1f | %.2f %s\n", r, r.tokens*r.width*2>>10, m.launches,
			micro(m.host), micro(m.blocking), micro(m.queued), micro(m.replayed), float64(m.bytes)/m.replayed.Seconds()/bandwidth, beside)
	}
	return g.Barrier()
}

func micro(d time.Duration) float64 { return d.Seconds() * 1e6 }
