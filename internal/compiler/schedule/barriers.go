package schedule

import "github.com/gotile/gotile/internal/ir"

// placeBarriers keeps a block's accesses in program order, though different threads make them.
func placeBarriers(p *Plan) { p.order(p.Body, touched{}) }

// order puts barriers in r, which starts with the given accesses not yet ordered.
func (p *Plan) order(r *ir.Region, pending touched) {
	p.rebuild(r, func(b *ir.Builder, op *ir.Op) {
		own := p.Memory.orderedWithin(op)
		switch {
		case op.Code == ir.Loop:
			p.order(op.Regions[0], pending.union(own))
		case len(controlled(op)) > 0:
			for _, branch := range op.Regions {
				p.order(branch, pending)
			}
		case own.conflicts(pending) && !p.laterStrips[op]:
			b.Op(ir.Scheduled, Barrier{}, nil)
			pending = touched{}
		}
		pending = pending.union(own)
		keep(b, op)
	})
}
