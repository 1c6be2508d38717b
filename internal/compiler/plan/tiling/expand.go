// Package tiling fits a block to the machine: its warps, the instruction for each product,
// and the order of blocks.
package tiling

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Expand writes Concat, Extract and some Reshapes in other operations, and makes each MMA add narrow floats
// in float32 and take whole instructions along K. The rounding of a first factor becomes a Map of its own: that
// alone must wait until the last trip's product is done with the registers.
func Expand(k plan.Kernel) {
	with, firstFactors := map[*ir.Value]*ir.Value{}, map[*ir.Op]bool{}
	for _, op := range k.Code().Collect(ir.MMA) {
		firstFactors[op.Args[0].Def] = k.WarpgroupShape(op) && op.Args[0].Def != nil
	}
	k.RebuildCode(func(b *ir.Builder, op *ir.Op) {
		switch op.Code {
		case ir.Concat:
			with[op.Result()] = concat(b, op.Args[0], op.Args[1], op.Attr.(int))
		case ir.Extract:
			axis := op.Attr.(int)
			with[op.Result()] = extract(b, op.Args[0], axis, op.Args[1], op.Result().Type.Dim(axis))
		case ir.Reshape:
			with[op.Result()] = reshape(b, op.Args[0], op.Result().Type.Shape()...)
		case ir.MMA:
			acc, sum := op.Args[2], op.Result().Kind()
			if sum.IsNarrow() {
				sum = ir.F32
			}
			with[op.Result()] = convert(b, mma(b, op.Args[0], op.Args[1], convert(b, acc, sum), op.Args[3:]...), acc.Kind())
		default:
			if b.Keep(op); firstFactors[op] && roundsLast(op) {
				narrow := op.Result()
				with[narrow] = convert(b, leaveWide(k, op), narrow.Kind())
			}
		}
	})
	k.Replace(with)
	deepen(k)
}

func mma(b *ir.Builder, x, y, acc *ir.Value, scales ...*ir.Value) *ir.Value {
	return b.Op(ir.MMA, nil, append([]*ir.Value{x, y, acc}, scales...), acc.Type.Unplaced()).Result()
}

func convert(b *ir.Builder, x *ir.Value, k ir.Kind) *ir.Value {
	if x.Kind() == k {
		return x
	}
	return plan.MapTiles(b, k, func(e ...*ir.Value) *ir.Value { return b.Convert(k, e[0]) }, x)
}

// roundsLast reports whether op is a Map of some whole tile of float32s, which computes on and then rounds.
func roundsLast(op *ir.Op) bool {
	if op.Code != ir.Map || len(op.Results) != 1 || plan.IsConversion(op) || len(ir.Escapes(op.Regions[0].Ops...)) != 1 {
		return false
	}
	result := op.Regions[0].Last().Args
	return len(result) == 1 && result[0].Is(ir.Convert) && result[0].Kind().IsNarrow() && result[0].Def.Args[0].Kind() == ir.F32 &&
		slices.ContainsFunc(op.Args, func(v *ir.Value) bool {
			return v.Kind() == ir.F32 && !plan.IsView(v.Def) && !plan.IsLoaded(v) && !v.Is(ir.Splat)
		})
}

// leaveWide takes the rounding out of such a Map, and returns its new result.
func leaveWide(k plan.Kernel, op *ir.Op) *ir.Value {
	exit := op.Regions[0].Last()
	exit.Args[0], op.Results[0] = exit.Args[0].Def.Args[0], k.Twin(op.Result(), op.Result().Type.With(ir.F32))
	return op.Result()
}
