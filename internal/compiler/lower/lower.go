// Package lower turns a scheduled kernel into the code of one GPU thread. A tile becomes the
// registers that the thread holds of it, and each operation the instructions of package nvptx.
// The choices stand in the IR; what is left here follows from them.
package lower

import (
	"sync"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/memory"
	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// values is what a thread holds of a scheduled value: a scalar, the registers of a
// tile, the address of a tile in shared memory, or the banks of a running product.
type values = []*ir.Value

type lowerer struct {
	nvptx.Builder
	source plan.Kernel
	memory memory.Map
	facts  func() *facts.Facts
	users  map[*ir.Value][]*ir.Op
	span   int
	dealt  ir.BlocksAttr

	values  map[*ir.Value]values
	packed  map[*ir.Value]func() values // loaded tiles, unpacked and converted only at their use: loads then overlap, in fewer registers
	held    []heldLoad                  // those that have yet to be made
	targets map[*ir.Op]*ir.Op
	kept    map[keptKey]*ir.Value
	sums    accumulators
	tensor  *tensorMemory // nil if the kernel has none
	sites   map[*ir.Op]int
	scope   *scope

	role               ir.RoleAttr
	number             int // of the role; the consumer is 0
	warps              int // of the role
	scratch            ir.BufferAttr
	jointTrips         *ir.Value // a bank that counts for joint Polls
	thread, lane, warp *ir.Value // U32s, counted within the role
	smem, locals       *ir.Value
	localOffsets       map[*ir.Op]int
	block              blockIDs
	join               *join // nil if there is none
	channels           map[*ir.Value]*channel
	fenced             map[*ir.Op]*ir.Value // for each load from a list: a bank with the tensor map that it last used
	mailTurns          map[*ir.Op]*ir.Value // for each Reduce with a mailbox in a loop: a bank that counts its exchanges
	busy, taken        extent               // of scratch: what some thread may still be reading, and what is being written
	multiplied         bool                 // since the last barrier, so that some warp may still be reading a factor
	usesScratch        map[*ir.Op]bool
	awaitsAfter        *ir.Op // the load after which the block has yet to wait for the launch ahead
	idle               bool   // the CTA has no block of its own, and only keeps its channels turning
	opening            bool   // the other CTAs of a span may not have started yet
}

// Run returns the thread-level form of a kernel.
func Run(k plan.Kernel) *ir.Func {
	f := ir.NewFunc(k.Name, k.Signature)
	f.Level, f.Hints, f.Recipe, f.Notes = ir.ThreadLevel, k.Hints, recipeOf(k), k.Notes
	l := &lowerer{
		Builder: nvptx.Builder{Builder: ir.NewBuilder(f), Target: k.Target},
		source:  k, memory: memory.Of(k.Body), users: ir.Uses(k.Func),
		facts: sync.OnceValue(func() *facts.Facts { return facts.Of(k.Func) }),
		warps: k.Warps(), span: k.Span(), dealt: k.Blocks(),
		values:      map[*ir.Value]values{},
		packed:      map[*ir.Value]func() values{},
		targets:     map[*ir.Op]*ir.Op{},
		kept:        map[keptKey]*ir.Value{},
		usesScratch: map[*ir.Op]bool{},
		sites:       map[*ir.Op]int{},
	}
	l.declareJoin()
	l.kernel()
	return f
}

// recipeOf adds to a kernel's recipe what its roles say of the launch.
func recipeOf(k plan.Kernel) abi.Recipe {
	r, dealt := k.Recipe, k.Blocks()
	r.Threads, r.Persistent, r.Tickets, r.ClusterCTAs = k.CTAWarps()*linear.Lanes, dealt.Persistent, dealt.Tickets, dealt.Span
	if dealt.Paired {
		r.ClusterCTAs = ir.Pair
	}
	return r
}

// get returns what the thread holds of v.
func (l *lowerer) get(v *ir.Value) values {
	if v.IsConst() {
		return values{l.Const(l.kind(v), v.Bits)}
	}
	if unpack := l.packed[v]; unpack != nil {
		return unpack()
	}
	return l.values[v]
}

func (l *lowerer) scalar(v *ir.Value) *ir.Value { return l.get(v)[0] }

func (l *lowerer) scalars(vs []*ir.Value) values {
	return each(len(vs), func(i int) *ir.Value { return l.scalar(vs[i]) })
}

// tiles returns the registers of each of vs.
func (l *lowerer) tiles(vs []*ir.Value) []values {
	return each(len(vs), func(i int) values { return l.get(vs[i]) })
}

// define sets op's results.
func (l *lowerer) define(op *ir.Op, results ...values) {
	for i, v := range op.Results {
		l.values[v] = results[i]
	}
}

func (l *lowerer) defineScalars(vs []*ir.Value, scalars ...*ir.Value) {
	for i, v := range vs {
		l.values[v] = values{scalars[i]}
	}
}

// each returns f(0), ..., f(n-1).
func each[T any](n int, f func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = f(i)
	}
	return all
}

