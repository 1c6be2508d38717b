package opt

import "github.com/gotile/gotile/internal/ir"

// Unmask gives a Map that fills in elements by their coordinates, as a causal or
// ragged mask does, a second version without the mask. A test of the tile's
// corners chooses between them. It pays only beside products, where arithmetic is
// what the kernel waits for. The indices of a Gather stay one formula, for a producer to follow.
func Unmask(f *ir.Func) bool {
	multiplies, indices := map[*ir.Region]bool{}, map[*ir.Op]bool{}
	for op := range f.Body.All() {
		if op.Code == ir.MMA && op.Owner() != nil {
			multiplies[op.Parent] = op.Owner().Code == ir.Loop
		} else if op.Code == ir.Gather {
			markSources(op, indices)
		}
	}
	return f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		if op.Code != ir.Map || !multiplies[op.Parent] || indices[op] {
			return nil, false
		}
		interior, decided := interiorOf(b, op)
		if interior.IsConst() {
			return nil, false
		}
		swapConditions := func() {
			for choice, cond := range decided {
				choice.Args[0], decided[choice] = cond, choice.Args[0]
			}
		}
		masked := func() []*ir.Value { return b.Clone(op, ir.NewMapping()) }
		unmasked := func() []*ir.Value {
			swapConditions()
			defer swapConditions()
			return masked()
		}
		return b.If(interior, unmasked, masked), true
	})
}

// markSources marks the Ops of op's region from whose tiles its operands are computed.
func markSources(op *ir.Op, marked map[*ir.Op]bool) {
	for _, v := range op.Args {
		if v.Type.Tile && v.Def != nil && v.Def.Parent == op.Parent && !marked[v.Def] {
			marked[v.Def] = true
			markSources(v.Def, marked)
		}
	}
}

// interiorOf returns a condition under which no element of a Map takes a filler, and the
// constant that the condition of each Select between an element and a filler then has.
func interiorOf(b *ir.Builder, op *ir.Op) (interior *ir.Value, decided map[*ir.Op]*ir.Value) {
	interior, decided = b.Bool(true), map[*ir.Op]*ir.Value{}
	for _, choice := range op.Regions[0].Ops {
		if choice.Code != ir.Select {
			continue
		}
		keepsFirst := choice.Args[1].DefinedInside(op)
		if keepsFirst == choice.Args[2].DefinedInside(op) {
			continue // a filler comes from outside, and an element does not
		}
		if always := (corners{b}).always(choice.Args[0], keepsFirst); always != nil {
			interior, decided[choice] = b.And(interior, always), b.Bool(keepsFirst)
		}
	}
	return interior, decided
}
