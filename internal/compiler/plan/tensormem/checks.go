package tensormem

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/compiler/plan/tiling"
	"github.com/gotile/gotile/internal/ir"
)

// The CTAs of a pair wait for each other, so neither can leave its block alone. Where a block opens with a check of its
// own place, each CTA therefore makes its neighbour's too, and leaves if that fails. The neighbour reports the fault,
// after which no result counts.

// A guard is such a check, or the If that stands for it.
type guard struct {
	*ir.Op
	leavesIf bool     // its condition is this
	steps    []*ir.Op // that compute the condition from the block's ID along axis 0
}

// guardsOf returns those of each role, up to its first way out of any other kind. All roles that come to one have the same before it.
func guardsOf(k plan.Kernel) (guards []guard) {
	if k.Code().Collect(ir.Arrive) != nil { // a neighbour's group would find it missing
		return nil
	}
	differs := tiling.DiffersInPair(k)
	for _, role := range k.Roles() {
		for _, op := range plan.CodeOf(role).Ops {
			if len(ir.Escapes(op)) == 0 {
				continue
			}
			g, side := guard{Op: op}, slices.IndexFunc(op.Regions, onlyFaults)
			if op.Code == ir.If && side >= 0 && len(op.Regions[1-side].Ops) == 1 && op.Regions[1-side].Last().Target == op {
				g.leavesIf = side == 0
			} else if op.Code != ir.Check {
				break
			}
			if !g.trace(op.Args[0], differs) {
				break
			} else if len(g.steps) > 0 {
				guards = append(guards, g)
			}
		}
	}
	return guards
}

// onlyFaults reports whether r computes scalars, checks them, and aborts.
func onlyFaults(r *ir.Region) bool {
	for op := range r.All() {
		if op.Code.Terminates() && op.Code != ir.Abort && (op.Target == nil || !op.Target.LiesIn(r)) ||
			!op.Code.Terminates() && op.Code != ir.If && op.Code != ir.Check && !op.Code.IsArithmetic() {
			return false
		}
	}
	return r.Last().Code == ir.Abort
}

// trace adds the steps that v needs, and reports whether they are all arithmetic.
func (g *guard) trace(v *ir.Value, differs func(*ir.Value) bool) bool {
	if !differs(v) || slices.Contains(g.steps, v.Def) {
		return true
	} else if v.Def == nil || !v.Is(ir.BlockID) && !v.Def.Code.IsArithmetic() ||
		slices.ContainsFunc(v.Def.Args, func(arg *ir.Value) bool { return !g.trace(arg, differs) }) {
		return false
	}
	g.steps = append(g.steps, v.Def)
	return true
}

// repeat makes the check again, for the neighbour. A CTA that has none, or no block, has the ID of the last.
func (g guard) repeat(k plan.Kernel) {
	k.Before(g.Following()[0], func(b *ir.Builder) {
		b.Pos = g.Pos
		m, i64 := ir.NewMapping(), ir.Scalar(ir.I64)
		for _, op := range g.steps {
			if op.Code != ir.BlockID {
				b.Clone(op, m)
				continue
			}
			first, other := b.And(op.Result(), b.Int(ir.I64, ^1)), b.Xor(b.Op(ir.Rank, nil, nil, i64).Result(), b.Int(ir.I64, 1))
			m.Set(op.Result(), b.Min(b.Add(first, other), b.Sub(b.Op(ir.BlockCount, 0, nil, i64).Result(), b.Int(ir.I64, 1))))
		}
		leaves := b.Mapped(m, g.Args[0])
		if !g.leavesIf {
			leaves = b.Not(leaves)
		}
		b.When(leaves, func() { b.Op(ir.Abort, nil, nil) })
	})
}
