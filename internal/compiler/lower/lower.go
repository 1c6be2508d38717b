// Package lower turns a scheduled block into the code of one GPU thread. A tile
// becomes the registers that the thread holds of it; memory, barriers and tensor
// cores become inline PTX. The choices are the Plan's.
package lower

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/schedule"
	"github.com/gotile/gotile/internal/ir"
)

// values is what a thread holds of a block-level value: a scalar, the registers
// of a tile, the address of a tile in a ring, or the banks of a running product.
type values = []*ir.Value

type lowerer struct {
	*ir.Builder
	plan    *schedule.Plan
	users   map[*ir.Value][]*ir.Op
	values  map[*ir.Value]values
	packed  map[*ir.Value]func() values // loaded tiles, unpacked and converted only at their use: loads then overlap, in fewer registers
	targets map[*ir.Op]*ir.Op
	scope   *scope

	thread, lane, warp *ir.Value // U32s, counted within the body or the producer
	smem, locals       *ir.Value
	localOffsets       map[*ir.Op]int
	block              blockIDs
	cursors            map[*schedule.Ring]*ir.Value
	loads              map[*schedule.Slot]*ir.Op
	fenced             map[*schedule.Slot]*ir.Value
	busy, taken        extent // of scratch: what some thread may still be reading, and what is being written
	idle               bool   // the CTA has no block of its own, and only keeps its rings turning
	opening            bool   // the other CTAs of a span may not have started yet
	mailboxes          int    // used so far
	sites              map[*ir.Op]int
}

// Run returns the thread-level form of a kernel.
func Run(p *schedule.Plan) *ir.Func {
	f := ir.NewFunc(p.Name, p.Signature)
	f.Recipe, f.Notes = p.Recipe, p.Notes
	l := &lowerer{
		Builder: ir.NewBuilder(f),
		plan:    p,
		users:   ir.Uses(p.Func),
		values:  map[*ir.Value]values{},
		packed:  map[*ir.Value]func() values{},
		targets: map[*ir.Op]*ir.Op{},
		loads:   map[*schedule.Slot]*ir.Op{},
		sites:   map[*ir.Op]int{},
	}
	l.kernel()
	return f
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
	for _, op := range ops {
		if l.Done() {
			return // after a check that always fails
		}
		if op.Pos.IsValid() {
			l.Pos = op.Pos
		}
		if l.opening && op.Owner() == nil && mayUseScratch(op) {
			l.awaitSpan()
		}
		l.op(op)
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
	case ir.Shared:
		l.sharedArray(op)
	case ir.Table:
		l.table(op)
	case ir.Local:
		l.define(op, values{l.plus(l.locals, l.localOffsets[op])})

	case ir.Threads:
		l.threads(op)
	case ir.Sync, ir.SyncWarp, ir.Ballot, ir.Shuffle:
		l.meet(op)

	case ir.Splat, ir.Iota, ir.Reshape, ir.Broadcast, ir.Permute, ir.Item:
		l.define(op, l.rearrange(op))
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
	case ir.TileLoad:
		l.tileLoad(op)
	case ir.TileStore:
		l.tileStore(op)
	case ir.TileAdd:
		l.tileAdd(op)
	case ir.Gather, ir.Scatter, ir.ScatterAdd:
		l.indexed(op)
	case ir.Scheduled:
		l.scheduled(op)

	case ir.Asm:
		types := each(len(op.Results), func(i int) ir.Type { return op.Results[i].Type })
		l.defineScalars(op.Results, l.Op(ir.Asm, op.Attr, l.scalars(op.Args), types...).Results...)
	default:
		l.define(op, values{l.arithmetic(op)})
	}
}

func (l *lowerer) scheduled(op *ir.Op) {
	switch attr := op.Attr.(type) {
	case schedule.Barrier:
		l.barrier()
	case schedule.Relayout:
		l.relayoutOp(op)
	case schedule.Afresh:
		l.afresh(op, attr.Pass)
	case schedule.Fill:
		if l.idle {
			l.skip(attr.Slot)
		} else {
			l.fill(attr.Slot, attr.Load)
		}
	case schedule.Acquire:
		stage := l.acquire(attr.Ring)
		for i, slot := range attr.Ring.Slots {
			l.values[op.Results[i]] = values{l.slotAddress(slot, stage)}
		}
	case schedule.Release:
		l.release(attr.Ring, l.cursor(attr.Ring, current), l.Bool(true))
	case schedule.Hold:
		l.setCursor(attr.Ring, held, l.cursor(attr.Ring, current))
	case schedule.ReleaseHeld:
		l.releaseHeld(attr.Ring)
	case schedule.RefreshMap:
		l.fenceTensorMap(l.tensorMap(attr.Map, op.Args[0]))
	case schedule.TakeTurn:
		l.takeTurn()
	case schedule.PassTurn:
		l.passTurn()
	case schedule.Wait:
		l.waitForProducts(op, attr.Pending)
	default:
		panic(fmt.Sprintf("cannot lower %T", attr))
	}
}

// note adds a line to Explain.
func (l *lowerer) note(op *ir.Op, format string, args ...any) {
	l.Notes = append(l.Notes, ir.Note{Pos: op.Pos, Text: fmt.Sprintf(format, args...)})
}
