package opt

import (
	"reflect"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Hoist moves scalar work that is the same each time out of loops and of the bodies
// of Map, Threads and the like. It is for tile level: at thread level every such
// value would hold a register, and the assembler knows better how many are free.
//
// The Checks and Loads that open a Map, or a loop in thread code, move too, as those of
// "i < ends.At(row)" do. They run at least once, so that nothing runs in vain.
// So do the Checks that open both branches of an If.
func Hoist(f *ir.Func) bool { return hoistWithin(f.Body) }

func hoistWithin(r *ir.Region) (changed bool) {
	for _, op := range r.Drain() {
		for _, inner := range op.Regions {
			changed = hoistWithin(inner) || changed
		}
		if op.Code == ir.Loop || op.IsScope() {
			changed = hoistOutOf(op) || changed
		} else if op.Code == ir.If {
			changed = hoistOutOfBranches(op) || changed
		}
		r.Append(op)
	}
	return changed
}

// hoistOutOf appends what can leave owner to the region that owner belongs in.
func hoistOutOf(owner *ir.Op) (changed bool) {
	inner := owner.Regions[0]
	opening := owner.Code == ir.Map || owner.Code == ir.Loop && inThreadCode(owner) // all that stays so far is arithmetic
	readOnly := opening && onlyReads(owner)
	for _, op := range inner.Drain() {
		invariant := !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Home() == inner })
		if invariant && (speculable(op) || opening && (op.Code == ir.Check || op.Code == ir.Load && readOnly)) {
			owner.Parent.Append(op)
			changed = true
		} else {
			inner.Append(op)
			opening = opening && speculable(op)
		}
	}
	return changed
}

// hoistOutOfBranches appends the Checks that open both, with the scalars that they have in common.
func hoistOutOfBranches(choice *ir.Op) (changed bool) {
	x, y := choice.Regions[0], choice.Regions[1]
	for {
		xs, ys := untilCheck(x), untilCheck(y)
		if xs == nil || ys == nil || xs[len(xs)-1].Pos != ys[len(ys)-1].Pos {
			return changed
		}
		for _, op := range xs {
			twin := slices.IndexFunc(ys, func(other *ir.Op) bool {
				// To alike, Checks of one condition are the same, but here each branch must keep its own fault.
				return alike(op, other) && slices.Equal(op.Args, other.Args) && reflect.DeepEqual(op.Attr, other.Attr)
			})
			if twin < 0 && op.Code == ir.Check {
				return changed
			} else if twin < 0 || op.Code != ir.Check && !speculable(op) {
				continue
			}
			for i, v := range ys[twin].Results {
				ir.Substitute(y.Ops, v, op.Results[i])
			}
			x.Ops = slices.DeleteFunc(x.Ops, func(o *ir.Op) bool { return o == op })
			y.Ops = slices.DeleteFunc(y.Ops, func(o *ir.Op) bool { return o == ys[twin] })
			ys, changed = slices.Delete(ys, twin, twin+1), true
			choice.Parent.Append(op)
		}
	}
}

// untilCheck returns the Ops of r up to a Check that comes soon, and after no other effect, or nil.
func untilCheck(r *ir.Region) []*ir.Op {
	const soon = 64
	for i, op := range r.Ops[:min(len(r.Ops), soon)] {
		if op.Code == ir.Check {
			return slices.Clone(r.Ops[:i+1])
		} else if len(op.Regions) > 0 || op.OwnEffect() != ir.Pure {
			break
		}
	}
	return nil
}

// onlyReads reports whether loop neither changes memory nor waits for others to change it.
func onlyReads(loop *ir.Op) bool {
	for op := range loop.All() {
		if op.OwnEffect() == ir.Writes && op.Code != ir.Check && !op.Code.Terminates() {
			return false
		}
	}
	return true
}
