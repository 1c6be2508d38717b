package lower

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

const (
	allLanes        = math.MaxUint32
	producerThreads = schedule.ProducerWarps * linear.Lanes
)

// kernel builds the entry: set-up, then one branch for the producer and one for the body.
func (l *lowerer) kernel() {
	p := l.plan
	l.setThread(l.below(l.special("%tid.x"), int64(p.Recipe.Threads)), p.Recipe.Threads/linear.Lanes)
	l.smem = l.Assume(l.special("smem"), ir.Fact{Max: math.MaxUint32, Multiple: 1024})
	l.declareLocals()
	if p.Recipe.Early {
		l.do("griddepcontrol.launch_dependents;")
	}
	if p.Span > 1 {
		l.openSpan()
	}
	if p.Producer == nil {
		l.blocks(p.Body)
		l.finishStores()
	} else {
		l.initRings()
		thread := l.thread
		l.branch(l.Le(l.u32(p.Warps), l.warp), func() { l.producerRole(thread) }, func() { l.bodyRole(thread) })
	}
	l.Exit(nil)
}

func (l *lowerer) producerRole(thread *ir.Value) {
	p := l.plan
	if p.ProducerRegisters != 0 {
		l.do(fmt.Sprintf("setmaxnreg.dec.sync.aligned.u32 %d;", p.ProducerRegisters))
	}
	l.setThread(l.masked(l.plus(thread, -p.Warps*linear.Lanes), producerThreads-1), schedule.ProducerWarps)
	l.startCursors(true)
	l.blocks(p.Producer)
	l.finishFills()
	l.awaitPair()
}

func (l *lowerer) bodyRole(thread *ir.Value) {
	p := l.plan
	if p.ProducerRegisters != 0 {
		l.do(fmt.Sprintf("setmaxnreg.inc.sync.aligned.u32 %d;", p.BodyRegisters))
	}
	l.setThread(l.masked(thread, p.Warps*linear.Lanes-1), p.Warps)
	l.startCursors(false)
	// The last warpgroup hands the first its first turn, and the first takes the one that is left over.
	l.when(l.And(l.Bool(p.Turns), l.Le(l.u32(p.Warps-4), l.warp)), l.passTurn)
	l.blocks(p.Body)
	l.when(l.And(l.Bool(p.Turns), l.Lt(l.warp, l.u32(4))), l.takeTurn)
	l.finishStores()
	l.awaitPair()
}

// awaitPair keeps a CTA until the other can no longer arrive at its barriers.
func (l *lowerer) awaitPair() {
	if l.paired() {
		l.clusterBarrier()
	}
}

// setThread numbers the threads of a role.
func (l *lowerer) setThread(thread *ir.Value, warps int) {
	l.thread, l.lane = thread, l.masked(thread, linear.Lanes-1)
	l.warp = l.below(l.uniform(l.Shr(thread, linear.LaneBits)), int64(warps))
}

// uniform tells the assembler, by a shuffle, that all lanes have the same x.
func (l *lowerer) uniform(x *ir.Value) *ir.Value {
	return l.shuffle("idx", x, l.u32(0), l.u32(allLanes))
}

func (l *lowerer) special(name string) *ir.Value {
	return l.eval(ir.Pure, ir.U32, "mov.u32 $0, "+name+";")
}

// header reads a field of the abi.Header.
func (l *lowerer) header(k ir.Kind, offset uintptr) *ir.Value {
	return l.eval(ir.Pure, k, fmt.Sprintf("ld.param%s $0, [header+%d];", memoryType(k, 1), offset))
}

func (l *lowerer) launch() *ir.Value { return l.header(ir.U32, unsafe.Offsetof(abi.Header{}.Launch)) }

func (l *lowerer) blockCount(axis int) *ir.Value {
	count := l.header(ir.U32, unsafe.Offsetof(abi.Header{}.Counts)+4*uintptr(axis))
	return l.Assume(count, ir.Fact{Min: 1, Max: math.MaxInt32, Multiple: 1})
}

// gridInverse is the inverse, as a divider wants it, of the number of blocks on the axes up to the given one.
func (l *lowerer) gridInverse(axis int) *ir.Value {
	return l.header(ir.U32, unsafe.Offsetof(abi.Header{}.Inverses)+4*uintptr(axis))
}

// elected is true in one lane of a warp whose lanes all get here together.
func (l *lowerer) elected() *ir.Value {
	if l.plan.Hopper {
		return l.eval(ir.Reads, ir.Bool, "elect.sync _|$0, 0xffffffff;")
	}
	return l.is(l.lane, 0)
}

// paired reports whether two CTAs run neighbouring blocks in step.
func (l *lowerer) paired() bool { return l.plan.Recipe.Cluster > l.plan.Span }

// rank is the CTA's number in its cluster.
func (l *lowerer) rank() *ir.Value {
	if l.plan.Recipe.Cluster == 0 {
		return l.u32(0)
	}
	return l.below(l.special("%cluster_ctarank"), int64(l.plan.Recipe.Cluster))
}
