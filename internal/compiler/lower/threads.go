package lower

import (
	"fmt"
	"go/token"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// threads deals the ids of a Threads out to the GPU's threads.
func (l *lowerer) threads(op *ir.Op) {
	n, own := l.scalar(op.Args[0]), l.Convert(ir.I64, l.thread)
	run := func(id *ir.Value, m *meetings) {
		l.inScope(&scope{op: op, threadID: id, meetings: m}, op.Regions[0], id)
	}
	switch {
	case schedule.Meets(op):
		m := newMeetings(op, int(n.Int()))
		l.When(l.Lt(l.thread, l.u32(m.threads)), func() {
			l.When(l.Lt(own, n), func() { run(own, m) })
			l.drain(m)
		})
		l.barrier() // nobody may start the next Threads on the same hardware barrier
	case n.IsConst() && n.Int() <= int64(l.plan.Warps*warpSize):
		l.When(l.Lt(own, n), func() { run(own, nil) })
	default:
		l.count(own, n, l.plan.Warps*warpSize, nil, func(id *ir.Value, _ values) values {
			run(id, nil)
			return nil
		})
	}
}

// meetings is how the threads of one body wait for each other. Hardware waits
// for a fixed set of threads, so those that have returned stay behind and attend
// each meeting, as absent, until all are.
type meetings struct {
	threads         int // rounded up to whole warps
	ofBlock, ofWarp bool
	calls           map[call]int // numbered from 1, times 2, plus 1 for Sync
	mayDiffer       bool         // threads may come to different calls
}

// call identifies a meeting in the source, which unrolling may have copied.
type call struct {
	pos      token.Position
	code     ir.Code
	operands string
}

func callOf(op *ir.Op) call {
	return call{op.Pos, op.Code, fmt.Sprint(each(len(op.Args), func(i int) ir.Type { return op.Args[i].Type }))}
}

func newMeetings(threads *ir.Op, n int) *meetings {
	m := &meetings{threads: (n + warpSize - 1) &^ (warpSize - 1), calls: map[call]int{}}
	divergent := schedule.Divergent(threads)
	for op := range threads.All() {
		if !schedule.IsMeeting(op) {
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
	ballot := func(x *ir.Value) *ir.Value {
		return l.eval(ir.Writes, ir.U32, "vote.sync.ballot.b32 $0, $1, 0xffffffff;", x)
	}
	present, at, agreed = ballot(l.Bool(call != 0)), l.u32(0), l.Bool(true)
	if m.mayDiffer || m.ofBlock {
		at = l.eval(ir.Writes, ir.U32, "redux.sync.max.u32 $0, $1, 0xffffffff;", l.u32(call))
	}
	if m.mayDiffer {
		agreed = l.Eq(present, ballot(l.And(l.Bool(call != 0), l.is(at, call))))
	}
	return present, at, agreed
}

// attendBlock meets all threads at a Sync. It returns how many are present, and
// whether they agree on each bit of the call.
func (l *lowerer) attendBlock(m *meetings, call int) (present, agreed *ir.Value) {
	count := func(x bool) *ir.Value {
		return l.eval(ir.Writes, ir.U32, fmt.Sprintf("barrier.red.popc.u32 $0, %d, %d, $1;", threadsBarrier, m.threads), l.Bool(x))
	}
	present, agreed = count(call != 0), l.Bool(true)
	for bit := 2; m.mayDiffer && bit <= 2*len(m.calls); bit *= 2 {
		set := count(call&bit != 0)
		agreed = l.And(agreed, l.Or(l.is(set, 0), l.Eq(set, present)))
	}
	return present, agreed
}

// drain attends the meetings of the threads that are still running.
func (l *lowerer) drain(m *meetings) {
	if m.ofWarp {
		l.until(func() *ir.Value {
			present, at, agreed := l.attendWarp(m, 0)
			l.when(l.And(agreed, l.is(l.masked(at, 1), 1)), func() { l.attendBlock(m, 0) })
			return l.is(present, 0)
		})
	}
	if m.ofBlock {
		l.until(func() *ir.Value {
			present, _ := l.attendBlock(m, 0)
			return l.is(present, 0)
		})
	}
}

// meet lowers Sync and the warp functions.
func (l *lowerer) meet(op *ir.Op) {
	m, site := l.scope.meetings, op.Attr.(abi.FaultSite)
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
		l.do("bar.warp.sync $0;", present)
	case ir.Ballot:
		l.define(op, values{l.eval(ir.Writes, ir.U32, "vote.sync.ballot.b32 $0, $1, $2;", l.scalar(op.Args[0]), present)})
	case ir.Shuffle:
		// A lane that asks for an absent one takes part before it faults, since others may ask for it.
		lane := l.scalar(op.Args[0])
		ok := l.is(l.masked(l.Binary(ir.Shr, present, l.Convert(ir.U64, lane)), 1), 1)
		from := l.Select(ok, l.Convert(ir.U32, lane), l.lane)
		for i, v := range op.Results {
			l.values[v] = values{l.shuffle("idx", l.scalar(op.Args[1+i]), from, present)}
		}
		l.faultUnless(ok, l.addSite(abi.FaultSite{Pos: site.Pos, Format: diag.AbsentLane}, 1), lane)
	}
}
