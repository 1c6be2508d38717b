package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/target"
)

// stash writes tiles to shared memory, for all threads to read.
func (l *lowerer) stash(op *ir.Op) {
	var base *ir.Value
	own, tiles := plan.BufferOf(op), op.Args[:len(op.Results)]
	if own == nil {
		base = l.takeScratch(plan.StashBytes(tiles...))
	} else {
		base = l.takeBuffer(own)
	}
	for i, v := range tiles {
		l.values[op.Results[i]] = values{base}
		l.writeShared(l.fragment(v), slabsAt(base, op.Results[i].Type.Slabs()), l.owns(v.Type.Layout()))
		base = l.plus(base, plan.StashBytes(v))
	}
	if l.Target.Has(target.TMA) && l.readByProducts(op.Result()) {
		l.FenceAsync()
	}
	if own == nil {
		l.publishScratch()
	} else {
		l.barrier()
	}
}

// readByProducts reports whether wgmma may read a stashed tile: it goes to no other kind of product.
func (l *lowerer) readByProducts(v *ir.Value) bool {
	return !slices.ContainsFunc(l.users[v], func(op *ir.Op) bool { return op.Code == ir.MMA && !plan.IsAsync(op) })
}

// declareHalves gives each double buffer a bank, with the offset of the half that is next.
func (l *lowerer) declareHalves() {
	for _, op := range l.source.Body.Ops {
		if ir.Attr[ir.BufferAttr](op).Double {
			l.define(op, values{l.bank(l.u32(0))})
		}
	}
}

// takeBuffer returns the address of a buffer, or of a half of it, that nobody reads.
func (l *lowerer) takeBuffer(handle *ir.Value) *ir.Value {
	b := handle.Def.Attr.(ir.BufferAttr)
	if !b.Double {
		if l.multiplied {
			l.barrier()
		}
		return l.plus(l.smem, b.Offset)
	}
	next := l.scalar(handle)
	half := l.read(next, 0)
	l.set(next, 0, l.Xor(half, l.u32(b.Bytes/2)))
	return l.plus(l.Add(l.smem, half), b.Offset)
}
