package alloc

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// HoldFactors reads into registers, before a loop, the factors of mma.sync that it would
// read from shared memory in each trip, as far as they fit. Their stages are then free sooner, too.
func HoldFactors(k plan.Kernel) (changed bool) {
	free := -1
	for _, op := range k.Code().Collect(ir.MMA) {
		loop := op.Owner()
		if !plan.IsWarpwise(op) || loop.Code != ir.Loop {
			continue
		}
		for i, v := range op.Args[:2] {
			root := plan.RootOf(v)
			if !root.Is(ir.Consume) || root.Home() == op.Parent {
				continue
			}
			if free < 0 {
				peak, _ := plan.NewPressure().Peak(k.Code())
				free = max(0, k.TileRegisters()-peak-addressRegisters(loop))
			}
			held := v.Type.InRegisters(plan.FactorLayout(op, i))
			registers := held.PerThread() * v.Kind().Size() / 4
			if registers > free {
				continue
			}
			k.Before(loop, func(b *ir.Builder) {
				if b.Pos = op.Pos; root.Type != v.Type {
					root = b.Op(ir.SharedView, nil, []*ir.Value{root}, v.Type).Result()
				}
				op.Args = slices.Clone(op.Args)
				op.Args[i] = b.Op(ir.Relayout, nil, []*ir.Value{root}, held).Result()
			})
			free, changed = free-registers, true
		}
	}
	return changed
}

// addressRegisters is what a loop's reads of factors take beyond those of three, for which scalars have room. Under a swizzle each has several addresses.
func addressRegisters(loop *ir.Op) int {
	reads := -3
	for _, op := range loop.Regions[0].Collect(ir.MMA) {
		for _, v := range op.Args[:2] {
			if plan.RootOf(v).Is(ir.Consume) {
				reads++
			}
		}
	}
	return 8 * max(reads, 0)
}
