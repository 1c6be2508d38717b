// Package schedule decides how the threads of a CTA carry out a block: how many
// warps there are, which instruction makes each product, which loads a producer
// runs ahead with, who holds each element, and where threads wait. It writes
// these choices into the Func and a Plan; package lower only spells them out.
package schedule

import (
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// A pass is either required, or optional and reports whether it did anything.
type pass struct {
	name     string
	required func(*Plan)
	optional func(*Plan) bool
}

var passes = []pass{
	{name: "expand", required: expandTileOps},
	{name: "round", optional: roundLoads},
	{name: "swap", optional: swapFactors},
	{name: "memory", required: traceMemory},
	{name: "strips", optional: cutStrips},
	{name: "warps", required: chooseWarps},
	{name: "span", optional: span},
	{name: "rings", optional: makeRings},
	{name: "registers", required: shareRegisters},
	{name: "persist", optional: persist},
	{name: "regroup", optional: regroup},
	{name: "multicast", optional: multicast},
	{name: "rotate", optional: rotateLoops},
	{name: "split", optional: splitLoops},
	{name: "products", required: chooseProducts},
	{name: "layouts", required: assignLayouts},
	{name: "allocate", required: allocateShared},
	{name: "tma-store", optional: storeByTMA},
	{name: "carry", optional: carryProducts},
	{name: "waits", required: placeWaits},
	{name: "turns", optional: takeTurns},
	{name: "releases", required: placeReleases},
	{name: "barriers", required: placeBarriers},
	{name: "polls", required: placePolls},
	{name: "early", optional: startEarly},
}

// Optional lists the passes that only make code faster.
func Optional() []string {
	var names []string
	for _, pass := range passes {
		if pass.optional != nil {
			names = append(names, pass.name)
		}
	}
	return names
}

// Run schedules f, which it edits, for f.Recipe.Target.
func Run(f *ir.Func, enabled func(pass string) bool) *Plan {
	p := &Plan{
		Func:     f,
		Span:     1,
		Hopper:   f.Recipe.Target == "sm_90a",
		Layouts:  map[*ir.Value]linear.Layout{},
		InFlight: map[*ir.Value]bool{},
		Products: map[*ir.Op]*Product{},
		Runs:     map[*ir.Op]linear.Map{},
		Staged:   map[*ir.Op]*StagedStore{},
		Memory:   Memory{roots: map[*ir.Value]Roots{}},
	}
	for _, pass := range passes {
		if pass.required != nil {
			pass.required(p)
		} else if enabled(pass.name) && pass.optional(p) {
			p.Applied = append(p.Applied, pass.name)
		}
	}
	return p
}
