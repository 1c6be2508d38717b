package tiling

import (
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Swap computes a·b as (bᵀ·aᵀ)ᵀ where tensor cores can read a as it is loaded, but not b.
// They take only their first factor from registers, and the transposes are a matter of layouts.
// It also does so where only the columns are whole instructions of a warpgroup.
func Swap(k plan.Kernel) bool {
	with, chained := map[*ir.Value]*ir.Value{}, k.SourcesOfFactors()
	k.RebuildCode(func(b *ir.Builder, op *ir.Op) {
		// Sums that become a factor are worth more in their own rows, where wgmma gives them those.
		swaps := op.Code == ir.MMA && !k.NeedsTensorMemory(op) && wantsSwap(k, op) && !(chained[op] && k.WarpgroupShape(op))
		if op.Code == ir.MMA && op.Args[0].Kind().Size() == 2 { // its factors can be read either way, and its sums had better not move
			if earlier := productBehind(op.Args[2], plan.SourceDepth); earlier != nil {
				swaps = with[earlier] != nil
			}
		}
		if !swaps {
			b.Keep(op)
			return
		}
		transposed := func(v *ir.Value) *ir.Value {
			return b.Op(ir.Permute, []int{1, 0}, []*ir.Value{v}, ir.TileOf(v.Kind(), v.Type.Dim(1), v.Type.Dim(0))).Result()
		}
		var args []*ir.Value
		for _, i := range []int{1, 0, 2, 4, 3}[:len(op.Args)] {
			args = append(args, transposed(op.Args[i]))
		}
		with[op.Result()] = transposed(mma(b, args[0], args[1], args[2], args[3:]...))
		k.Note(op, "is computed transposed, so that tensor cores can take its second factor as their first")
	})
	k.Replace(with)
	return len(with) > 0
}

// productBehind returns the sums that v is, or is computed from through at most so many Maps, or nil.
func productBehind(v *ir.Value, maps int) *ir.Value {
	if v.Is(ir.MMA) {
		return v
	} else if v.Is(ir.Map) && maps > 0 {
		for _, arg := range v.Def.Args {
			if sums := productBehind(arg, maps-1); sums != nil {
				return sums
			}
		}
	}
	return nil
}

func wantsSwap(k plan.Kernel, op *ir.Op) bool {
	m, n, _ := plan.Extents(op)
	if p := k.AsyncInstruction(op); p != nil && m > p.M && !p.Fills(m, n) && p.Fills(n, m) {
		return true
	}
	return k.TensorShape(op) && n >= 64 && readAsLoaded(k, op, 0) && !readAsLoaded(k, op, 1) && (n%64 == 0 || !k.WarpgroupShape(op))
}

// readAsLoaded reports whether a product can read its i-th factor where a load
// leaves it. wgmma needs all but 16-bit elements contiguous along K.
func readAsLoaded(k plan.Kernel, op *ir.Op, i int) bool {
	v := op.Args[i]
	return plan.IsLoaded(v) && (!k.WarpgroupShape(op) || k.AsyncInstruction(op).Transposes || plan.SourceAxis(v, 0) == 1-i)
}
