// Package sync makes threads wait where they must: for products, for each other, and for the end of a launch that has faulted.
package sync

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Barriers keeps a block's accesses in program order, though different threads make them.
func Barriers(k plan.Kernel) {
	mem, stores := memory.Of(k.Code()), k.Code().Collect(ir.TileStore)
	// In one CTA with no products a barrier costs little, and without it the assembler may overlap so much that it spills.
	if k.Span() == 1 && len(k.Code().Collect(ir.MMA)) == 0 {
		for _, store := range stores {
			ir.Edit(store, func(a *ir.AccessAttr) { a.Lone = false })
		}
	}
	var known *facts.Facts // only Apart needs them
	if slices.ContainsFunc(stores, func(store *ir.Op) bool { return memory.AccessesRow(store) && mem.Rival(store) != store }) {
		known = facts.Of(k.Func)
	}
	order(k, mem, known, k.Code(), memory.Touched{})
}

// order puts barriers in r, which starts with the given accesses not yet ordered. It returns those of r.
func order(k plan.Kernel, mem memory.Map, known *facts.Facts, r *ir.Region, pending memory.Touched) (all memory.Touched) {
	var stores []*ir.Op // that are not yet ordered either, and whose places are kept
	others := 0         // how many of those are not parts of the access in hand
	k.Rebuild(r, func(b *ir.Builder, op *ir.Op) {
		const mostKept = 256
		continues := ir.Attr[ir.AccessAttr](op).Continues
		if len(op.Controlled()) > 0 || len(stores) >= mostKept && !continues {
			for _, store := range stores {
				pending = pending.Union(mem.TouchedBy(store))
			}
			stores = nil
		}
		if !continues {
			others = len(stores)
		}
		var own memory.Touched
		switch {
		case op.Code == ir.Loop:
			own = order(k, mem, known, op.Regions[0], pending.Union(mem.OrderedWithin(op)))
		case len(op.Controlled()) > 0:
			for _, branch := range op.Regions {
				own = own.Union(order(k, mem, known, branch, pending))
			}
		default:
			own = mem.OrderedWithin(op)
			meets := func(store *ir.Op) bool { return own.Conflicts(mem.TouchedBy(store)) && !memory.Apart(known, store, op) }
			if !continues && own.Conflicts(pending) || slices.ContainsFunc(stores[:others], meets) {
				b.Op(ir.Barrier, nil, nil)
				pending, stores, others = memory.Touched{}, nil, 0
			}
		}
		if all = all.Union(own); op.Code == ir.TileStore {
			stores = append(stores, op)
		} else {
			pending = pending.Union(own)
		}
		b.Keep(op)
	})
	return all
}
