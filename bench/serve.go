package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"

	"github.com/gotile/gotile"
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
	s := server{shrink: sizer(shrink)}
	for r := (*request)(nil); out.Encode(s.answer(r)) == nil; {
		if r = new(request); in.Decode(r) != nil {
			break
		}
	}
	os.Exit(0)
}

// server is gotile's worker.
type server struct {
	shrink sizer
	dev    *gotile.Device
	sets   []*setup // of the row that was set up last; the first is checked, and has the timers
}

// answer replies to r, or says hello. The rows' code leaves its errors to it, by must.
func (s *server) answer(r *request) (answer reply) {
	err := try(func() {
		switch {
		case r == nil:
			s.dev = must(gotile.Default())
			answer = reply{Card: s.dev.Info().Name, Software: runtime.Version()}
		case r.Time != "":
			answer.Seconds = s.sets[0].timers[r.Time]().Seconds()
		case r.Compile != nil:
			answer.Problems = s.compile(r.Compile)
		default:
			first := s.setUp(must(findRow(s.shrink, r.Row)))
			answer = reply{Problems: []problem{first.problem}, Sides: first.sides}
		}
	})
	if err != nil {
		return reply{Failure: err.Error()}
	}
	return answer
}

// compile leaves the rows' kernels in the caches on disk, using every core, and returns the rows' problems.
func (s *server) compile(names []string) []problem {
	problems, cores := make([]problem, len(names)), make(chan struct{}, runtime.GOMAXPROCS(0))
	var all sync.WaitGroup
	for i, name := range names {
		cores <- struct{}{}
		all.Go(func() {
			set := newSetup(s.dev, false)
			_ = try(func() { // a row that fails will do so again, in its turn
				defer set.release()
				must(findRow(s.shrink, name)).setUp(set)
				for _, launch := range set.launches {
					check(must(set.dev.Capture(launch)).Close())
				}
			})
			problems[i] = set.problem
			<-cores
		})
	}
	all.Wait()
	return problems
}

// setUp makes as many sets of a row's operands as keep them out of L2, and returns the first.
func (s *server) setUp(r row) *setup {
	for _, set := range s.sets {
		set.release()
	}
	first := newSetup(s.dev, true)
	s.sets = []*setup{first}
	r.setUp(first)
	wanted, most := 1, mostLaunches
	if r.rotates() {
		wanted = copiesFor(first.touched)
	}
	if s.shrink > 1 || s.dev.Handle() == 0 { // a trial
		most = 2
	} else if wanted > most {
		first.sides[0].Note = "so small that operands may stay in L2"
	}
	for first.problem.Copies = min(wanted, most); len(s.sets) < first.problem.Copies; {
		s.sets = append(s.sets, newSetup(s.dev, false))
		r.setUp(s.sets[len(s.sets)-1])
	}
	for i, side := range first.sides {
		var launches []launch
		for _, set := range s.sets {
			if set.launches[i] != nil {
				launches = append(launches, set.launches[i])
			}
		}
		if first.timers[side.Name] == nil {
			first.timers[side.Name] = first.replayer(launches)
		}
	}
	return first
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

// try returns the error that f gave to check.
func try(f func()) (err error) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case failure:
			err = problem
		default:
			panic(problem)
		}
	}()
	f()
	return nil
}
