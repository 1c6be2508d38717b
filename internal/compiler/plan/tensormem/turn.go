package tensormem

import (
	"github.com/gotile/gotile/internal/compiler/opt"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Turn has control flow carry transposed the sums to which a product adds transposed, as those that package tiling has swapped.
// A transpose is free in registers, but would take the sums out of tensor memory in each trip.
func Turn(k plan.Kernel) bool {
	if k.Target.TensorColumns == 0 {
		return false
	}
	joined, carried, turned := plan.Banks{}, map[*ir.Value]bool{}, map[*ir.Value]bool{}
	var order []*ir.Value
	for op := range k.Code().Code() {
		for _, to := range op.Destinations() {
			if to.Type.Rank() == 2 && !carried[to] {
				carried[to], order = true, append(order, to)
			}
		}
		for from, to := range op.Flows {
			if carried[from] {
				joined.Join(from, to)
			}
		}
	}
	for _, op := range k.Code().Collect(ir.MMA) {
		if sums := op.Args[2]; k.WarpgroupShape(op) && isTranspose(sums) && carried[sums.Def.Args[0]] {
			turned[joined.Of(sums.Def.Args[0])] = true
		}
	}
	if len(turned) == 0 {
		return false
	}
	k.RebuildCode(func(b *ir.Builder, op *ir.Op) {
		for i, to := range op.Destinations() {
			if turned[joined.Of(to)] {
				op.Args[i] = transpose(b, op.Args[i])
			}
		}
		b.Keep(op)
	})
	with := map[*ir.Value]*ir.Value{}
	for _, v := range order {
		if !turned[joined.Of(v)] {
			continue
		}
		twin, next := k.Twin(v, ir.TileOf(v.Kind(), v.Type.Dim(1), v.Type.Dim(0))), v.Home().Ops[0]
		if v.Def == nil {
			v.Region.Params[v.Index] = twin
		} else {
			v.Def.Results[v.Index], next = twin, v.Def.Following()[0]
		}
		k.Before(next, func(b *ir.Builder) { with[v] = transpose(b, twin) })
	}
	k.Replace(with)
	k.Rewrite(func(_ *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		if op.Code == ir.Permute && isTranspose(op.Result()) && isTranspose(op.Args[0]) {
			return op.Args[0].Def.Args, true
		}
		return nil, false
	})
	opt.DCE(k.Func)
	return true
}

func isTranspose(v *ir.Value) bool {
	return v.Is(ir.Permute) && v.Type.Rank() == 2 && v.Def.Attr.([]int)[0] == 1
}

func transpose(b *ir.Builder, v *ir.Value) *ir.Value {
	return b.Op(ir.Permute, []int{1, 0}, []*ir.Value{v}, ir.TileOf(v.Kind(), v.Type.Dim(1), v.Type.Dim(0))).Result()
}
