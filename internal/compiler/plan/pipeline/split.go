package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Split takes a choice between two ways of making tiles, such as with a mask
// and without, out of a loop of products. An inner loop runs the trips that go the
// short way, with no branch to part the arithmetic or to pin its registers:
//
//	for { for short() { shortTrip() }; longTrip() }
func Split(k plan.Kernel) (changed bool) {
	with := map[*ir.Value]*ir.Value{}
	for _, loop := range k.Code().Collect(ir.Loop) {
		body := loop.Regions[0]
		if !slices.ContainsFunc(body.Ops, func(op *ir.Op) bool { return op.Code == ir.MMA }) || slices.ContainsFunc(body.Ops, forbidsCopy) {
			continue
		}
		known := knownAtTop(body)
		at := slices.IndexFunc(body.Ops, func(op *ir.Op) bool {
			return op.Code == ir.If && known(op.Args[0]) && onlyComputes(op) && len(op.Results) > 0 && op.Result().Type.Tile &&
				!op.Holds(ir.MMA) && op.Regions[0].IsStraight() && op.Regions[1].IsStraight()
		})
		if at >= 0 {
			k.Note(body.Ops[at], "the trips that go the shorter way here have a loop of their own")
			split(k, loop, body.Ops[at], known, with)
			changed = true
		}
	}
	k.Replace(with)
	return changed
}

// onlyComputes reports whether the branches of an If have no effects, but for the lookups of Maps.
func onlyComputes(choice *ir.Op) bool {
	hasEffect := func(op *ir.Op) bool { return op.Code != ir.Map && op.Target != choice && op.Effect() != ir.Pure }
	return !slices.ContainsFunc(slices.Concat(choice.Regions[0].Ops, choice.Regions[1].Ops), hasEffect)
}

// forbidsCopy reports whether op is too large to copy, or has an identity.
func forbidsCopy(op *ir.Op) bool {
	return op.Holds(ir.Loop) || op.Holds(ir.Shared) || op.Holds(ir.Threads) || op.Holds(ir.Local)
}

func isScalarArithmetic(op *ir.Op) bool { return op.Code.IsArithmetic() && op.Code != ir.Assume }

// knownAtTop returns a test of whether a value can be computed before a trip does anything.
func knownAtTop(body *ir.Region) func(*ir.Value) bool {
	late := map[*ir.Value]bool{}
	for _, op := range body.Ops {
		for _, v := range op.Results {
			late[v] = !isScalarArithmetic(op) || slices.ContainsFunc(op.Args, func(arg *ir.Value) bool { return late[arg] })
		}
	}
	return func(v *ir.Value) bool { return !late[v] }
}

func split(k plan.Kernel, loop, choice *ir.Op, known func(*ir.Value) bool, with map[*ir.Value]*ir.Value) {
	body, short := loop.Regions[0], 0
	if choice.Regions[1].Size() < choice.Regions[0].Size() {
		short = 1
	}
	ops := body.Ops
	body.Ops = nil
	b := &ir.Builder{Func: k.Func, Region: body, Pos: loop.Pos}
	inner, m := b.Op(ir.Loop, nil, slices.Clone(body.Params)), ir.NewMapping()
	b.In(inner.AddRegion(), func() {
		for _, v := range body.Params {
			m.Set(v, b.AddParam(b.Region, v.Type))
			ir.Substitute(ops, v, b.AddResult(inner, v.Type))
			m.Set(inner.Results[v.Index], m.Values[v])
		}
		// One test at the top: the outer loop sees to the long trips and to the end.
		leaves, rest, leading := b.Bool(false), []*ir.Op(nil), true
		for _, op := range ops {
			switch branch := exitingBranch(op); {
			case isScalarArithmetic(op) && known(op.Result()):
				b.Clone(op, m)
			case leading && branch >= 0 && known(op.Args[0]):
				leaves = b.Or(leaves, b.Eq(b.Mapped(m, op.Args[0]), b.Bool(branch == 0)))
			default:
				rest, leading = append(rest, op), false
			}
		}
		leaves = b.Or(leaves, b.Ne(b.Mapped(m, choice.Args[0]), b.Bool(short == 0)))
		params := slices.Clone(b.Region.Params)
		b.When(leaves, func() { b.Exit(inner, params...) })
		for _, op := range rest {
			if op == choice {
				m.SetAll(op.Results, b.Inline(op.Regions[short], m))
			} else {
				b.Clone(op, m)
			}
		}
		if again := b.Region.Last(); again.Repeats(loop) {
			again.Target = inner
		}
	})
	for _, op := range ops {
		if op != choice {
			b.Keep(op)
			continue
		}
		long := op.Regions[1-short]
		for _, o := range long.Ops[:len(long.Ops)-1] {
			b.Keep(o)
		}
		for i, v := range op.Results {
			with[v] = long.Last().Args[i]
		}
	}
}

// exitingBranch returns which branch of an If never comes back, if the other is empty; else -1.
func exitingBranch(op *ir.Op) int {
	if op.Code != ir.If || len(op.Results) > 0 {
		return -1
	}
	for i, r := range op.Regions {
		other := op.Regions[1-i]
		comesBack := slices.ContainsFunc(slices.Collect(r.All()), func(o *ir.Op) bool { return o.Target == op })
		if !comesBack && len(other.Ops) == 1 && other.Last().Target == op {
			return i
		}
	}
	return -1
}
