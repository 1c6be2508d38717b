package sim

import (
	"fmt"
	"go/token"

	"github.com/gotile/gotile/internal/device/sim/race"
)

// Check names a kind of Finding.
type Check string

const (
	OutOfBounds   Check = "out-of-bounds access"
	Misaligned    Check = "misaligned access"
	Uninitialized Check = "read of memory never written"
	Race          Check = "race"
	BlockRace     Check = "race between blocks"
	MissingWait   Check = "missing wait"
	MissingFence  Check = "missing fence"
	Leak          Check = "tensor memory not freed"
	Deadlock      Check = "deadlock"
	Illegal       Check = "illegal use of an instruction"
)

// Finding is something in a running kernel whose outcome on a GPU is undefined.
type Finding struct {
	Check       Check
	Detail      string
	Pos         token.Position // the Go line, if the PTX gives one
	Instruction string
	Line        int // in the PTX
	CTA, Thread int
}

func (f *Finding) Error() string {
	s := fmt.Sprintf("sim: %s: %s\n\tin CTA %d, thread %d, PTX line %d: %s", f.Check, f.Detail, f.CTA, f.Thread, f.Line, f.Instruction)
	if f.Pos.IsValid() {
		s = f.Pos.String() + ": " + s
	}
	return s
}

// fail ends the launch with a finding about the first of lanes at the current instruction.
func (w *warp) fail(lanes uint32, check Check, format string, args ...any) {
	panic(w.finding(lanes, check, fmt.Sprintf(format, args...)))
}

func (w *warp) finding(lanes uint32, check Check, detail string) *Finding {
	p := w.cta.launch.program
	return &Finding{
		Check: check, Detail: detail,
		Pos: p.position(w.pc), Instruction: p.text(w.pc), Line: p.code[w.pc].source.Line,
		CTA: w.cta.id, Thread: w.thread(first(lanes)),
	}
}

// outOfMemory ends a launch that is past the host's limits.
type outOfMemory struct{ error }

// earlier describes the other access of a conflict.
func (w *warp) earlier(at place, c *race.Conflict, by string) string {
	verb := "read"
	if c.Kind&race.Write != 0 {
		verb = "write"
	}
	return fmt.Sprintf("the %s of %v by %s, at\n\t%s", verb, at, by, w.cta.launch.describe(c.Site))
}

func (w *warp) failBetween(lanes uint32, at place, c *race.Conflict) {
	if c.Hazard == race.Unchecked {
		panic(outOfMemory{c.Err})
	}
	w.fail(lanes, BlockRace, "no atomic orders this after %s", w.earlier(at, c, fmt.Sprint("CTA ", c.Cluster)))
}

func (w *warp) failConflict(lanes uint32, at place, c *race.Conflict) {
	if c.Hazard == race.Unchecked {
		panic(outOfMemory{c.Err})
	} else if c.Hazard == race.Unwritten {
		w.fail(lanes, Uninitialized, "%v", at)
	}
	by := w.cta.cluster.agents[c.Event.Agent]
	other := w.earlier(at, c, by.describe(c.Event.Lanes))
	switch {
	case c.Hazard == race.Unfenced:
		w.fail(lanes, MissingFence, "no fence.proxy.async comes between this and %s", other)
	case c.Hazard == race.Stale:
		w.fail(lanes, Race, "this read through the read-only cache follows %s", other)
	case by.engine != "":
		w.fail(lanes, MissingWait, "nothing shows this thread the end of %s", other)
	}
	w.fail(lanes, Race, "nothing orders this after %s", other)
}

func (p *program) position(pc int32) token.Position {
	loc := p.code[pc].source.Loc
	if loc.File < 1 || loc.File > len(p.files) {
		return token.Position{}
	}
	return token.Position{Filename: p.files[loc.File-1], Line: loc.Line}
}

// text is an instruction, less the middle of a long list of registers.
func (p *program) text(pc int32) string {
	const kept = 90
	s := p.code[pc].source.String()
	if len(s) > 2*kept {
		s = s[:kept] + " ... " + s[len(s)-kept:]
	}
	return s
}

func (p *program) describe(pc int32) string {
	s := fmt.Sprintf("PTX line %d: %s", p.code[pc].source.Line, p.text(pc))
	if pos := p.position(pc); pos.IsValid() {
		s = pos.String() + ", " + s
	}
	return s
}
