package lower

import (
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// threads deals the ids of a Threads out to the GPU's threads.
func (l *lowerer) threads(op *ir.Op) {
	n, own := l.scalar(op.Args[0]), l.Convert(ir.I64, l.thread)
	run := func(id *ir.Value, m *meetings) {
		l.inScope(&scope{op: op, threadID: id, meetings: m}, op.Regions[0], id)
	}
	switch {
	case plan.Meets(op):
		m := l.newMeetings(op, int(n.Int()))
		if m.ofBlock {
			m.register, m.count = l.takeScratch(8), l.bank(l.u32(0))
			l.st(nvptx.Shared, m.register, l.leads(), l.u32(0), l.u32(0))
			l.barrier()
		}
		l.When(l.Lt(l.thread, l.u32(m.threads)), func() {
			l.When(l.Lt(own, n), func() { run(own, m) })
			l.drain(m)
		})
		l.barrier() // nobody may start the next Threads on the same hardware barrier
	case n.IsConst() && n.Int() <= int64(l.warps*linear.Lanes):
		l.When(l.Lt(own, n), func() { run(own, nil) })
	default:
		l.repeat(own, n, l.warps*linear.Lanes, func(id *ir.Value) {
			run(id, nil)
		})
	}
}
