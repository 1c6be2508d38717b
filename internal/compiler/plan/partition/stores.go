package partition

import (
	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// StoreByTMA lets TMA copy out, or add, the staged tiles that nothing in the block has to see or follow.
func StoreByTMA(k plan.Kernel) (changed bool) {
	mem := memory.Of(k.Code())
	for _, op := range k.StagedStores() {
		staged := ir.Attr[ir.AccessAttr](op).Staged
		before, after := mem.Around(op)
		if own := mem.TouchedBy(op); own.Conflicts(after) || own.Conflicts(before.Changes()) {
			if rival := plan.Line(mem.Rival(op)); rival == plan.Line(op) {
				k.Note(op, "no TMA: the block may store here more than once, and TMA would not keep those stores in order; index the tile by the loop's counter")
			} else {
				k.Note(op, "no TMA: %s may touch the same memory; store each tile once, to an array that overlaps no other", rival)
			}
		} else if tma := k.PlanTMA(op, staged.Chunk.Slabs()); tma != nil {
			ir.SetTMA(op, tma)
			refreshEarly(k, op, tma)
			changed = true
		}
	}
	return changed
}

// refreshEarly refreshes a listed array's map as soon as the array is chosen, rather than while the tensor cores wait.
func refreshEarly(k plan.Kernel, store *ir.Op, tma *ir.TMA) {
	w, at := store.Access().Window, store
	if !w.Array.Listed {
		return
	}
	if def := w.Ordinal.Def; def != nil {
		at = def.Following()[0]
	}
	for _, index := range tma.Maps {
		k.Before(at, func(b *ir.Builder) { b.Op(ir.RefreshMap, index, []*ir.Value{w.Ordinal}) })
	}
}
