// Package sim executes the PTX text that a GPU would get, and reports what
// would make the GPU's result a matter of luck.
//
// Load decodes each instruction once, into a closure over the 32 lanes of a
// warp; decode.go has the table of instructions, and package alu their
// arithmetic. A launch takes turns between the warps of a few resident CTAs, on
// the calling goroutine, in the same order every time.
//
// Asynchronous copies and products take effect as they are issued. That a
// kernel does not count on this, or on the order of warps, is checked by package
// race: each access must come after those it conflicts with, by way of barriers,
// waits and fences. What is wrong ends the launch with a *Finding.
//
// Races on global memory are legal, and cost time to look for. With
// GOTILE_SIM_GLOBAL_RACES=1, those within one cluster are findings too.
package sim

import (
	"fmt"
	"os"

	"github.com/gotile/gotile/internal/device"
)

// Multiprocessors are few, so that persistent kernels loop.
const multiprocessors = 3

// machine is a simulated GPU. It has no state: memory belongs to package device.
type machine struct {
	target      string
	hopper      bool
	sharedBytes int  // the most that a CTA can have
	globalRaces bool // whether to look for races on global memory
}

// New returns a simulated GPU for "sm_90a" or "sm_80".
func New(target string) (device.Loader, error) {
	m := &machine{target: target, globalRaces: os.Getenv("GOTILE_SIM_GLOBAL_RACES") == "1"}
	switch target {
	case "sm_90a":
		m.hopper, m.sharedBytes = true, 227<<10
	case "sm_80":
		m.sharedBytes = 99 << 10 // as much as every GPU that runs it has
	default:
		return nil, fmt.Errorf("sim: unknown target %q: use sm_90a or sm_80", target)
	}
	return m, nil
}

func (m *machine) Info() device.Info {
	name := "sim"
	if !m.hopper {
		name += ":" + m.target
	}
	return device.Info{Name: name, Target: m.target, Multiprocessors: multiprocessors, Memory: 16 << 30}
}
