package pipeline

import (
	"maps"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// reorder puts a run in the order of a schedule with no lags, and reports whether that is another.
func (s *schedule) reorder(run []*ir.Op) (changed bool) {
	for i, n := range s.order {
		changed, run[i] = changed || run[i] != n.Op, n.Op
		if n.takes != nil && n.takes.Result() == n.Args[2] {
			n.Args[2] = n.takes.Args[0]
		}
	}
	return changed
}

// expand puts in the loop's place its first trip, less what lags, unless it can be primed, and a loop whose
// each pass finishes one trip and starts the next. Each way out of that finishes one first.
func (s *schedule) expand() {
	for _, n := range s.nodes {
		if n.Code == ir.Release {
			ir.Edit(n.Args[0].Def, func(c *ir.ChannelAttr) { c.Stages = max(c.Stages, s.stagesFor(n)) })
		}
	}
	e := &expansion{schedule: s, params: s.loop.Regions[0].Params}
	e.findCarried()
	s.Before(s.loop, func(b *ir.Builder) {
		if e.canBePrimed() {
			loop := b.Op(ir.Loop, nil, e.prime(b))
			e.succeed(loop)
			b.In(loop.AddRegion(), func() { e.pass(b, loop) })
			return
		}
		whole := b.Op(ir.Block, nil, nil)
		e.succeed(whole)
		b.In(whole.AddRegion(), func() {
			loop := b.Op(ir.Loop, nil, e.firstTrip(b, whole), whole.ExitTypes()...)
			b.In(loop.AddRegion(), func() { e.pass(b, loop) })
			b.Exit(whole, loop.Results...)
		})
	})
	s.loop.Remove()
}

// An expansion copies the Ops of two trips, each under a Mapping of its own.
type expansion struct {
	*schedule
	params  []*ir.Value
	carried []*ir.Value // what the trip that is started leaves for the pass that finishes it
}

func (e *expansion) isLate(v *ir.Value) bool {
	return e.of[v.Def] != nil && e.lags[e.of[v.Def].index] > 0
}

func (e *expansion) findCarried() {
	needed := slices.Clone(e.fence.Args)
	for _, n := range e.order {
		if e.lags[n.index] > 0 {
			needed = append(needed, n.Inputs()...)
			if n.takes != nil && n.takes.Result() == n.Args[2] {
				needed = append(needed, n.takes.Args[0])
			}
		}
	}
	for _, v := range needed {
		if v.Home() == e.loop.Regions[0] && !e.isLate(v) && !slices.Contains(e.carried, v) {
			e.carried = append(e.carried, v)
		}
	}
}

// succeed gives op the results of the loop.
func (e *expansion) succeed(op *ir.Op) {
	op.Results, e.live[op] = e.loop.Results, e.live[e.loop]
	for _, v := range op.Results {
		v.Def = op
	}
}

// canBePrimed reports whether all that lags is waits and releases, which can do without a trip before them.
// That saves a copy of the trip, which the assembler is slow over. With several products, the copy is worth more.
func (e *expansion) canBePrimed() bool {
	return len(e.loop.Regions[0].Collect(ir.MMA)) == 1 &&
		!slices.ContainsFunc(e.nodes, func(n *node) bool { return e.lags[n.index] > 0 && n.Code != ir.Wait && n.Code != ir.Release }) &&
		!slices.ContainsFunc(e.fence.Args, func(v *ir.Value) bool { return v.Home() != e.loop.Regions[0] }) &&
		!slices.ContainsFunc(e.carried, func(v *ir.Value) bool { return v.Kind() != ir.Stage && e.initial(v) == nil })
}

// initial returns what the loop starts with in place of a value, or of the sums of a token, that a trip hands on. It is nil unless that is one value.
func (e *expansion) initial(v *ir.Value) (first *ir.Value) {
	for i, next := range e.fence.Args {
		if next != v && !(next.Is(ir.Wait) && next.Def.Args[0] == v) {
			continue
		} else if first != nil {
			return nil
		}
		first = e.loop.Args[i]
	}
	return first
}

// prime returns what a trip that did nothing would carry.
func (e *expansion) prime(b *ir.Builder) (carried []*ir.Value) {
	for _, v := range e.carried {
		first := e.initial(v)
		if v.Kind() == ir.Stage {
			first = v.Def.Args[0]
		}
		if first.Type != v.Type {
			first = b.Op(ir.Prime, nil, []*ir.Value{first}, v.Type).Result()
		}
		carried = append(carried, first)
	}
	return carried
}

// firstTrip returns what it carries.
func (e *expansion) firstTrip(b *ir.Builder, whole *ir.Op) []*ir.Value {
	started := ir.NewMapping()
	started.SetAll(e.params, e.loop.Args)
	started.Targets[e.loop] = whole
	b.CloneAll(e.head, started)
	for _, n := range e.order {
		if e.lags[n.index] == 0 {
			e.clone(b, n, started, nil)
		}
	}
	e.drain(b)
	return b.MappedAll(started, e.carried)
}

func (e *expansion) pass(b *ir.Builder, loop *ir.Op) {
	finished, started := ir.NewMapping(), ir.NewMapping()
	for _, v := range e.carried {
		finished.Set(v, b.AddParam(b.Region, v.Type))
	}
	started.Targets[e.loop] = loop
	e.handOn(b, finished, started)
	b.CloneAll(e.head, started)
	for _, check := range ir.Escapes(b.Region.Ops...) {
		if check.Code == ir.Check { // it needs a region to finish in
			e.OnEscape(check, func(*ir.Builder) {})
		}
	}
	for _, op := range b.Region.Ops {
		for _, r := range ir.WaysOut(op) {
			e.finishBefore(r, finished)
		}
	}
	for _, n := range e.order {
		if e.lags[n.index] == 0 {
			e.clone(b, n, started, finished)
		} else {
			e.clone(b, n, finished, nil)
			e.handOn(b, finished, started)
		}
	}
	e.drain(b)
	b.Continue(loop, b.MappedAll(started, e.carried)...)
}

// drain waits for the last product so far, if the next pass would at once. Its sums stay in their
// registers, but the assembler need not follow them across the loop's end.
func (e *expansion) drain(b *ir.Builder) {
	for _, op := range slices.Backward(b.Region.Ops) {
		if plan.IsAsync(op) {
			if !plan.InTensorMemory(op) && !e.overlapsPasses(e.order, e.lags) && !slices.ContainsFunc(op.Following(), func(o *ir.Op) bool { return o.Code == ir.Wait && o.Args[0] == op.Result() }) {
				b.Op(ir.Wait, 0, op.Results, op.Result().Type.InRegisters(op.Result().Type.Layout()))
			}
			return
		}
	}
}

// handOn gives the next trip those of its parameters that one has made so far.
func (e *expansion) handOn(b *ir.Builder, trip, next *ir.Mapping) {
	for i, v := range e.fence.Args {
		if !e.isLate(v) || trip.Values[v] != nil {
			next.Set(e.params[i], b.Mapped(trip, v))
		}
	}
}

// clone copies a node of a trip. A product takes sums where they fly, waited for or not.
func (e *expansion) clone(b *ir.Builder, n *node, trip, previous *ir.Mapping) {
	results := b.Clone(n.Op, trip)
	if n.takes == nil {
		return
	} else if n.takes.Result() == n.Args[2] {
		results[0].Def.Args[2] = trip.Values[n.takes.Args[0]]
	} else if previous != nil && e.lags[n.takes.index] > 0 {
		results[0].Def.Args[2] = previous.Values[n.takes.Args[0]]
	}
}

// finishBefore runs what lags of a trip at the start of a way out, less what nothing there needs.
func (e *expansion) finishBefore(way *ir.Region, trip *ir.Mapping) {
	wanted := map[*ir.Value]bool{}
	for i, param := range e.params {
		wanted[e.fence.Args[i]] = wanted[e.fence.Args[i]] || slices.ContainsFunc(way.Ops, func(op *ir.Op) bool { return op.Uses(param) })
	}
	needed, faults := make([]bool, len(e.nodes)), way.Last().Code == ir.Abort || slices.ContainsFunc(way.Ops, (*ir.Op).AlwaysFaults)
	for _, n := range slices.Backward(e.nodes) {
		idle := n.Effect() != ir.Writes || n.Code == ir.Wait && e.isLate(n.Args[0]) ||
			faults && slices.Contains([]ir.Code{ir.TileStore, ir.TileAdd, ir.Scatter, ir.ScatterAdd}, n.Code) // arrays are then unspecified
		if needed[n.index] = !idle || slices.ContainsFunc(n.Results, func(v *ir.Value) bool { return wanted[v] }); needed[n.index] {
			for _, v := range n.Inputs() {
				wanted[v] = true
			}
		}
	}
	finished, next, ops := &ir.Mapping{Values: maps.Clone(trip.Values), Targets: map[*ir.Op]*ir.Op{}}, ir.NewMapping(), slices.Clone(way.Ops)
	e.Before(ops[0], func(b *ir.Builder) {
		for _, n := range e.order {
			if e.lags[n.index] > 0 && needed[n.index] {
				e.clone(b, n, finished, nil)
			}
		}
		e.handOn(b, finished, next)
	})
	for _, param := range e.params {
		if v := next.Values[param]; v != nil {
			ir.Substitute(ops, param, v)
		}
	}
}
