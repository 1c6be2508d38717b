package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gotile/gotile"
)

// mmaSync is Triton, held to the tensor cores' instruction of the targets other than Hopper's.
const mmaSync = "mma-sync"

// forTargets returns each row of a sweep for each of a list of targets.
func forTargets(rows []row, list string) (all []row, err error) {
	for _, r := range rows {
		if r.group != "matmul" && r.group != "attention" {
			return nil, fmt.Errorf("-targets takes the parts matmul and attention, not %s", r.group)
		}
	}
	for target := range strings.SplitSeq(list, ",") {
		if !slices.Contains(gotile.Targets(), target) {
			return nil, fmt.Errorf("there is no target %q, only %s", target, strings.Join(gotile.Targets(), ", "))
		}
		for _, r := range rows {
			all = append(all, r.forTarget(target))
		}
	}
	return all, nil
}

// forTarget has the card run a target's code.
func (r row) forTarget(target string) row {
	setUp := r.setUp
	r.name, r.group, r.goals = target+" "+r.name, target+" "+r.group, []goal{{mmaSync, 0}}
	r.setUp = func(s *setup) {
		if s.dev.Info().Target != "" {
			s.dev = must(deviceFor(target))
		}
		setUp(s)
		s.problem.Kind += "_by_warps"
		s.problem.Args["tma"] = s.dev.Info().TMA // Triton may then use it too
	}
	return r
}

var devices sync.Map // by target, a function that opens one once

func deviceFor(target string) (*gotile.Device, error) {
	card, _, _ := strings.Cut(cmp.Or(os.Getenv("GOTILE_DEVICE"), "cuda"), ":sm_")
	open, _ := devices.LoadOrStore(target, sync.OnceValues(func() (*gotile.Device, error) { return gotile.Open(card + ":" + target) }))
	return open.(func() (*gotile.Device, error))()
}
