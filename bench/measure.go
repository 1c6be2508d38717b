package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Rounding to bf16 costs about 0.002, and one wrong tile in a row far more than this.
const tolerance = 0.01

// restAfter keeps the card idle most of the time, since its clock drifts under sustained load.
func restAfter(turn time.Duration) time.Duration { return min(3*turn, 20*time.Millisecond) }

// A driver has its workers take turns on the card. python may be nil.
type driver struct {
	options
	gotile, python *worker
}

// measureAll calls done with each row's result, and the time that the row took.
func measureAll(o options, rows []row, results *report, done func(result, time.Duration)) error {
	d := driver{options: o}
	d.gotile = &worker{name: "gotile", timeout: o.timeout, command: func() *exec.Cmd {
		cmd := self(strconv.Itoa(o.shrink))
		if o.serial {
			cmd.Env = append(cmd.Env, "GOTILE_DISABLE=early,"+os.Getenv("GOTILE_DISABLE"))
		}
		return cmd
	}}
	defer d.gotile.stop(time.Second)
	if o.python != "" {
		dir, err := os.MkdirTemp("", "gotile-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.CopyFS(dir, pythonFiles); err != nil { // Triton reads its kernels from files
			return err
		}
		d.python = &worker{name: "python", timeout: o.timeout, command: func() *exec.Cmd {
			return exec.Command(o.python, filepath.Join(dir, "peer", "main.py"), o.skip, strconv.FormatBool(o.serial))
		}}
		defer d.python.stop(time.Second)
	}
	if err := d.prepare(rows, results); err != nil {
		return err
	}
	for _, r := range rows {
		start, outcome := time.Now(), result{Name: r.name, Group: r.group, Origin: r.origin, Unit: r.unit}
		if err := d.measure(r, &outcome); err != nil {
			outcome.Failure = err.Error()
		}
		results.Rows = append(results.Rows, outcome)
		done(outcome, time.Since(start))
		if o.json != "" { // after each row, in case the run is cut short
			if err := results.write(o.json); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare starts the workers, and has them compile what they can before anything is timed.
// A failure in that only costs time: the row at fault will tell of it.
func (d driver) prepare(rows []row, results *report) error {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	var compiled reply
	started := make(chan error)
	go func() {
		err := d.gotile.ready()
		if err == nil {
			compiled, _ = d.gotile.ask(request{Compile: names})
			d.gotile.stop(time.Second) // it would keep the memory of all those rows
			err = d.gotile.ready()
		}
		started <- err
	}()
	var noPython error
	if d.python != nil {
		noPython = d.python.ready()
	}
	if err := <-started; err != nil {
		return err
	} else if noPython != nil {
		return fmt.Errorf("%w; name a Python with PyTorch by -python, or go without by -python=", noPython)
	}
	results.Card, results.Software = d.gotile.hello.Card, d.gotile.hello.Software
	if d.python == nil {
		return nil
	} else if theirs := d.python.hello.Card; !strings.Contains(results.Card, theirs) && !strings.HasPrefix(results.Card, "sim") {
		return fmt.Errorf("gotile runs on %s, and PyTorch on %s", results.Card, theirs)
	}
	results.Software += ", " + d.python.hello.Software
	if compiled.Problems != nil {
		_, _ = d.python.ask(request{Prepare: compiled.Problems})
	}
	return nil
}

func (d driver) measure(r row, outcome *result) error {
	ours, err := d.gotile.ask(request{Row: r.name})
	if err != nil {
		return err
	}
	sides, tolerance := ours.Sides, cmp.Or(r.tolerance, tolerance)
	var sampled []int
	var samples [][]byte
	for i := range sides {
		if sides[i].Sample != nil {
			sampled, samples, sides[i].Sample = append(sampled, i), append(samples, sides[i].Sample), nil
		}
	}
	if d.python != nil {
		theirs, err := d.python.ask(request{Problem: &ours.Problems[0], Samples: samples, Peers: r.peers(d.skip), Tolerance: tolerance})
		if err != nil {
			return err
		}
		for i := range min(len(sampled), len(theirs.Checks)) {
			sides[sampled[i]].Accuracy = &theirs.Checks[i]
		}
		sides = append(sides, theirs.Sides...)
	}
	judge(sides[:len(ours.Sides)], sides[len(ours.Sides):], tolerance)
	outcome.Sides = sides

	rest := restAfter(time.Second) // setting up is a load too
	for range min(d.rounds, r.maxRounds()) {
		for i := range sides {
			s, owner := &sides[i], d.gotile
			if i >= len(ours.Sides) {
				owner = d.python
			}
			if s.Failure != "" || s.Untimed {
				continue
			}
			time.Sleep(rest)
			start := time.Now()
			turn, err := owner.ask(request{Time: s.Name})
			if err != nil {
				return err
			}
			rest = restAfter(time.Since(start))
			s.Turns = append(s.Turns, turn.Seconds)
			s.Seconds = slices.Sorted(slices.Values(s.Turns))[len(s.Turns)/2]
			if s.Work == 0 {
				s.Work = r.work
			}
		}
	}
	for _, s := range sides[:len(ours.Sides)] {
		if s.Failure != "" {
			return fmt.Errorf("%s: %s", s.Name, s.Failure)
		}
	}
	outcome.Ratios = ratios(sides, r.goals)
	return nil
}

// judge fails the sides whose outputs are wrong. gotile may err twice as much as the first peer that ran, which is PyTorch's own.
func judge(ours, theirs []side, tolerance float64) {
	for _, sides := range [][]side{ours, theirs} {
		for i, s := range sides {
			if s.Accuracy != nil && s.Accuracy.WorstRow > tolerance {
				sides[i].Failure = fmt.Sprintf("wrong result: a row is off by %.2g of its norm", s.Accuracy.WorstRow)
			}
		}
	}
	first := slices.IndexFunc(theirs, func(s side) bool { return s.Accuracy != nil })
	if first < 0 {
		return
	}
	for i, s := range ours {
		if limit := 2 * theirs[first].Accuracy.Overall; s.Failure == "" && s.Accuracy != nil && s.Accuracy.Overall > limit {
			ours[i].Failure = fmt.Sprintf("the error, %.2g, is over twice that of %s, %.2g", s.Accuracy.Overall, theirs[first].Name, limit/2)
		}
	}
}

// ratios compares the first side with the fastest side that each goal names.
func ratios(sides []side, goals []goal) (ratios []ratio) {
	for _, g := range goals {
		var best *side
		for i, s := range sides {
			if slices.Contains(strings.Split(g.against, "|"), s.Name) && s.Seconds > 0 && (best == nil || s.rate() > best.rate()) {
				best = &sides[i]
			}
		}
		if best != nil {
			ratios = append(ratios, ratio{best.Name, sides[0].rate() / best.rate(), g.least})
		}
	}
	return ratios
}

func (s side) rate() float64 { return s.Work / s.Seconds }
