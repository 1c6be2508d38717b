package sync

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// LoneStores marks the stores in loops that need no order: nothing else in the block
// touches their array, and each loop around them moves them on by a whole tile.
func LoneStores(k plan.Kernel) (changed bool) {
	stores := slices.DeleteFunc(k.Code().Collect(ir.TileStore), func(op *ir.Op) bool { return op.OutermostLoop() == nil })
	if len(stores) == 0 {
		return false
	}
	mem, known := memory.Of(k.Code()), facts.Of(k.Func)
	for _, store := range stores {
		lone := mem.Rival(store) == store
		for loop := store.Owner(); lone && loop != nil; loop = loop.Owner() {
			lone = loop.Code != ir.Loop || movesOn(known, store, loop)
		}
		if lone {
			ir.Edit(store, func(a *ir.AccessAttr) { a.Lone = true })
			changed = true
		}
	}
	return changed
}

// movesOn reports whether no two trips of one run of a loop store to the same element.
func movesOn(known *facts.Facts, store, loop *ir.Op) bool {
	a := store.Access()
	c, counted := plan.CounterOf(loop)
	if !counted || a.Window == nil || a.Window.Array.Repeats || a.Window.Ordinal.DefinedInside(loop) {
		return false
	}
	for axis, origin := range a.Window.Origin {
		place, extent := facts.Sum{}, 1
		place.Add(origin, 1)
		if i := slices.Index(a.Window.Axes, axis); i >= 0 {
			place.Add(unclamped(a.Offsets[i]))
			extent = store.Accessed().Dim(i)
		}
		if leastMove(known, c, place) >= int64(extent) {
			return true
		}
	}
	return false
}

// unclamped returns an offset as a tile's index and its extent. It drops the clamps of that index, where they lie outside any view.
func unclamped(offset *ir.Value) (index *ir.Value, extent int64) {
	if index, extent = offset, 1; offset.Is(ir.Mul) && offset.Def.Args[1].IsConst() && offset.Def.Args[1].Int() > 0 {
		index, extent = offset.Def.Args[0], offset.Def.Args[1].Int()
	}
	for index.Is(ir.Min) || index.Is(ir.Max) {
		limit := index.Def.Args[1]
		if size := max(limit.Int(), -limit.Int()); !limit.IsConst() || size <= 1<<61/extent || size > 1<<62/extent {
			break
		}
		index = index.Def.Args[0]
	}
	return index, extent
}

// leastMove returns by how much a place is sure to differ between any two trips, or 0.
func leastMove(known *facts.Facts, c plan.Counter, place facts.Sum) int64 {
	for v, factor := range place {
		if v != nil && v != c.Param && factor != 0 && v.DefinedInside(c.Param.Region.Owner) {
			return 0
		}
	}
	// It must not wrap around to where it was. Short moves would take more trips for that than a launch can make.
	const short, far = 1 << 16, 1 << 40
	within := func(f facts.Fact, n int64) bool { return -n <= f.Lo && f.Hi <= n }
	factor, step := max(place[c.Param], -place[c.Param]), known.Value(c.Step)
	if factor <= 0 || factor > short || !within(step, short/factor) && !(within(step, far) && within(known.Value(c.Param), far)) {
		return 0
	}
	return factor * max(step.Lo, -step.Hi, 0)
}
