package compiler

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/explain"
	"github.com/gotile/gotile/internal/compiler/lower"
	"github.com/gotile/gotile/internal/compiler/nvptx/legalize"
	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/compiler/plan/alloc"
	"github.com/gotile/gotile/internal/compiler/plan/layout"
	"github.com/gotile/gotile/internal/compiler/plan/partition"
	"github.com/gotile/gotile/internal/compiler/plan/pipeline"
	"github.com/gotile/gotile/internal/compiler/plan/strips"
	"github.com/gotile/gotile/internal/compiler/plan/sync"
	"github.com/gotile/gotile/internal/compiler/plan/tensormem"
	"github.com/gotile/gotile/internal/compiler/plan/tiling"
	"github.com/gotile/gotile/internal/ir"
)

// A pass is one step from the front end's Func to the emitter's.
type pass struct {
	name string
	// run reports whether it changed anything.
	run func(k *plan.Kernel) bool
	// An optional pass only makes code faster, and can be switched off by its name.
	optional bool
	needs    []need
}

// A need is a pass that must have had its turn before, and why.
type need struct{ pass, why string }

func required(name string, run func(plan.Kernel), needs ...need) pass {
	return pass{name, func(k *plan.Kernel) bool { run(*k); return true }, false, needs}
}

func optional(name string, run func(plan.Kernel) bool, needs ...need) pass {
	return pass{name, func(k *plan.Kernel) bool { return run(*k) }, true, needs}
}

// portable is an optional pass that needs no target.
func portable(name string, run func(*ir.Func) bool) pass {
	return optional(name, func(k plan.Kernel) bool { return run(k.Func) })
}

var (
	simplify = portable("simplify", opt.Simplify)
	cse      = portable("cse", opt.CSE)
	dce      = portable("dce", opt.DCE)
	prove    = portable("prove", opt.Prove)
	selects  = portable("selects", opt.Selects)
	hoist    = portable("hoist", opt.Hoist)
	fuse     = portable("fuse", opt.Fuse)
	// assert runs only under Options.AssertFacts.
	assert = required("assert", func(k plan.Kernel) { opt.AssertFacts(k.Func) })
)

// passes is all that happens between the front end and the emitter, in order.
var passes = []pass{
	// Tile level.
	simplify, cse, dce, assert,
	selects, simplify, cse,
	prove, simplify, dce,
	selects, hoist, cse, portable("unroll", opt.Unroll), portable("checks", opt.Checks), prove, simplify, dce,
	portable("unmask", opt.Unmask), simplify, hoist, cse, dce,
	fuse, portable("widen", opt.Widen), dce, assert,
	required("pin", func(k plan.Kernel) { opt.PinProducts(k.Func) }, need{"fuse", "what has not fused by now never may"}),
	required("scales", tiling.Scales),
	required("expand", tiling.Expand, need{"scales", "it makes Reshapes"}),
	optional("round", tiling.Round),
	optional("swap", tiling.Swap, need{"round", "a rounded load can be read where it lands"}),
	optional("turn", tensormem.Turn, need{"swap", "it transposes sums"}),
	optional("lone-stores", sync.LoneStores),
	optional("strips", strips.Cut),

	// Scheduled level.
	required("warps", tiling.Warps, need{"swap", "a product's rows decide its warps"}, need{"strips", "it says how many warps hold a row"}),
	optional("span", tiling.Span, need{"warps", "it spreads the consumer"}),
	optional("pair-trips", pipeline.PairTrips, need{"warps", "it counts registers"}),
	optional("hoist-checks", pipeline.HoistChecks, need{"pair-trips", "it makes those checks early that it can"}),
	required("polls", sync.Polls, need{"warps", "a Poll belongs to a role"}),
	optional("skips", pipeline.Skips, need{"polls", "it hides a loop's counter"}),
	optional("specialize", partition.Specialize, need{"span", "a span has no producer"}, need{"polls", "producers must leave a loop when the consumer does"}, need{"hoist-checks", "roles must fault at the same place"}),
	required("registers", alloc.Registers, need{"specialize", "each role gets a share"}, need{"span", "it sets the size of a CTA"}),
	optional("persist", tiling.Persist, need{"specialize", "it pays only with a producer"}),
	optional("regroup", tiling.Regroup, need{"specialize", "it looks at what the producer loads"}),
	required("products", tiling.Products, need{"registers", "an instruction must fit in them"}, need{"specialize", "a factor may lie in a channel"}),
	optional("multiplier", tensormem.Multiplier, need{"products", "it takes those whose factors lie in channels"}),
	optional("pairs", tensormem.Pairs, need{"multiplier", "one thread issues for both"}, need{"persist", "pairs stay resident"}),
	optional("multicast", tiling.Multicast, need{"persist", "pairs stay resident"}, need{"multiplier", "its pairs share loads in another way"}),
	required("layout", layout.Assign, need{"products", "layouts spread from the sums"}),
	optional("fetch-ahead", pipeline.FetchAhead, need{"layout", "it counts registers"}),
	optional("stash", alloc.Stashes, need{"layout", "it replaces moves between threads"}),
	optional("hold-factors", alloc.HoldFactors, need{"layout", "it counts registers"}),
	optional("tma-store", partition.StoreByTMA, need{"layout", "it decides which stores are staged"}),
	required("columns", tensormem.Columns, need{"stash", "a factor in shared memory needs none"}, need{"multiplier", "accumulators take theirs first"}),
	optional("raise-waits", pipeline.RaiseWaits, need{"layout", "it decides where stages are read"}),
	required("tokens", sync.Tokens, need{"stash", "it changes what products read"}),
	optional("pipeline", pipeline.Schedule, need{"tokens", "it moves waits and releases"}, need{"columns", "products that share them take turns"}, need{"layout", "it counts registers"}),
	optional("prime-sums", pipeline.PrimeSums, need{"pipeline", "it decides what a loop carries"}),
	optional("split", pipeline.Split, need{"pipeline", "the loop that it makes would stop that"}),
	required("shared", alloc.Shared, need{"pipeline", "it asks for stages"}, need{"persist", "tickets take room"}),
	required("give-back", alloc.GiveBack, need{"pipeline", "it decides how many tiles are live"}),
	required("barriers", sync.Barriers, need{"pipeline", "it moves accesses"}),
	optional("ping-pong", pipeline.PingPong, need{"barriers", "warpgroups that meet cannot take turns"}),
	required("waits", sync.CountWaits, need{"split", "it counts along the loops as they end up"}),
	optional("prefetch", pipeline.Prefetch, need{"barriers", "what it adds needs none"}),
	optional("early", tiling.Early),
	required("explain", explain.Schedule),
	{name: "lower", run: func(k *plan.Kernel) bool { k.Func = lower.Run(*k); return true }},

	// Thread level.
	simplify, cse, dce,
	portable("masks", opt.Masks), cse, prove, simplify, selects, dce,
	fuse, portable("narrow", opt.Narrow), dce, portable("divide", opt.Divide), cse,
	portable("addresses", opt.Addresses), portable("distances", opt.Distances),
	required("marks", func(k plan.Kernel) { opt.DropMarks(k.Func) }, need{"fuse", "Round keeps a product from fusing"}, need{"narrow", "it reads Assume"}),
	simplify, cse, dce,
	required("legalize", func(k plan.Kernel) { legalize.Run(k.Func, k.Target) }, need{"simplify", "nothing may fold its result"}),
	cse, dce,
}

// OptionalPasses lists the names that Options.Disable takes.
func OptionalPasses() (names []string) {
	for _, p := range passes {
		if p.optional {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
