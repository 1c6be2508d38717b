package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Prefetch starts each trip of a loop by having L2 fetch the tiles of the next, under a Stages hint in a kernel with no product.
// It serves the loads that no producer makes, as in a span, and takes neither registers nor shared memory.
func Prefetch(k plan.Kernel) (changed bool) {
	if k.Hints.Stages <= 0 || k.Code().Collect(ir.MMA) != nil {
		return false
	}
	mem := memory.Of(k.Code())
	for _, loop := range k.Code().Collect(ir.Loop) {
		c, ok := plan.CounterOf(loop)
		if !ok {
			continue
		}
		body, place := loop.Regions[0], placesIn(loop, c)
		loads := slices.DeleteFunc(slices.Clone(c.Exit.Following()), func(op *ir.Op) bool {
			return op.Code != ir.TileLoad || !place.moves[op] || plan.UnitAxis(op) < 0 || mem.Space(op.Args[1]) != memory.Global
		})
		if len(loads) == 0 {
			continue
		}
		arithmetic := slices.DeleteFunc(slices.Clone(body.Ops), func(op *ir.Op) bool { return !place.known[op] || op.Code == ir.TileLoad })
		k.Before(c.Exit.Following()[0], func(b *ir.Builder) {
			m := ir.NewMapping()
			m.Set(c.Param, b.Add(c.Param, c.Step))
			b.CloneAll(arithmetic, m)
			goesOn := b.Mapped(m, c.Exit.Args[0])
			if c.Side == 0 {
				goesOn = b.Not(goesOn)
			}
			b.When(goesOn, func() {
				for _, load := range loads {
					ir.Edit(b.Clone(load, m)[0].Def, func(a *ir.AccessAttr) { a.Prefetch = true })
				}
			})
		})
		changed = true
	}
	return changed
}

// places has the Ops of a trip whose operands can be worked out for any value of the counter, and those of them that depend on it.
type places struct{ known, moves map[*ir.Op]bool }

func placesIn(loop *ir.Op, c plan.Counter) places {
	p, body := places{map[*ir.Op]bool{}, map[*ir.Op]bool{}}, loop.Regions[0]
	unknown := func(v *ir.Value) bool { return v != c.Param && v.Home() == body && !p.known[v.Def] }
	for _, op := range body.Ops {
		if (op.Code.IsArithmetic() || op.Code == ir.Offset || op.Code == ir.TileLoad) && !slices.ContainsFunc(op.Args, unknown) {
			p.known[op] = true
			p.moves[op] = slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v == c.Param || p.moves[v.Def] })
		}
	}
	return p
}
