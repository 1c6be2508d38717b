package compiler

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/legalize"
	"github.com/gotile/gotile/internal/compiler/lower"
	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
)

// pipeline is all that happens between the front end and the emitter.
func (c *compilation) pipeline() {
	c.run(clean)
	c.assertFacts()
	c.run(blockPasses)
	c.assertFacts()
	opt.PinProducts(c.f)

	plan := schedule.Run(c.f, c.enabled)
	for _, name := range plan.Applied {
		c.applied(name)
	}
	c.show("schedule", plan)
	c.f = lower.Run(plan)
	c.after("lower")

	c.run(clean)
	c.run(threadPasses)
	opt.DropMarks(c.f)
	c.run(clean)
	legalize.Run(c.f)
	c.after("legalize")
	c.run([]pass{cse, dce})
}

// A pass only makes code faster, and reports whether it changed anything.
type pass struct {
	name string
	run  func(*ir.Func) bool
}

var (
	simplify  = pass{"simplify", opt.Simplify}
	cse       = pass{"cse", opt.CSE}
	dce       = pass{"dce", opt.DCE}
	prove     = pass{"prove", opt.Prove}
	selects   = pass{"selects", opt.Selects}
	hoist     = pass{"hoist", opt.Hoist}
	unmask    = pass{"unmask", opt.Unmask}
	unroll    = pass{"unroll", opt.Unroll}
	checks    = pass{"checks", opt.Checks}
	widen     = pass{"widen", opt.Widen}
	fuse      = pass{"fuse", opt.Fuse}
	masks     = pass{"masks", opt.Masks}
	narrow    = pass{"narrow", opt.Narrow}
	divide    = pass{"divide", opt.Divide}
	addresses = pass{"addresses", opt.Addresses}

	clean = []pass{simplify, cse, dce}

	blockPasses = []pass{
		selects, simplify, cse,
		prove, simplify, dce,
		selects, hoist, cse, unroll, checks, prove, simplify, dce,
		unmask, simplify, hoist, cse, dce,
		fuse, widen, dce,
	}
	threadPasses = []pass{
		masks, cse, prove, simplify, selects, dce,
		fuse, narrow, dce, divide, cse,
		addresses,
	}
)

// OptionalPasses lists the names that Options.Disable takes.
func OptionalPasses() []string {
	names := schedule.Optional()
	for _, p := range slices.Concat(clean, blockPasses, threadPasses) {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *compilation) assertFacts() {
	if c.AssertFacts && opt.AssertFacts(c.f) {
		c.after("assert")
	}
}
