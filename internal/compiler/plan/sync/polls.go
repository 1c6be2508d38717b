package sync

import (
	"math"
	"slices"

	"github.com/gotile/gotile/internal/compiler/facts"
	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Polls lets loops that may run for long give up, once the launch has faulted or is cancelled. Such a loop
// may be waiting for what a fault has ended. A trip then opens with a Poll, and a way out like any other;
// in an innermost loop, only each stretch of trips does.
func Polls(k plan.Kernel) {
	p := &poller{Kernel: k, specialized: len(k.Code().Collect(ir.MMA)) > 0 || k.AsksForProducer()}
	p.region(k.Code(), true)
}

type poller struct {
	plan.Kernel
	facts       *facts.Facts // once a loop needs them
	specialized bool         // block code may get a producer
}

// region returns the most trips that the loops of r make with no Poll.
func (p *poller) region(r *ir.Region, blockCode bool) (most int64) {
	for _, op := range r.Ops {
		var inner int64
		for _, nested := range op.Regions {
			inner = max(inner, p.region(nested, blockCode && !op.IsScope()))
		}
		if op.Code == ir.Loop {
			inner = p.loop(op, inner, blockCode)
		}
		most = max(most, inner)
	}
	return most
}

func (p *poller) loop(loop *ir.Op, inner int64, blockCode bool) (unpolled int64) {
	trips := int64(math.MaxInt64)
	c, counted := plan.CounterOf(loop)
	if counted {
		if p.facts == nil {
			p.facts = facts.Of(p.Func)
		}
		trips = c.Trips(p.facts)
	}
	switch {
	case trips <= stretch/max(inner, 1):
		return trips * max(inner, 1)
	case trips <= math.MaxUint32 && blockCode && p.specialized:
		// Roles must all leave together, which costs more. So the extents of arrays are taken as a bound here.
		return usualTrips
	case counted && c.IsPlain() && !blockCode && inner == 0:
		pollBetweenStretches(p.Kernel, loop, c)
	case blockCode && inner == 0 && loop.Holds(ir.MMA):
		countStretches(p.Kernel, loop)
	default:
		p.Before(loop.Regions[0].Ops[0], func(b *ir.Builder) { poll(b, loop, int(max(inner, 1))) })
		return 1
	}
	return stretch
}

func poll(b *ir.Builder, loop *ir.Op, trips int) {
	b.Pos = loop.Pos
	b.When(b.Op(ir.Poll, ir.PollAttr{Trips: trips}, nil, ir.Scalar(ir.Bool)).Result(), func() { b.Op(ir.Abort, nil, nil) })
}

// stretch is the most trips that a loop makes with no Poll.
const stretch = 1 << 12

// usualTrips is what a loop that an extent bounds counts for in the loop around it. A Poll in each trip of that would drain the channels.
const usualTrips = 64

// nest moves a loop's body into a new one, which it returns, with a Builder for the empty body of the old.
// The new loop starts from the old one's parameters, and is to end with their next values.
func nest(k plan.Kernel, loop *ir.Op) (inner *ir.Op, b *ir.Builder) {
	body := loop.Regions[0]
	inner = &ir.Op{Code: ir.Loop, Regions: loop.Regions, Pos: loop.Pos}
	outer := &ir.Region{Owner: loop}
	loop.Regions, body.Owner = []*ir.Region{outer}, inner
	for _, v := range body.Params {
		inner.Args = append(inner.Args, k.AddParam(outer, v.Type))
		k.AddResult(inner, v.Type)
	}
	for op := range body.All() {
		if op.Repeats(loop) {
			op.Target = inner
		}
	}
	return inner, &ir.Builder{Func: k.Func, Region: outer, Pos: loop.Pos}
}

// countStretches keeps Polls out of a loop of products, by a counter of its own.
func countStretches(k plan.Kernel, loop *ir.Op) {
	inner, b := nest(k, loop)
	body := inner.Regions[0]
	carried := slices.Clone(body.Params)
	left := k.AddParam(body, ir.Scalar(ir.U32))
	inner.Args = append(inner.Args, k.Int(ir.U32, stretch))
	var next *ir.Value
	k.Before(body.Ops[0], func(b *ir.Builder) {
		b.When(b.Eq(left, k.Int(ir.U32, 0)), func() { b.Exit(inner, carried...) })
		next = b.Sub(left, k.Int(ir.U32, 1))
	})
	for op := range body.All() {
		if op.Repeats(inner) {
			op.Args = append(slices.Clip(op.Args), next)
		}
	}
	b.Keep(inner)
	poll(b, loop, stretch)
	b.Continue(loop, inner.Results...)
}

// pollBetweenStretches keeps Polls out of a thread's innermost loop: that runs a stretch of trips at a time, in another loop.
func pollBetweenStretches(k plan.Kernel, loop *ir.Op, c plan.Counter) {
	inner, b := nest(k, loop)
	body, outer := inner.Regions[0], b.Region
	// The counter is below the bound wherever the distance counts, so that fits in an unsigned integer.
	start, kind := outer.Params[c.Param.Index], c.Param.Kind()
	distance, length := b.Convert(ir.U64, b.Sub(c.Bound, start)), b.Int(kind, stretch*int(c.Step.Int()))
	end := b.Select(b.And(b.Lt(start, c.Bound), b.Lt(b.Convert(ir.U64, length), distance)), b.Add(start, length), c.Bound)
	way, counter := c.Exit.Regions[c.Side], c.Param
	leave := way.Drain()
	b.In(way, func() {
		b.When(b.Le(c.Bound, counter), func() { b.Keep(leave...) })
		b.Exit(inner, body.Params...)
	})
	k.Before(c.Exit, func(b *ir.Builder) {
		if c.Exit.Args[0] = b.Lt(counter, end); c.Side == 0 {
			c.Exit.Args[0] = b.Le(end, counter)
		}
	})
	b.Keep(inner)
	poll(b, loop, stretch)
	b.Continue(loop, inner.Results...)
}
