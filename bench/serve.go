package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/engine"
)

const workerVariable = "GOTILE_BENCH_WORKER"

// self returns a command that runs this program as gotile's worker. shrink is the flag.
func self(shrink string) *exec.Cmd {
	path, _ := os.Executable() // starting "" fails clearly enough
	cmd := exec.Command(path)
	cmd.Env = append(os.Environ(), workerVariable+"="+shrink)
	return cmd
}

// serveIfAsked does not return in a process that self started.
func serveIfAsked() {
	shrink, err := strconv.Atoi(os.Getenv(workerVariable))
	if err != nil {
		return
	}
	if os.Getenv(coldVariable) != "" {
		fmt.Println(firstLaunch(sizer(shrink)))
		os.Exit(0)
	}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr
	s := server{rows: table(sizer(shrink))}
	for r := (*request)(nil); out.Encode(s.answer(r)) == nil; {
		if r = new(request); in.Decode(r) != nil {
			break
		}
	}
	os.Exit(0)
}

// server is gotile's worker.
type server struct {
	rows []row
	dev  *gotile.Device
	row  *setup
}

// answer replies to r, or says hello. The rows' code leaves its errors to it, by must.
func (s *server) answer(r *request) (answer reply) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case failure:
			answer = reply{Failure: problem.Error()}
		default:
			panic(problem)
		}
	}()
	switch {
	case r == nil:
		s.dev = must(gotile.Default())
		return reply{Card: s.dev.Info().Name, Software: runtime.Version()}
	case r.Time != "":
		return reply{Seconds: s.row.timers[r.Time]().Seconds()}
	}
	if s.row != nil {
		for _, release := range slices.Backward(s.row.releases) {
			check(release())
		}
	}
	i := slices.IndexFunc(s.rows, func(row row) bool { return row.name == r.Row })
	if i < 0 {
		return reply{Failure: fmt.Sprintf("there is no row %q", r.Row)}
	}
	s.row = &setup{dev: s.dev, timers: map[string]func() time.Duration{}}
	s.rows[i].setUp(s.row)
	return reply{Problem: &s.row.problem, Sides: s.row.sides}
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// replayer returns a timer of one launch. It matches the function of that name in peer/timing.py.
func (s *setup) replayer(launch func(gotile.Queue) error) func() time.Duration {
	for count := 1; ; {
		graph := must(s.dev.Capture(func(q gotile.Queue) error {
			for range count {
				if err := launch(q); err != nil {
					return err
				}
			}
			return nil
		}))
		s.releases = append(s.releases, graph.Close)
		replay := func() time.Duration {
			check(graph.Launch(s.dev)) // the card is then busy while the host queues the rest
			elapsed := must((*engine.Graph)(graph).Time())
			check(s.dev.Sync())
			return elapsed
		}
		elapsed := replay()
		if elapsed >= time.Millisecond || count >= 1000 {
			return func() time.Duration { return replay() / time.Duration(count) }
		}
		count = int(min(math.Ceil(float64(count)*1.5e-3/max(elapsed.Seconds(), 1e-6)), 1000))
	}
}
