package lower

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/nvptx"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// A product in tensor memory is issued by one thread of its role's first warp, and in a pair by the first CTA's.

func (l *lowerer) leadsPair() *ir.Value { return l.Or(l.Bool(!l.dealt.Halved), l.is(l.rank(), 0)) }

// asIssuer builds code for that thread.
func (l *lowerer) asIssuer(build func()) {
	l.When(l.And(l.is(l.warp, 0), l.leadsPair()), func() { l.When(l.elected(), build) })
}

func (l *lowerer) commit(barrier *ir.Value) { l.Commit(l.tensor.group, barrier) }

// ringBarrier returns that of the role's n-th commit, and the parity of the phase that this ends.
func (l *lowerer) ringBarrier(n *ir.Value) (barrier, parity *ir.Value) {
	first := consumerRing
	if l.role.Multiplier {
		first = multiplierRing
	}
	return l.Add(l.signal(first), l.times(l.masked(n, ring-1), 8)), l.masked(l.Div(n, l.u32(ring)), 1)
}

// countCommit has the issuer run some code and commit, so that the role can wait for what it has started.
func (l *lowerer) countCommit(issue func()) {
	n := l.read(l.tensor.commits, 0)
	barrier, _ := l.ringBarrier(n)
	l.asIssuer(func() { issue(); l.commit(barrier) })
	l.set(l.tensor.commits, 0, l.plus(n, 1))
}

// awaitCommits waits until at most so many are still to arrive. One from before the first is of a phase that counts as ended.
func (l *lowerer) awaitCommits(pending int) {
	l.awaitPhase(l.ringBarrier(l.plus(l.read(l.tensor.commits, 0), -1-min(pending, ring-1))))
	l.SyncWarp()
	l.ResumeCells()
}

// multiply issues the instructions of an MMA or an Issue, whose sums lie at an address. Unless it adds, the first step along K overwrites them.
func (l *lowerer) multiply(op *ir.Op, sums ir.Type, address, adds *ir.Value) {
	attr, a, b := op.Attr.(ir.MMAAttr), op.Args[0], op.Args[1]
	p := nvptx.TensorProduct{Product: nvptx.Product{MMAAttr: attr, A: a.Kind(), B: b.Kind()}, Group: l.tensor.group, Rows: plan.InstructionRows(attr.Unit, sums.Dim(0))}
	var describe [2]func(row, column int) nvptx.Factor
	for outer, v := range op.Args[:2] {
		if s := v.Type.Slabs(); plan.IsShared(v) {
			p.Transposed[outer] = s.Inner == outer
			at := l.descriptors(l.scalar(v), s, s.Inner == outer)
			describe[outer] = func(row, column int) nvptx.Factor {
				return at(s.Shape.Axis(0).Apply(uint32(row)) | s.Shape.Axis(1).Apply(uint32(column)))
			}
		}
	}
	l.copyPackets(op)
	for k := 0; k < a.Type.Dim(1); k += p.Depth {
		for row := 0; row < sums.Dim(0); row += p.Rows {
			for column := 0; column < sums.Dim(1); column += p.Width {
				step := nvptx.TensorStep{
					Sums: l.plus(address, cellOffset(sums, row, column)), B: describe[1](k, column),
					Adds: l.Or(adds, l.Bool(k > 0)), Scales: l.scalesAt(op, row, column, k),
				}
				if plan.IsShared(a) {
					step.A = describe[0](row, k)
				} else {
					step.Cells = l.plus(l.tensor.base, attr.Factor+cellOffset(a.Type, row, k))
				}
				l.IssueProduct(p, step)
			}
		}
	}
}

// sumsOf returns the address of the sums of a token.
func (l *lowerer) sumsOf(token *ir.Value) *ir.Value {
	return l.plus(l.tensor.base, l.tensor.products[l.sums.Of(token)].Attr.(ir.MMAAttr).Sums)
}

// tensorProduct starts a product of the consumer. acc is the registers of the sums, or nil if they are in flight.
func (l *lowerer) tensorProduct(op *ir.Op, acc values) {
	a, t, address := op.Args[0], op.Result().Type, l.sumsOf(op.Result())
	fresh := acc != nil && !slices.ContainsFunc(acc, func(x *ir.Value) bool { return !x.IsInt(0) })
	fills := acc != nil && !fresh
	if plan.IsScaled(op) {
		l.awaitCommits(1)
		l.When(l.is(l.warp, 0), func() { l.writePackets(op) })
	} else {
		l.awaitCommits(ring - 1) // its barrier must be free
	}
	if (fills || !plan.IsShared(a)) && l.changesHands(op) {
		l.syncCells()
	}
	if fills {
		l.storeCells(op.Args[2], nvptx.SumsFragment, sumsPiece(t.Shape()), address)
	}
	if shape := a.Type.Shape(); !plan.IsShared(a) {
		piece := instructionRun(factor{kind: a.Kind(), k: shape.Axis(1)}, eighthRow(shape))
		l.storeCells(a, nvptx.FactorFragment, piece, l.plus(l.tensor.base, op.Attr.(ir.MMAAttr).Factor))
	}
	l.syncCells()
	l.countCommit(func() { l.multiply(op, t, address, l.Bool(!fresh)) })
}

// changesHands reports whether a warp may write cells for a product that another warp has last read or written.
func (l *lowerer) changesHands(op *ir.Op) bool {
	return op.Result().Type.Layout().Warp.Kernel() != 0 || slices.ContainsFunc(l.source.TensorProducts(), func(other *ir.Op) bool {
		return plan.ShareColumns(op, other) && (other.Attr != op.Attr || other.Result().Type != op.Result().Type || other.Args[0].Type != op.Args[0].Type)
	})
}

// tensorWait waits for a product of the consumer, and reads its sums unless another has them.
func (l *lowerer) tensorWait(op *ir.Op) {
	if l.awaitCommits(op.Attr.(int)); len(l.users[op.Result()]) > 0 {
		l.define(op, l.withPadding(op.Result().Type, l.loadSums(op.Result().Type, l.sumsOf(op.Args[0]))))
	}
}

// tensorPrime puts sums where a loop's product finds them.
func (l *lowerer) tensorPrime(op *ir.Op) {
	l.SyncWarp()
	l.syncCells()
	l.storeCells(op.Args[0], nvptx.SumsFragment, sumsPiece(op.Result().Type.Shape()), l.sumsOf(op.Result()))
	l.syncCells()
}
