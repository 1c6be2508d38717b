package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// prefetch asks L2 for the tiles that a block is about to load, before it waits for the launch ahead.
// That launch may still write them: all writes pass through L2, so nothing there goes stale.
// It follows the block's code as far as that runs straight, and takes what the arguments and the block's ID decide.
// own has the values computed so far, and is true for those that differ between blocks.
func (l *lowerer) prefetch(ops []*ir.Op, own map[*ir.Value]bool) {
	for i, op := range ops {
		known := !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { _, ok := own[v]; return !ok && !v.IsConst() })
		varies := op.Code == ir.BlockID || slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return own[v] })
		switch {
		case len(op.Controlled()) > 0 || op.Code == ir.Check && !known:
			return
		case !known:
		case op.Code == ir.Check:
			l.when(l.scalar(op.Args[0]), func() { l.prefetch(ops[i+1:], own) })
			return
		case op.Code.IsArithmetic() || slices.Contains([]ir.Code{ir.Arg, ir.BlockID, ir.BlockCount, ir.Offset}, op.Code):
			l.op(op)
			own[op.Result()] = varies
		case op.Code == ir.TileLoad && varies: // a tile that all blocks share is not worth asking for in each
			l.prefetchTile(op)
		}
	}
}

func (l *lowerer) prefetchTile(load *ir.Op) {
	w, axis := l.windowOf(load), plan.UnitAxis(load)
	if axis < 0 {
		return
	}
	const lineBytes = 128
	along := w.shape.Axis(axis)
	run := along[:min(len(along), linear.Log2(lineBytes/load.Accessed().Kind.Size()))]
	starts := w.shape.Order(axis).Without(run.Mask())
	l.repeat(l.thread, l.u32(starts.Size()), l.roleThreads(), func(i *ir.Value) {
		address, inside := l.reach(l.moved(w, starts, i), 0)
		l.when(inside, func() { l.Prefetch(address) })
	})
}
