package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	rest = 20 * time.Millisecond // under sustained load a card's clock drifts
	// Rounding to bf16 costs about 0.002, and one wrong tile in a row far more than this.
	tolerance = 0.01
)

// A driver has its workers take turns on the card. python may be nil.
type driver struct {
	gotile, python *worker
	rounds         int
}

func measureAll(o options, rows []row, progress io.Writer) (*report, error) {
	d := driver{rounds: o.rounds}
	d.gotile = &worker{name: "gotile", timeout: o.timeout, command: func() *exec.Cmd { return self(strconv.Itoa(o.shrink)) }}
	defer d.gotile.stop(time.Second)
	if err := d.gotile.ready(); err != nil {
		return nil, err
	}
	results := &report{Card: d.gotile.hello.Card, Software: d.gotile.hello.Software}
	if o.python != "" {
		dir, err := os.MkdirTemp("", "gotile-bench")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		if err := os.CopyFS(dir, pythonFiles); err != nil { // Triton reads its kernels from files
			return nil, err
		}
		d.python = &worker{name: "python", timeout: o.timeout, command: func() *exec.Cmd {
			return exec.Command(o.python, filepath.Join(dir, "peer", "main.py"), results.Card, o.skip)
		}}
		defer d.python.stop(time.Second)
		if err := d.python.ready(); err != nil {
			return nil, fmt.Errorf("%w; name a Python with PyTorch by -python, or go without by -python=", err)
		}
		results.Software += ", " + d.python.hello.Software
	}
	for i, r := range rows {
		fmt.Fprintf(progress, "[%d/%d] %s: ", i+1, len(rows), r.name)
		start, outcome := time.Now(), result{Name: r.name, Group: r.group, Unit: r.unit}
		if err := d.measure(r, &outcome); err != nil {
			outcome.Failure = err.Error()
		}
		fmt.Fprintf(progress, "%s (%.1f s)\n", outcome.summary(), time.Since(start).Seconds())
		results.Rows = append(results.Rows, outcome)
		if o.json != "" { // after each row, in case the run is cut short
			if err := results.write(o.json); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

func (d driver) measure(r row, outcome *result) error {
	ours, err := d.gotile.ask(request{Row: r.name})
	if err != nil {
		return err
	}
	sides := ours.Sides
	var sampled []int
	var samples [][]byte
	for i := range sides {
		if sides[i].Sample != nil {
			sampled, samples, sides[i].Sample = append(sampled, i), append(samples, sides[i].Sample), nil
		}
	}
	if d.python != nil {
		theirs, err := d.python.ask(request{Problem: ours.Problem, Samples: samples})
		if err != nil {
			return err
		}
		for i := range min(len(sampled), len(theirs.Checks)) {
			sides[sampled[i]].Accuracy = &theirs.Checks[i]
		}
		sides = append(sides, theirs.Sides...)
	}
	judge(sides[:len(ours.Sides)], sides[len(ours.Sides):])
	outcome.Sides = sides

	for range min(d.rounds, r.maxRounds()) {
		for i := range sides {
			s, owner := &sides[i], d.gotile
			if i >= len(ours.Sides) {
				owner = d.python
			}
			if s.Failure != "" {
				continue
			}
			time.Sleep(rest)
			turn, err := owner.ask(request{Time: s.Name})
			if err != nil {
				return err
			}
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

// judge fails the sides whose outputs are wrong. gotile may err twice as much as the first peer, which is PyTorch's own.
func judge(ours, theirs []side) {
	for _, sides := range [][]side{ours, theirs} {
		for i, s := range sides {
			if s.Accuracy != nil && s.Accuracy.WorstRow > tolerance {
				sides[i].Failure = fmt.Sprintf("wrong result: a row is off by %.2g of its norm", s.Accuracy.WorstRow)
			}
		}
	}
	if len(theirs) == 0 || theirs[0].Accuracy == nil {
		return
	}
	for i, s := range ours {
		if limit := 2 * theirs[0].Accuracy.Overall; s.Failure == "" && s.Accuracy != nil && s.Accuracy.Overall > limit {
			ours[i].Failure = fmt.Sprintf("the error, %.2g, is over twice that of %s, %.2g", s.Accuracy.Overall, theirs[0].Name, limit/2)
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