func (l *lowerer) ops(ops []*ir.Op) {
	defer func(opening bool) { l.opening = opening }(l.opening)
	for _, op := range ops {
		if l.Done() {
			return // after a check that always fails
		}
		if op.Code != ir.TileLoad && op.Code != ir.Arg && !op.Code.IsArithmetic() {
			l.finishLoads()
		}
		if op.Pos.IsValid() {
			l.Pos = op.Pos
		}
		if l.opening {
			l.awaitSpan(op)
		}
		if l.op(op); op == l.awaitsAfter {
			l.AwaitLastLaunch()
			l.awaitsAfter = nil
		}
	}
}

func (l *lowerer) op(op *ir.Op) {
	switch op.Code {
	case ir.Block, ir.If, ir.Loop:
		l.control(op)
	case ir.Exit, ir.Continue:
		l.jump(op)
	case ir.Abort:
		l.abort()
	case ir.Check:
		l.check(op)
	case ir.Print:
		l.print(op)

	case ir.BlockID:
		l.define(op, values{l.block.ids[op.Attr.(int)]})
	case ir.BlockCount:
		l.define(op, values{l.Convert(ir.I64, l.blockCount(op.Attr.(int)))})
	case ir.Arg:
		l.arg(op)
	case ir.Element, ir.Load:
		l.load(op)
	case ir.Store:
		l.store(op)
	case ir.Atomic:
		l.atomic(op)
	case ir.Now:
		l.define(op, values{l.once(ir.I64, l.Now)})
	case ir.Shared:
		l.sharedArray(op)
	case ir.Table:
		l.define(op, values{l.Table(op.Attr.(string))})
	case ir.Local:
		l.define(op, values{l.plus(l.locals, l.localOffsets[op])})

	case ir.Threads:
		l.threads(op)
	case ir.Sync, ir.SyncWarp, ir.Ballot, ir.Shuffle:
		l.meet(op)

	case ir.Splat, ir.Iota, ir.Reshape, ir.Broadcast, ir.Permute, ir.Item:
		l.define(op, l.rearrange(op))
	case ir.Repack:
		l.define(op, l.repack(op))
	case ir.Extend:
		l.define(op, l.extend(op))
	case ir.Map:
		l.mapTiles(op)
	case ir.Reduce:
		l.reduce(op)
	case ir.Scan:
		l.scan(op)
	case ir.Sort:
		l.sort(op)
	case ir.MMA:
		l.product(op)
		l.endReading(op)
	case ir.TileLoad:
		l.tileLoad(op)
	case ir.TileStore, ir.TileAdd:
		if staged := ir.Attr[ir.AccessAttr](op).Staged; staged != nil {
			l.stagedStore(op, staged)
		} else if op.Code == ir.TileStore {
			l.tileStore(op)
		} else {
			l.tileAdd(op)
		}
	case ir.Gather, ir.Scatter, ir.ScatterAdd:
		l.indexed(op)
	case ir.Arrive:
		l.arrive(op)
	case ir.Fetch:
		l.fetch(op)

	case ir.Produce:
		l.produce(op)
	case ir.Consume:
		l.consume(op)
	case ir.Release:
		l.releaseAny(op)
	case ir.Stash:
		l.stash(op)
	case ir.SharedView:
		l.define(op, l.get(op.Args[0]))
	case ir.Relayout:
		l.relayout(op)
	case ir.Opaque:
		l.opaque(op)
	case ir.Prime:
		l.prime(op)
	case ir.Wait:
		l.wait(op)
		l.endReading(op)
	case ir.Issue:
		l.issue(op)
	case ir.Send:
		l.send(op)
	case ir.Receive:
		l.receive(op)
	case ir.Rank:
		l.define(op, values{l.Convert(ir.I64, l.rank())})
	case ir.Barrier:
		l.barrier()
	case ir.TakeTurn:
		l.takeTurn()
	case ir.PassTurn:
		l.passTurn()
	case ir.RefreshMap:
		l.RefreshMap(l.tensorMap(op.Attr.(int), op.Args[0]))
	case ir.Poll:
		l.poll(op)

	case ir.Asm:
		types := each(len(op.Results), func(i int) ir.Type { return op.Results[i].Type })
		l.defineScalars(op.Results, l.Op(ir.Asm, op.Attr, l.scalars(op.Args), types...).Results...)
	default:
		l.define(op, values{l.arithmetic(op)})
	}
}
