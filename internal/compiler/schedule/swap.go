package schedule

import "github.com/gotile/gotile/internal/ir"

// swapFactors computes a·b as (bᵀ·aᵀ)ᵀ where b is computed and a is only loaded.
// Tensor cores take only their first factor from registers, and the transposes
// are a matter of layouts.
func swapFactors(p *Plan) bool {
	with := map[*ir.Value]*ir.Value{}
	p.rewrite(func(b *ir.Builder, op *ir.Op) {
		if op.Code != ir.MMA || !tensorShape(op) || !isLoaded(op.Args[0]) || isLoaded(op.Args[1]) || op.Args[1].Type.Dim(1) < 64 {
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
