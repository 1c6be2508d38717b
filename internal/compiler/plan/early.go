package plan

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// EarlyLoads returns the loads that a block makes before it waits for the launch ahead, under the hint
// Prefetch: its first ones, as long as the arguments and its own ID decide their place.
func EarlyLoads(k Kernel) (loads []*ir.Op) {
	if !k.Hints.Prefetch || !k.Recipe.Early || len(k.Roles()) > 1 || k.Span() > 1 {
		return nil
	}
	varies := map[*ir.Value]bool{} // from block to block
	for _, op := range k.Code().Ops {
		own := op.Code == ir.BlockID || slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return varies[v] })
		switch {
		case op.Code == ir.TileLoad && own && op.Access().Window != nil: // a tile that all blocks share is likely the last launch's result
			loads = append(loads, op)
		case op.Code.IsArithmetic() || slices.Contains([]ir.Code{ir.Arg, ir.BlockID, ir.BlockCount, ir.Offset}, op.Code):
			varies[op.Result()] = own
		case op.Code != ir.Check && op.Code != ir.Splat && op.Code != ir.Iota && !op.Code.IsView() && (op.Code != ir.Map || op.Effect() != ir.Pure):
			return loads
		}
	}
	return loads
}
