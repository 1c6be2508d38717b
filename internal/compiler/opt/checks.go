package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// mostChecks bounds a group of Checks, and so the conditions that are live at once.
const mostChecks = 32

// Checks joins the Checks among straight-line accesses of thread code into one branch
// at the first of them. The accesses can then overlap and be widened, and Prove drops
// the conditions that others imply. Where the branch is taken the Checks run in their
// order, so the fault is the same. Stores between them are skipped, as a fault allows.
func Checks(f *ir.Func) bool {
	groups := map[*ir.Op]*checkGroup{}
	for r := range threadRegions(f) {
		findCheckGroups(r, groups)
	}
	return len(groups) > 0 && f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		g := groups[op]
		if g != nil && op == g.checks[0] {
			g.build(b)
		}
		return nil, g != nil
	})
}

// A checkGroup is Checks that can all be made at the first.
type checkGroup struct {
	checks []*ir.Op
	early  ahead
}

// findCheckGroups notes the group of each Check of r that is not alone in it.
func findCheckGroups(r *ir.Region, groups map[*ir.Op]*checkGroup) {
	var g *checkGroup
	for _, op := range r.Ops {
		switch {
		case op.Code == ir.Check && g != nil && len(g.checks) < mostChecks && g.early.has(op.Args...):
			g.checks = append(g.checks, op)
			groups[g.checks[0]], groups[op] = g, g
		case op.Code == ir.Check:
			g = &checkGroup{[]*ir.Op{op}, ahead{}}
		case g != nil && (op.Code == ir.Load || op.Code == ir.Store || ignoresMemory(op)):
			g.early.note(op)
		default:
			g = nil
		}
	}
}

func (g *checkGroup) build(b *ir.Builder) {
	var conditions []*ir.Value
	m := ir.NewMapping()
	for _, check := range g.checks {
		conditions = append(conditions, g.early.compute(b, check.Args[0], m))
	}
	b.When(b.Not(allOf(b, conditions)), func() {
		m := ir.NewMapping() // all is computed again, so that the usual path keeps only what it needs
		for _, check := range g.checks {
			for _, v := range check.Args {
				g.early.compute(b, v, m)
			}
			b.Clone(check, m)
		}
		b.Op(ir.Abort, nil, nil)
	})
}

// ahead says, of the values defined since some point, which could be computed there already.
type ahead map[*ir.Value]bool

// note adds the results of op, which comes next.
func (a ahead) note(op *ir.Op) {
	early := speculable(op) && a.has(op.Args...)
	for _, v := range op.Results {
		a[v] = early
	}
}

// has reports whether all of values are defined before the point, or could be.
func (a ahead) has(values ...*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool {
		early, noted := a[v]
		return noted && !early
	})
}

// compute appends what is needed to have v, which a has, at b. Copies are noted in m.
func (a ahead) compute(b *ir.Builder, v *ir.Value, m *ir.Mapping) *ir.Value {
	if a[v] && m.Values[v] == nil {
		for _, operand := range v.Def.Args {
			a.compute(b, operand, m)
		}
		b.Clone(v.Def, m)
	}
	return b.Mapped(m, v)
}

// allOf returns the conjunction of conditions. Prove drops a term that those before it
// imply, so for indices that grow the first lower bound and the last upper bound lead.
func allOf(b *ir.Builder, conditions []*ir.Value) *ir.Value {
	var lower, upper []*ir.Value
	seen := map[*ir.Value]bool{}
	var add func(v *ir.Value)
	add = func(v *ir.Value) {
		switch {
		case seen[v]:
		case v.Is(ir.And):
			add(v.Def.Args[0])
			add(v.Def.Args[1])
		case v.Is(ir.Le) && v.Def.Args[0].IsConst():
			lower = append(lower, v)
		default:
			upper = append(upper, v)
		}
		seen[v] = true
	}
	for _, v := range conditions {
		add(v)
	}
	slices.Reverse(upper)
	all := b.Bool(true)
	for _, v := range append(lower, upper...) {
		all = b.And(all, v)
	}
	return all
}
