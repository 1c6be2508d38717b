package lower

import (
	"math"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// blockIDs identifies the block that is running.
type blockIDs struct {
	ids   [3]*ir.Value // I64s
	index *ir.Value    // U32, as in abi.Status
}

// blocks runs body for each block that this CTA is dealt. A turn is a block, or a pair of neighbours along axis 0.
func (l *lowerer) blocks(body *ir.Region) {
	size := l.u32(max(1, l.Recipe.ClusterCTAs) / l.span) // of a turn
	nx, ny := l.Div(l.Add(l.blockCount(0), l.plus(size, -1)), size), l.blockCount(1)
	place := l.order(nx, ny, l.Div(l.u32(l.dealt.Band), size))
	first := l.Div(l.CTAID(), l.times(size, l.span))
	var trips *ir.Value
	if len(body.Collect(ir.Poll)) > 0 { // they count on from block to block
		trips, l.jointTrips = l.bank(l.u32(0)), l.bank(l.u32(hostPeriod-256)) // the first look comes early, so that short tests reach one
	}
	if !l.Recipe.Persistent {
		l.runBlock(body, trips, place(l.below(first, math.MaxInt32)))
		return
	}
	total := l.Mul(l.Mul(nx, ny), l.blockCount(2))
	next := func(turn *ir.Value) *ir.Value { return l.Add(turn, l.Div(l.CTACount(), size)) }
	if l.Recipe.Tickets {
		phase := l.bank(l.u32(0))
		next = func(*ir.Value) *ir.Value { return l.nextTicket(phase, total) }
	}
	loop := l.Op(ir.Loop, nil, values{first})
	l.In(loop.AddRegion(), func() {
		turn := l.AddParam(l.Region, first.Type)
		l.When(l.Le(total, turn), func() { l.Exit(loop) })
		l.forgetScratch()
		l.runBlock(body, trips, place(l.below(turn, math.MaxInt32)))
		l.Continue(loop, next(turn))
	})
}

// runBlock runs body for this CTA's block of the turn at the given coordinates.
// The last pair along axis 0 may lack a block. That CTA then only keeps its channels turning.
func (l *lowerer) runBlock(body *ir.Region, trips *ir.Value, at values) {
	nx, ny, present := l.blockCount(0), l.blockCount(1), l.Bool(true)
	if l.dealt.Paired {
		x := l.Add(l.times(at[0], ir.Pair), l.rank())
		present, at[0] = l.Lt(x, nx), l.Min(x, l.plus(nx, -1))
	}
	l.block.index = l.Add(at[0], l.Mul(nx, l.Add(at[1], l.Mul(ny, at[2]))))
	for axis, id := range at {
		l.block.ids[axis] = l.Convert(ir.I64, l.below(id, math.MaxInt32))
	}
	for _, load := range plan.EarlyLoads(l.source) {
		l.awaitsAfter, l.Recipe.ReadsEarly = load, append(l.Recipe.ReadsEarly, load.Access().Window.Array.Index)
	}
	if l.Recipe.Early && l.awaitsAfter == nil {
		l.AwaitLastLaunch()
	}
	l.branch(l.Or(present, l.Bool(l.role.Producer)), func() {
		l.joining(func() { l.inScope(&scope{trips: trips}, body) })
	}, func() {
		l.idle = true
		for _, role := range l.source.Producers() {
			l.inScope(&scope{}, plan.CodeOf(role))
		}
		l.idle = false
	})
}

// divider divides U32s below 2³¹ by a multiplication, since each block does so while its tensor cores idle.
type divider struct {
	by      *ir.Value
	inverse *ir.Value // (2³²-1)/by
}

func (l *lowerer) divider(by *ir.Value) divider { return divider{by, l.Div(l.u32(math.MaxUint32), by)} }

func (l *lowerer) divide(x *ir.Value, d divider) (quotient, rest *ir.Value) {
	quotient = l.MulHigh(x, d.inverse) // at most 1 short
	quotient = l.Add(quotient, l.Convert(ir.U32, l.Le(d.by, l.Sub(x, l.Mul(quotient, d.by)))))
	return quotient, l.Sub(x, l.Mul(quotient, d.by))
}

// order returns a function from a turn to coordinates in a grid of nx by ny by any.
// Unless group is 0, axis 0 is cut into bands, and each band runs through axis 1, or the reverse.
func (l *lowerer) order(nx, ny, group *ir.Value) func(turn *ir.Value) values {
	row, plane := divider{nx, l.gridInverse(0)}, divider{l.Mul(nx, ny), l.gridInverse(1)}
	if l.dealt.Paired {
		row, plane = l.divider(row.by), l.divider(plane.by)
	}
	if l.dealt.Across {
		nx, ny = ny, nx
	}
	if group.IsInt(0) {
		return func(turn *ir.Value) values {
			z, rest := l.divide(turn, plane)
			y, x := l.divide(rest, row)
			return values{x, y, z}
		}
	}
	band, lastRow := l.divider(l.Mul(l.Min(group, nx), ny)), l.divider(l.Max(l.Rem(nx, group), l.u32(1)))
	return func(turn *ir.Value) values {
		z, rest := l.divide(turn, plane)
		first, rest := l.divide(rest, band)
		first = l.Mul(first, group)
		y, x := l.divide(rest, lastRow)
		whole := l.Le(l.Add(first, group), nx)
		if x, y = l.Add(first, l.Select(whole, l.Rem(rest, group), x)), l.Select(whole, l.Div(rest, group), y); l.dealt.Across {
			return values{y, x, z}
		}
		return values{x, y, z}
	}
}
