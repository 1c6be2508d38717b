// Package opt holds the passes that improve a Func without knowing the hardware's
// tiles. Each has a file of its name, and reports whether it changed anything.
//
//   - At both levels of the IR: Simplify, CSE, DCE, Prove, Selects and Fuse.
//   - At tile level: Hoist and Unmask, and for the bodies of Threads, Unroll, Checks and Widen.
//   - At thread level: Masks, Narrow, Divide, Addresses and Distances.
//
// Package compiler gives their order.
package opt

import (
	"iter"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// substitution says what replaces a value. Replacements may chain.
type substitution map[*ir.Value]*ir.Value

func (s substitution) resolve(v *ir.Value) *ir.Value {
	for to := s[v]; to != nil; to = s[v] {
		v = to
	}
	return v
}

func (s substitution) apply(op *ir.Op) {
	for i, v := range op.Args {
		op.Args[i] = s.resolve(v)
	}
}

func (s substitution) set(from, to []*ir.Value) {
	for i, v := range from {
		s[v] = to[i]
	}
}

// keep returns the values at the places where mask is true.
func keep(values []*ir.Value, mask []bool) []*ir.Value {
	kept := make([]*ir.Value, 0, len(values))
	for i, v := range values {
		if mask[i] {
			kept = append(kept, v)
		}
	}
	return kept
}

// prune drops the results or parameters where mask is false, and the operands that feed them.
func prune(definitions *[]*ir.Value, mask []bool, feeders []*ir.Op) bool {
	if !slices.Contains(mask, false) {
		return false
	}
	*definitions = keep(*definitions, mask)
	for i, v := range *definitions {
		v.Index = i
	}
	for _, op := range feeders {
		op.Args = keep(op.Args, mask)
	}
	return true
}

// body returns the Ops of r before its terminator.
func body(r *ir.Region) []*ir.Op { return r.Ops[:len(r.Ops)-1] }

// inThreadCode reports whether op lies in the body of a Threads.
func inThreadCode(op *ir.Op) bool {
	scope := op.Scope()
	return scope != nil && scope.Code == ir.Threads
}

// threadRegions yields the body of each Threads, and the regions inside it.
func threadRegions(f *ir.Func) iter.Seq[*ir.Region] {
	return func(yield func(*ir.Region) bool) {
		for threads := range f.Body.All() {
			if threads.Code != ir.Threads {
				continue
			}
			for op := range threads.All() {
				for _, r := range op.Regions {
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

// ignoresMemory reports whether op is straight-line work that no Store can affect.
func ignoresMemory(op *ir.Op) bool {
	return len(op.Regions) == 0 && (op.OwnEffect() == ir.Pure || op.Code == ir.Arg || op.Code == ir.Element)
}

// speculable reports whether op is scalar work that may run where it did not.
func speculable(op *ir.Op) bool {
	if op.Code == ir.Assume {
		// Arithmetic may have moved from where the promise about it was made.
		def := op.Args[0].Def
		return def != nil && (def.Code == ir.Arg || def.Code == ir.Element)
	}
	isTile := func(v *ir.Value) bool { return v.Type.Tile }
	return len(op.Regions) == 0 && op.OwnEffect() == ir.Pure && !slices.ContainsFunc(op.Args, isTile) && !slices.ContainsFunc(op.Results, isTile)
}
