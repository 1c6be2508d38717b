// Cpu times the cpu device beside OpenBLAS, gonum and plain Go loops, on the same cores in one run.
//
//	go run ./bench/cpu                            every row of the table
//	go run ./bench/cpu -rows 'saxpy|blur'         some rows
//	go run ./bench/cpu -python venv/bin/python    where NumPy is
//
// Inputs are random, and each result is checked. docs/cpu.md gives the method.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/gotile/gotile"
)

// A bench is one run of the table.
type bench struct {
	dev            *gotile.Device
	random         *rand.Rand
	python         string
	rounds, shrink int
}

// A row is one job. Its first side is gotile's, and check judges what that has left.
type row struct {
	work  float64 // in units
	unit  string  // of work for each second
	sides []side
	check func() error
}

// A side does the job once, and returns how long that took.
type side struct {
	name string
	run  func() time.Duration
}

func main() {
	log.SetFlags(0)
	b := bench{dev: must(gotile.Open("cpu"))}
	rows := flag.String("rows", "", "run the rows whose names match this `regexp`")
	seed := flag.Uint64("seed", 1, "the seed of the inputs")
	flag.StringVar(&b.python, "python", "python3", "a Python `command` with NumPy; with \"\" there is no such peer")
	flag.IntVar(&b.rounds, "rounds", 5, "turns for each side")
	flag.IntVar(&b.shrink, "shrink", 1, "divide the extents by this, from 1 to 32")
	flag.Parse()
	if b.rounds < 1 || b.shrink < 1 || b.shrink > 32 {
		log.Fatal("-rounds must be at least 1, and -shrink from 1 to 32")
	}
	b.random = rand.New(rand.NewPCG(*seed, 0))
	check(b.print(os.Stdout, must(regexp.Compile(*rows))))
}

func (b bench) print(w io.Writer, chosen *regexp.Regexp) error {
	fmt.Fprintf(w, "%s, %d cores, %s\n\n", processor(), runtime.GOMAXPROCS(0), runtime.Version())
	fmt.Fprint(w, "| Row | Time | Rate | Speed, where the peer's is 1 |\n|---|---|---|---|\n")
	for _, entry := range table {
		if !chosen.MatchString(entry.name) {
			continue
		}
		r := entry.row(b)
		times := b.medians(r.sides)
		if err := r.check(); err != nil {
			return fmt.Errorf("%s: %w", entry.name, err)
		}
		fmt.Fprintf(w, "| %s | %.3g ms | %.3g %s |", entry.name, times[0]*1e3, r.work/times[0], r.unit)
		for i, peer := range r.sides[1:] {
			fmt.Fprintf(w, " %.2g × %s (%.3g)", times[i+1]/times[0], peer.name, r.work/times[i+1])
		}
		fmt.Fprintln(w, " |")
	}
	return nil
}

// medians lets the sides take turns, and returns the seconds of each.
func (b bench) medians(sides []side) (seconds []float64) {
	samples := make([][]time.Duration, len(sides))
	for range b.rounds {
		for i, s := range sides {
			samples[i] = append(samples[i], s.run())
		}
	}
	for _, times := range samples {
		slices.Sort(times)
		seconds = append(seconds, times[len(times)/2].Seconds())
	}
	return seconds
}

// timed is a side that runs f once to warm up, and then takes the mean over a tenth of a second.
func (b bench) timed(name string, f func()) side {
	return side{name, func() time.Duration {
		f()
		start := time.Now()
		for n := time.Duration(1); ; n++ {
			if f(); time.Since(start) > 100*time.Millisecond/time.Duration(b.shrink) {
				return time.Since(start) / n
			}
		}
	}}
}

// launched is gotile's side, from the call that queues the work to the end of Sync.
func (b bench) launched(launch func() error) side {
	return b.timed("gotile", func() {
		check(launch())
		check(b.dev.Sync())
	})
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if name := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); name != nil {
		return string(name[1])
	}
	return runtime.GOARCH
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
