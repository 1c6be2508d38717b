package lower

import (
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/ir"
)

// A CTA that draws tickets has its producer's first thread take the next turn from a counter of
// the launch, once it has started the loads of a block. The CTA's warps read it from shared memory.

func (l *lowerer) ticketPlaces() (full, empty, word *ir.Value) {
	at := l.plus(l.smem, l.plan.Shared.Ticket)
	return at, l.plus(at, 8), l.plus(at, 16)
}

func (l *lowerer) initTickets() {
	full, empty, _ := l.ticketPlaces()
	l.initBarrier(full, 1)
	l.initBarrier(empty, l.Recipe.Threads)
}

// nextTicket returns the CTA's next turn. phase is a bank that starts at 0.
func (l *lowerer) nextTicket(producer bool, phase, total *ir.Value) *ir.Value {
	full, empty, word := l.ticketPlaces()
	parity := l.read(phase, 0)
	l.when(l.And(l.Bool(producer), l.is(l.warp, 0)), func() {
		// The draw comes late, so that it goes to the CTA that is really free first.
		l.awaitPhase(empty, l.Xor(parity, l.u32(1)))
		l.When(l.elected(), func() {
			// There is one draw a block, so the last leaves the counter at 0 for the next launch.
			counter := l.header(ir.U64, unsafe.Offsetof(abi.Header{}.Tickets))
			drawn := l.eval(ir.Writes, ir.U32, "atom.relaxed.gpu.global.inc.u32 $0, [$1], $2;", counter, l.plus(total, -1))
			l.st("st.shared", word, l.Bool(true), l.Add(drawn, l.special("%nctaid.x")))
			l.arrive(full)
		})
		l.syncWarp()
	})
	l.awaitPhase(full, parity)
	turn := l.uniform(l.ldScalar("ld.shared", ir.U32, word))
	l.arrive(empty)
	l.set(phase, 0, l.Xor(parity, l.u32(1)))
	return turn
}
