// Package sim executes the PTX text that a GPU would get, and reports what
// would make the GPU's result a matter of luck.
//
// Load (program.go) decodes each instruction once, into a closure over the 32
// lanes of a warp. The table in decode.go leads to the code for each instruction,
// and package alu has the arithmetic. To add an instruction, start at one of those
// two. What is not understood, down to a qualifier, is refused.
//
// A launch (launch.go) takes turns between the warps (warp.go) of a few resident
// CTAs (cta.go), on the calling goroutine, in the same order every time.
//
// Asynchronous copies and products take effect as they are issued. Package race
// checks that a kernel does not count on this, or on the order of warps: each
// access (memory.go) must come after those it conflicts with, by way of barriers,
// waits and fences. inflight.go does the same for the registers of a wgmma, package
// tmem for tensor memory, and deadlock.go finds launches that cannot end.
// What is wrong ends the launch with a *Finding.
//
// That holds for global memory too, within a cluster and between clusters, but
// not between launches. Allocations that a launch only reads are not tracked.
package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/device"
)

const (
	multiprocessors = 3 // few, so that persistent kernels loop

	// The hardware's limits.
	multiprocessorRegisters = 64 << 10
	multiprocessorWarps     = 64
	threadRegisters         = 256
	ctaThreads              = 1024
	staticSharedBytes       = 48 << 10
	threadLocalBytes        = 512 << 10
)

// machine is a simulated GPU. It has no state: memory belongs to package device.
type machine struct {
	target       string
	sm           int // its generation
	sharedLimit  int // the most bytes that a CTA can have
	clusterLimit int // the most that a cluster can have
}

var machines = []machine{
	{"sm_80", 80, 99 << 10, 0}, // as much as every GPU that runs it has
	{"sm_86", 86, 99 << 10, 0},
	{"sm_89", 89, 99 << 10, 0},
	{"sm_90a", 90, 227 << 10, 16},
	{"sm_100a", 100, 227 << 10, 16},
	{"sm_103a", 103, 227 << 10, 16},
	{"sm_120a", 120, 99 << 10, 8},
	{"sm_121a", 121, 99 << 10, 8},
}

func machineFor(target string) *machine {
	if i := slices.IndexFunc(machines, func(m machine) bool { return m.target == target }); i >= 0 {
		return &machines[i]
	}
	return nil
}

// New returns a simulated GPU for a target, such as "sm_90a".
func New(target string) (device.Loader, error) {
	m := machineFor(target)
	if m == nil {
		return nil, fmt.Errorf("sim: unknown target %q", target)
	}
	return m, nil
}

// runs reports whether m takes code for another. That for a target with an "a" runs on no later card.
func (m *machine) runs(code *machine) bool {
	return code == m || code != nil && code.sm < m.sm && !strings.HasSuffix(code.target, "a")
}

func (m *machine) Info() device.Info {
	name := "sim"
	if m.target != "sm_90a" {
		name += ":" + m.target
	}
	return device.Info{Name: name, Target: m.target, Multiprocessors: multiprocessors, Memory: 16 << 30}
}
