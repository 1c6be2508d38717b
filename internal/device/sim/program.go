package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ptx"
)

// program is a decoded kernel. Launches share it, and do not change it.
type program struct {
	code  []instr
	files []string

	slots, predicates int      // how many of each a warp has
	inputs            []*value // the registers that may be read before they are written
	ctaGroup          int      // how many CTAs its tcgen05 instructions work on, if it has any
	operands          int      // how many registers some wgmma uses

	threads, clusterSize, occupancy int
	entryRegisters                  int // of each thread, as setmaxnreg counts them

	params                              []extent
	paramBytes, sharedBytes, localBytes int
	tables                              []*region // its variables in global memory
	blankLocal                          []byte    // what local memory starts as
}

type extent struct{ offset, bytes int }

// instr is a decoded instruction. It has run, or try, or neither if it is a branch.
type instr struct {
	guard  predicate
	run    func(w *warp, lanes uint32)
	try    func(w *warp, lanes uint32) (passed uint32) // the others wait, and try again
	target int32                                       // of a branch
	meets  *collective                                 // if lanes wait for each other at it
	source *ptx.Instr
}

func (in *instr) branches() bool { return in.run == nil && in.try == nil }

// precede makes the instruction call f first.
func (in *instr) precede(f func(w *warp, lanes uint32)) {
	if run := in.run; run != nil {
		in.run = func(w *warp, lanes uint32) { f(w, lanes); run(w, lanes) }
	} else if try := in.try; try != nil {
		in.try = func(w *warp, lanes uint32) uint32 { f(w, lanes); return try(w, lanes) }
	}
}

// Load decodes p. An instruction that it refuses gives a *diag.CompileError.
func (m *machine) Load(p *abi.Program) (_ device.Module, err error) {
	module, err := ptx.Parse(p.PTX)
	if err != nil {
		return nil, fmt.Errorf("sim: %w", err)
	}
	i := slices.IndexFunc(module.Entries, func(e *ptx.Entry) bool { return e.Name == p.Entry })
	if i < 0 {
		return nil, fmt.Errorf("sim: the PTX has no entry %q", p.Entry)
	}
	d := newDecoder(module)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case alu.Refusal:
			err = d.refuse(r)
		default:
			panic(r)
		}
	}()
	alu.Require(m.runs(d.machine), "a device for %s cannot run code for %s", m.target, module.Target)
	entry := module.Entries[i]
	d.shape(entry, &p.Recipe)
	d.declare(module, entry)
	d.sharedBytes += p.SharedBytes
	alu.Require(d.sharedBytes <= m.sharedLimit, "the kernel needs %d bytes of shared memory, and %s has %d", d.sharedBytes, m.target, m.sharedLimit)
	d.blankLocal = bytes.Repeat([]byte{poison & 0xff}, d.localBytes)
	d.decodeAll()
	d.allocate()
	d.guardOperands()
	d.windClocks()
	return d.program, nil
}

func (d *decoder) refuse(why alu.Refusal) error {
	if d.instr == nil {
		return fmt.Errorf("sim: %s", why)
	}
	return &diag.CompileError{
		Pos:     d.position(d.pc),
		Message: fmt.Sprintf("sim refuses %q (PTX line %d): %s", d.text(d.pc), d.instr.source.Line, why),
	}
}

// shape checks the recipe against the entry's directives, as a launch on a GPU does.
func (d *decoder) shape(entry *ptx.Entry, recipe *abi.Recipe) {
	d.threads, d.clusterSize, d.occupancy = recipe.Threads, 1, 1
	alu.Require(1 <= d.threads && d.threads <= ctaThreads, "a CTA cannot have %d threads", d.threads)
	registerLimit := threadRegisters
	for _, directive := range entry.Directives {
		n := 1
		for _, v := range directive.Values {
			n *= v
		}
		switch directive.Name {
		case "reqntid", "maxntid":
			alu.Require(n == d.threads || n > d.threads && directive.Name == "maxntid", "%d threads do not suit .%s %d", d.threads, directive.Name, n)
		case "reqnctapercluster":
			alu.Require(1 <= n && n <= d.clusterLimit, "%s has no clusters of %d", d.target, n)
			d.clusterSize = n
		case "minnctapersm":
			d.occupancy = max(n, 1)
		case "maxnreg":
			registerLimit = n
		case "explicitcluster":
		default:
			alu.Refuse("the directive .%s is unknown", directive.Name)
		}
	}
	alu.Require(d.clusterSize == cmp.Or(recipe.ClusterCTAs, 1), "the recipe has clusters of %d, and the PTX of %d", recipe.ClusterCTAs, d.clusterSize)
	d.entryRegisters = min(registerLimit, multiprocessorRegisters/(d.threads*d.occupancy)) &^ 7
}

// Resident counts at most two CTAs a multiprocessor, and at least two clusters.
func (p *program) Resident() int {
	return max(multiprocessors*min(p.occupancy, 2)/p.clusterSize, 2) * p.clusterSize
}
