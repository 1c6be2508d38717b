package schedule

import "github.com/gotile/gotile/internal/ir"

// swapFactors computes a·b as (bᵀ·aᵀ)ᵀ where tensor cores can read a as it is loaded, but not b.
// They take only their first factor from registers, and the transposes are a matter of layouts.
func swapFactors(p *Plan) bool {
	with, chained := map[*ir.Value]*ir.Value{}, p.sourcesOfFactors()
	p.rewrite(func(b *ir.Builder, op *ir.Op) {
		// Sums that become a factor are worth more in their own rows, where wgmma gives them those.
		if op.Code != ir.MMA || !p.wantsSwap(op) || chained[op] && p.warpgroupShape(op) {
			keep(b, op)
			return
		}
		transposed := func(v *ir.Value) *ir.Value {
			return b.Op(ir.Permute, []int{1, 0}, []*ir.Value{v}, ir.TileOf(v.Kind(), v.Type.Dim(1), v.Type.Dim(0))).Result()
		}
		with[op.Result()] = transposed(mma(b, transposed(op.Args[1]), transposed(op.Args[0]), transposed(op.Args[2])))
		p.note(op, "is computed transposed, so that its second factor can stay in registers")
	})
	p.Replace(with)
	return len(with) > 0
}

func (p *Plan) wantsSwap(op *ir.Op) bool {
	_, n, _ := extents(op)
	return p.tensorShape(op) && n >= 64 && p.readAsLoaded(op, 0) && !p.readAsLoaded(op, 1)
}

// readAsLoaded reports whether a product can read its i-th factor where a load
// leaves it. wgmma needs all but 16-bit elements contiguous along K.
func (p *Plan) readAsLoaded(op *ir.Op, i int) bool {
	v := op.Args[i]
	return isLoaded(v) && (!p.warpgroupShape(op) || v.Kind().Size() == 2 || sourceAxis(v, 0) == 1-i)
}
