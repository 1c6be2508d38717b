package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// meetings is how the threads of one body wait for each other. Hardware waits
// for a fixed set of threads, so those that have returned stay behind and attend
// each meeting, as absent, until all are. A plenary meeting needs none of that.
type meetings struct {
	threads         int // rounded up to whole warps
	plenary         map[*ir.Op]bool
	ofBlock, ofWarp bool         // there are others, of that kind
	calls           map[call]int // numbered from 1, times 2, plus 1 for Sync
	mayDiffer       bool         // threads may come to different calls

	register *ir.Value // two words of shared memory, signed in turn at each Sync
	count    *ir.Value // a bank: the Syncs so far, in the high half
}

// call identifies a meeting in the source, which unrolling may have copied.
type call struct {
	chain    int
	code     ir.Code
	operands string
}

func callOf(op *ir.Op) call {
	return call{op.Attr.(int), op.Code, fmt.Sprint(each(len(op.Args), func(i int) ir.Type { return op.Args[i].Type }))}
}

func (l *lowerer) newMeetings(threads *ir.Op, n int) *meetings {
	m := &meetings{threads: abi.AlignUp(n, linear.Lanes), plenary: plan.Plenary(threads, l.facts), calls: map[call]int{}}
	divergent := plan.Divergent(threads)
	for op := range threads.All() {
		if !op.Code.Meets() || m.plenary[op] {
			continue
		}
		if m.calls[callOf(op)] == 0 {
			m.calls[callOf(op)] = 2 * (len(m.calls) + 1)
		}
		if op.Code == ir.Sync {
			m.calls[callOf(op)] |= 1
			m.ofBlock = true
		} else {
			m.ofWarp = true
		}
		m.mayDiffer = m.mayDiffer || divergent[op]
	}
	m.mayDiffer = m.mayDiffer && len(m.calls) > 1
	return m
}

// attendWarp meets the other lanes at a call, 0 for an absent lane. It returns
// the lanes that are present, the call that they are at, and whether they agree on it.
func (l *lowerer) attendWarp(m *meetings, call int) (present, at, agreed *ir.Value) {
	present, at, agreed = l.Ballot(l.Bool(call != 0)), l.u32(0), l.Bool(true)
	if m.mayDiffer || m.ofBlock {
		at = l.ReduceLanes(ir.Max, l.u32(call))
	}
	if m.mayDiffer {
		agreed = l.Eq(present, l.Ballot(l.And(l.Bool(call != 0), l.is(at, call))))
	}
	return present, at, agreed
}

// attendBlock meets all threads at a Sync. Those present sign a register with the
// meeting's number and their call. It returns whether any did, and whether this
// thread's call is the one left there. barrier.red would be shorter, but ptxas
// gives it wrong results where lanes of a warp come to it at different places.
func (l *lowerer) attendBlock(m *meetings, call int) (attended, agreed *ir.Value) {
	const shift = 16
	number := l.plus(l.read(m.count, 0), 1<<shift)
	l.set(m.count, 0, number)
	word := l.Add(m.register, l.masked(l.Shr(number, shift-2), 4))
	l.st(nvptx.RacyShared, word, l.Bool(call != 0), l.plus(number, call))
	l.SyncThreads(threadsBarrier, m.threads)
	signed := l.Sub(l.ldScalar(nvptx.RacyShared, ir.U32, word), number)
	return l.Lt(signed, l.u32(1<<shift)), l.is(signed, call)
}

// drain attends the meetings of the threads that are still running.
func (l *lowerer) drain(m *meetings) {
	if m.ofWarp {
		l.until(func() *ir.Value {
			present, at, agreed := l.attendWarp(m, 0)
			l.when(l.And(l.Bool(m.ofBlock), l.And(agreed, l.is(l.masked(at, 1), 1))), func() { l.attendBlock(m, 0) })
			return l.is(present, 0)
		})
	}
	if m.ofBlock {
		l.until(func() *ir.Value {
			attended, _ := l.attendBlock(m, 0)
			return l.Not(attended)
		})
	}
}

// meetAll lowers a plenary meeting.
func (l *lowerer) meetAll(m *meetings, op *ir.Op) {
	switch op.Code {
	case ir.Sync:
		l.SyncThreads(threadsBarrier, m.threads)
	case ir.SyncWarp:
		l.SyncWarp()
	case ir.Ballot:
		l.define(op, values{l.Ballot(l.scalar(op.Args[0]))})
	case ir.Shuffle:
		for i, v := range op.Results {
			l.values[v] = values{l.shuffle(nvptx.AtLane, l.scalar(op.Args[1+i]), l.Convert(ir.U32, l.scalar(op.Args[0])), l.u32(nvptx.AllLanes))}
		}
	}
}

// meet lowers Sync and the warp functions.
func (l *lowerer) meet(op *ir.Op) {
	m, site := l.scope.meetings, abi.FaultSite{Pos: op.Pos, Format: diag.Rendezvous}
	if m.plenary[op] {
		l.meetAll(m, op)
		return
	}
	call := m.calls[callOf(op)]
	require := func(agreed *ir.Value) {
		if m.mayDiffer {
			l.faultUnless(agreed, l.addSite(site, 0))
		}
	}
	var present, agreed *ir.Value
	if m.ofWarp {
		present, _, agreed = l.attendWarp(m, call)
		require(agreed)
	}
	switch op.Code {
	case ir.Sync:
		_, agreed = l.attendBlock(m, call)
		require(agreed)
	case ir.SyncWarp:
		l.SyncLanes(present)
	case ir.Ballot:
		l.define(op, values{l.BallotAmong(l.scalar(op.Args[0]), present)})
	case ir.Shuffle:
		// A lane that asks for an absent one takes part before it faults, since others may ask for it.
		lane := l.scalar(op.Args[0])
		ok := l.is(l.masked(l.Binary(ir.Shr, present, l.Convert(ir.U64, lane)), 1), 1)
		from := l.Select(ok, l.Convert(ir.U32, lane), l.lane)
		for i, v := range op.Results {
			l.values[v] = values{l.shuffle(nvptx.AtLane, l.scalar(op.Args[1+i]), from, present)}
		}
		l.faultUnless(ok, l.addSite(abi.FaultSite{Pos: site.Pos, Format: diag.AbsentLane}, 1), lane)
	}
}
