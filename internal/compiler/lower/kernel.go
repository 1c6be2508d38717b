package lower

import (
	"math"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// kernel builds the entry: set-up, then a branch for each role.
func (l *lowerer) kernel() {
	l.setThread(l.below(l.ThreadID(), int64(l.Recipe.Threads)), l.Recipe.Threads/linear.Lanes)
	l.smem = l.Assume(l.SharedBase(), ir.Fact{Max: math.MaxUint32, Multiple: ir.TileAlign})
	l.declareLocals()
	if l.initSignals(); l.Recipe.Early && l.tensor == nil {
		l.LetNextLaunchStart()
	}
	if l.span > 1 {
		l.openSpan()
	}
	roles, thread, warp := l.source.Roles(), l.thread, l.warp
	if len(roles) == 1 {
		l.allocateColumns()
		l.runRole(0)
	} else {
		l.initChannels()
		l.allocateColumns()
		// The roles of a warpgroup must hand their registers over together.
		l.branch(l.Le(l.u32(l.source.Warps()), warp), func() {
			l.handOver(roles[1])
			l.specialize(1, l.source.Warps(), thread, warp)
		}, func() {
			l.handOver(roles[0])
			l.enterRole(0, 0, thread)
		})
	}
	l.Exit(nil)
}

func (l *lowerer) handOver(role *ir.Op) {
	if has, each := role.Attr.(ir.RoleAttr).Registers, l.source.RegistersEach(l.source.CTAs()); has < each {
		l.GiveRegisters(has)
	} else if has > each {
		l.TakeRegisters(has)
	}
}

// specialize deals the warps from first on to the roles from the given one on.
func (l *lowerer) specialize(number, first int, thread, warp *ir.Value) {
	roles := l.source.Roles()
	end := first + roles[number].Attr.(ir.RoleAttr).Warps
	l.branch(l.Or(l.Bool(number == len(roles)-1), l.Lt(warp, l.u32(end))),
		func() { l.enterRole(number, first, thread) },
		func() { l.specialize(number+1, end, thread, warp) })
}

func (l *lowerer) enterRole(number, firstWarp int, thread *ir.Value) {
	role := l.source.Roles()[number]
	warps := role.Attr.(ir.RoleAttr).Warps
	l.setThread(l.masked(l.plus(thread, -firstWarp*linear.Lanes), linear.Ceil(warps)*linear.Lanes-1), warps)
	l.startCursors(role)
	l.runRole(number)
}

func (l *lowerer) runRole(number int) {
	role := l.source.Roles()[number]
	l.number, l.role, l.busy = number, role.Attr.(ir.RoleAttr), extent{}
	if l.warps, l.scratch = l.role.Warps, l.source.Buffer(ir.Scratch); l.role.Producer {
		l.scratch = l.source.Buffer(ir.ProducerScratch)
	} else {
		l.declareAccumulators()
		l.declareHalves()
	}
	l.startQueues()
	// The last warpgroup hands the first its first turn, and the first takes the one that is left over.
	if l.role.PingPong {
		l.When(l.Le(l.u32(l.warps-4), l.warp), l.passTurn)
	}
	l.blocks(plan.CodeOf(role))
	if l.role.PingPong {
		l.When(l.Lt(l.warp, l.u32(4)), l.takeTurn)
	}
	// Shared memory must outlast the copies that use it, and the other CTA's arrivals at its barriers.
	if l.role.Producer {
		l.AwaitCopies()
	} else {
		l.awaitStores(0)
	}
	if l.tensor != nil {
		l.freeColumns()
	} else if l.dealt.Paired {
		l.SyncCluster(false)
	}
}

func (l *lowerer) roleThreads() int { return l.role.Warps * linear.Lanes }

// setThread numbers the threads of a role.
func (l *lowerer) setThread(thread *ir.Value, warps int) {
	l.thread, l.lane = thread, l.masked(thread, linear.Lanes-1)
	l.warp = l.below(l.uniform(l.Shr(thread, linear.LaneBits)), int64(warps))
}

// uniform tells the assembler, by a shuffle, that all lanes have the same x.
func (l *lowerer) uniform(x *ir.Value) *ir.Value {
	return l.shuffle(nvptx.AtLane, x, l.u32(0), l.u32(nvptx.AllLanes))
}

func (l *lowerer) launch() *ir.Value { return l.Header(ir.U32, unsafe.Offsetof(abi.Header{}.Launch)) }

func (l *lowerer) blockCount(axis int) *ir.Value {
	count := l.Header(ir.U32, unsafe.Offsetof(abi.Header{}.Counts)+4*uintptr(axis))
	return l.Assume(count, ir.Fact{Min: 1, Max: math.MaxInt32, Multiple: 1})
}

// gridInverse is the inverse, as a divider wants it, of the number of blocks on the axes up to the given one.
func (l *lowerer) gridInverse(axis int) *ir.Value {
	return l.Header(ir.U32, unsafe.Offsetof(abi.Header{}.Inverses)+4*uintptr(axis))
}

// elected is true in one lane of a warp whose lanes all get here together.
func (l *lowerer) elected() *ir.Value {
	if l.Target.Has(target.Elect) {
		return l.Elect()
	}
	return l.is(l.lane, 0)
}

// rank is the CTA's number in its cluster.
func (l *lowerer) rank() *ir.Value {
	if l.Recipe.ClusterCTAs == 0 {
		return l.u32(0)
	}
	return l.below(l.ClusterRank(), int64(l.Recipe.ClusterCTAs))
}
