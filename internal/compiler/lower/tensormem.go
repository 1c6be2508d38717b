package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// tensorMemory is a CTA's allocation, and the place of the role in hand in what passes through it.
type tensorMemory struct {
	group             nvptx.Group
	columns, scaleSet int
	signals           int       // the offset of that buffer
	base              *ir.Value // its address
	// commits is a bank that counts the role's own. They arrive at a ring of barriers, each in turn.
	commits      *ir.Value
	accumulators map[*ir.Value]*channel
	products     map[*ir.Value]*ir.Op // one of each bank
}

// The places in the buffer of signals.
const (
	ring = 4 // barriers

	addressWord         = 0
	consumerRing        = 16
	multiplierRing      = consumerRing + 8*ring
	packetBarriers      = multiplierRing + 8*ring // two, at which the second CTA of a pair says that it has written a set
	accumulatorBarriers = 128
	packets             = ir.TileAlign
)

func (l *lowerer) signal(offset int) *ir.Value { return l.plus(l.smem, l.tensor.signals+offset) }

// queueOf gives the i-th accumulator barriers like a channel's.
func (l *lowerer) queueOf(i int) *channel {
	const room = 2 * 2 * 8
	stages := l.source.Accumulators()[i].Attr.(ir.AccumulatorAttr).Stages
	return &channel{ChannelAttr: ir.ChannelAttr{Stages: stages, Barriers: l.tensor.signals + accumulatorBarriers + i*room}}
}

// initSignals sets up the barriers of a kernel that has tensor memory. Sums are full after a commit,
// and empty when the consumers of the whole group have read them.
func (l *lowerer) initSignals() {
	columns := l.source.Columns()
	if columns == 0 {
		return
	}
	l.tensor = &tensorMemory{group: 1, columns: columns, scaleSet: l.source.ScaleSet(), signals: l.source.Buffer(ir.Signals).Offset}
	if l.dealt.Halved {
		l.tensor.group = ir.Pair
	}
	l.When(l.is(l.thread, 0), func() {
		for i := range 2*ring + 2 {
			l.InitBarrier(l.signal(consumerRing+8*i), 1)
		}
		for i := range l.source.Accumulators() {
			c := l.queueOf(i)
			for stage := range c.Stages {
				l.InitBarrier(l.fullBarrier(c, l.u32(stage)), 1)
				l.InitBarrier(l.emptyBarrier(c, l.u32(stage)), l.warps*int(l.tensor.group))
			}
		}
		l.PublishBarriers()
	})
}

// allocateColumns is for the whole CTA, before it parts into roles. Only then may the next launch start: that
// could otherwise take the columns, and keep them while it waits for this one.
func (l *lowerer) allocateColumns() {
	if l.tensor == nil {
		return
	}
	l.SyncWarp()
	l.When(l.is(l.warp, 0), func() { l.AllocateColumns(l.tensor.group, l.signal(addressWord), l.tensor.columns) })
	l.FenceCells()
	l.SyncCTA()
	l.ResumeCells()
	if l.Recipe.Early {
		l.LetNextLaunchStart()
	}
}

// startQueues is for a role that begins. The multiplier is a phase ahead: at first, every stage is empty.
func (l *lowerer) startQueues() {
	t := l.tensor
	if t == nil || l.role.Producer && !l.role.Multiplier {
		return
	}
	t.base, t.commits = l.uniform(l.ldScalar(nvptx.Shared, ir.U32, l.signal(addressWord))), l.bank(l.u32(0))
	t.accumulators, t.products = map[*ir.Value]*channel{}, l.sums.Products(l.source.Code())
	for i, op := range l.source.Accumulators() {
		c := l.queueOf(i)
		c.cursor, t.accumulators[op.Result()] = l.bank(l.u32(0), l.Convert(ir.U32, l.Bool(l.role.Multiplier))), c
	}
}

// freeColumns is where each role ends, whatever became of its blocks: a fault or a cancellation only leaves one of those.
// It may leave products of the multiplier that nobody has waited for.
func (l *lowerer) freeColumns() {
	if l.role.Multiplier {
		l.When(l.is(l.warp, 0), func() {
			l.countCommit(func() {})
			l.awaitCommits(0)
		})
	}
	l.SyncWarp()
	if l.FenceCells(); l.dealt.Paired {
		l.SyncCluster(false)
	} else {
		l.SyncCTA()
	}
	if !l.role.Producer {
		l.ResumeCells()
		l.When(l.is(l.warp, 0), func() { l.FreeColumns(l.tensor.group, l.tensor.base, l.tensor.columns) })
	}
}

// syncCells makes the consumer's warps wait for each other, and for each other's uses of tensor memory.
func (l *lowerer) syncCells() {
	l.FenceCells()
	l.SyncWarps(l.roleBarrier(), l.roleThreads())
	l.ResumeCells()
}

// cellOffset returns how far an element of a matrix in tensor memory lies from the first.
func cellOffset(t ir.Type, row, column int) int {
	return int(plan.LaneOf(t.Dim(0)).Apply(uint32(row)))<<16 + row/plan.TensorLanes*plan.RowColumns(t) + column*t.Kind.Size()/4
}

// strips returns those that a warp holds of a matrix at an address, and the first index of each 4 registers of a thread.
// piece has the index bits within those.
func (l *lowerer) strips(t ir.Type, piece linear.Map, address *ir.Value) (strips []nvptx.Strip, firsts []uint32) {
	const longest = 8 // pieces
	shape, layout := t.Shape(), t.Layout()
	offset := func(index uint32) int {
		return cellOffset(t, int(shape.Coordinate(0).Apply(index)), int(shape.Coordinate(1).Apply(index)))
	}
	for i, bit := range layout.Warp {
		address = l.Add(address, l.times(l.masked(l.Shr(l.warp, i), 1), offset(bit)))
	}
	firsts = shape.Held(layout.Register.Without(piece.Mask()))
	for rest := firsts; len(rest) > 0; {
		n := 1
		for n < min(len(rest), longest) && offset(rest[n]) == offset(rest[0])+8*n {
			n++
		}
		n = linear.Floor(n)
		strips, rest = append(strips, nvptx.Strip{Address: l.plus(address, offset(rest[0])), Registers: 4 * n}), rest[n:]
	}
	return strips, firsts
}

// sumsPiece lists the sums that a thread has of 16 rows and 8 columns.
func sumsPiece(shape linear.Shape) linear.Map {
	return slices.Concat(shape.Axis(1)[:1], eighthRow(shape))
}

// loadSums reads the registers that are made of a tile, in order.
func (l *lowerer) loadSums(t ir.Type, address *ir.Value) values {
	strips, _ := l.strips(t, sumsPiece(t.Shape()), address)
	return l.LoadSums(t.Kind, strips)
}

// storeCells writes a tile from the first of the warps that hold copies of it.
func (l *lowerer) storeCells(v *ir.Value, as nvptx.Fragment, piece linear.Map, address *ir.Value) {
	f := l.fragment(v)
	strips, firsts := l.strips(v.Type, piece, address)
	var words values
	for _, first := range firsts {
		words = append(words, l.pack(f.along(piece, first))...)
	}
	l.SyncWarp()
	l.when(l.is(l.masked(l.warp, int(f.layout.Warp.Kernel())), 0), func() { l.StoreCells(as, strips, words) })
}
