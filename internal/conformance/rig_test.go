package conformance

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/tile"
)

//go:embed *.go
var source embed.FS

func TestMain(m *testing.M) {
	gotile.Register(source)
	debug.SetGCPercent(400) // compiling makes much garbage, and keeps little
	if flag.Parse(); *reportOn != "" {
		report(m)
	} else {
		m.Run()
	}
}

// A suite is a list of cases. Each allocates arrays and runs kernels through a rig.
type suite []testCase

type testCase struct {
	name string
	run  func(*rig)
}

func (s *suite) add(name string, run func(*rig)) { *s = append(*s, testCase{name, run}) }

// test runs each case on every device, and compares the outcome with that on cpu.
func (s suite) test(t *testing.T) {
	t.Parallel()
	for _, c := range s {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			want := c.on(t, "cpu", exactInputs)
			for _, name := range append(gotiletest.Devices(), toolstest.Share(t.Name(), 4)...) {
				if name != "cpu" {
					t.Run(name, func(t *testing.T) { c.on(t, name, exactInputs).compare(want) })
				}
			}
		})
	}
}

// inputs says whether the random floats of a run are such that their sums round.
type inputs bool

const exactInputs, inexactInputs inputs = false, true

// on runs the case on one device.
func (c testCase) on(t *testing.T, device string, inexact inputs) *rig {
	r := &rig{T: t, dev: gotiletest.Open(t, device), rand: rand.New(rand.NewPCG(1, 2)), inexact: inexact}
	c.run(r)
	return r
}

// A rig is one case on one device. It keeps all that the case produces.
type rig struct {
	*testing.T
	dev      *gotile.Device
	rand     *rand.Rand // the same sequence on every device
	inexact  inputs
	kernels  []tile.Kernel // that it has run
	outcomes []outcome
}

// An outcome is an array or a fault, which can check itself against another device's.
type outcome struct {
	value func() any
	check func(want any)
}

func (r *rig) compare(want *rig) {
	hadFailed := r.Failed()
	for i, o := range r.outcomes {
		o.check(want.outcomes[i].value())
		if r.Failed() && !hadFailed {
			r.Fatalf("outcome %d, counting the case's arrays and faults from 0, differs from that on %s", i, want.dev.Info().Name)
		}
	}
}

// run runs a kernel that must succeed.
func (r *rig) run(k tile.Kernel) {
	r.Helper()
	r.kernels = append(r.kernels, k)
	if err := r.dev.Run(k); err != nil {
		r.Fatal(err)
	}
}

// fault runs a kernel that must fault with the message, on a line that says "// faults".
func (r *rig) fault(k tile.Kernel, message string, block [3]int, thread int) {
	r.Helper()
	r.kernels = append(r.kernels, k)
	var f *gotile.Fault
	if err := r.dev.Run(k); !errors.As(err, &f) {
		r.Fatalf("got error %v, want a fault", err)
	}
	if !strings.Contains(f.Message, message) || f.Block != block || f.Thread != thread {
		r.Fatalf("got fault %v, want %q in block %v, thread %d", f, message, block, thread)
	}
	file := filepath.Base(f.Pos.Filename)
	text, err := source.ReadFile(file)
	if lines := strings.Split(string(text), "\n"); err != nil || !strings.Contains(lines[f.Pos.Line-1], "// faults") {
		r.Fatalf("fault at the wrong line: %v", f)
	}
	got := fmt.Sprintf("%s:%d: %s", file, f.Pos.Line, f.Message)
	r.outcomes = append(r.outcomes, outcome{func() any { return got }, func(want any) {
		if got != want {
			r.Errorf("got fault %s, want %s", got, want)
		}
	}})
}
