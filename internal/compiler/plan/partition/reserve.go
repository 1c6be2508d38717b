package partition

import (
	"slices"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// factorsNeedNoReserve reports whether all loaded factors fit, and mma.sync reads them where they land.
// They may then take the room that is kept for scratch, since one that was left out would need as much of that.
func (p *partition) factorsNeedNoReserve() bool {
	factors := slices.DeleteFunc(slices.Clone(p.sent), func(load *ir.Op) bool { return !p.factors[load] })
	bytes := 2 * ir.TileAlign // the least scratch, and more barriers
	for _, load := range factors {
		bytes += abi.AlignUp(plan.SlabsOf(load).Bytes(), ir.TileAlign)
	}
	for _, op := range p.Code().Collect(ir.MMA) {
		instruction, b := p.Instruction(ir.Warpwise, op), op.Args[1]
		if p.WarpgroupShape(op) || instruction == nil || !slices.Contains(instruction.Factors, b.Kind()) || !slices.Contains(factors, plan.RootOf(b).Def) {
			return false
		}
	}
	others := len(factors) < len(p.LoadsOfProducts()) // they would take room first
	return bytes <= p.SharedRoom(1) && !others && p.sliceFor(factors).has(ir.Item) == nil
}
