package pipeline

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// cost returns the cycles for which an Op keeps its warp busy, and those after which its result is there.
// The latency of a product is the time that it keeps the tensor cores busy.
func (s *scheduler) cost(op *ir.Op) (cycles, latency int) {
	rates := s.Target.Rates
	switch op.Code {
	case ir.MMA:
		m, n, k := plan.Extents(op)
		if p := s.Instruction(op.Attr.(ir.MMAAttr).Unit, op); plan.InTensorMemory(op) {
			return rates.SharedLatency + issuing, m * n * k / p.Rate
		} else if plan.IsAsync(op) {
			return issuing, m * n * k / max(1, s.Warps()/4) / p.Rate
		} else if p != nil {
			return m * n * k / p.Rate, 0
		}
		return k * op.Result().Type.PerThread(), 0
	case ir.Map:
		return s.elements(op) * s.perElement(op), 0
	case ir.Reduce, ir.Scan, ir.Sort:
		t := op.Args[0].Type
		across := t.Layout().Threads().Keep(t.Shape().Axis(op.Attr.(ir.Along).Axis).Mask()).Without(0)
		return t.PerThread()*s.perElement(op) + len(across)*rates.SharedLatency, 0
	case ir.Load, ir.TileLoad, ir.Gather:
		return op.Result().Type.PerThread(), rates.GlobalLatency
	case ir.Relayout:
		if plan.Exchanges(op) {
			return op.Result().Type.PerThread() + 3*rates.SharedLatency, 0
		} else if plan.Shuffles(op) {
			return 3 * s.pressure.Registers(op.Result()), rates.SharedLatency
		} else if plan.IsShared(op.Args[0]) || plan.HandsOut(op) {
			return s.pressure.Registers(op.Result()), rates.SharedLatency
		}
	case ir.Stash, ir.Repack, ir.TileStore, ir.TileAdd, ir.Scatter, ir.ScatterAdd:
		return op.Args[0].Type.PerThread() + 2*rates.SharedLatency, 0
	case ir.Consume, ir.Receive:
		return rates.SharedLatency, 0
	}
	for i, r := range op.Controlled() { // the quickest way is the likeliest, as past a mask
		way := 0
		for _, inner := range r.Ops {
			c, _ := s.cost(inner)
			way += c
		}
		if i == 0 || way < cycles {
			cycles = way
		}
	}
	return cycles, 0
}

// issuing is the cycles that it takes to start a product.
const issuing = 16

// elements returns for how many elements a thread runs the function of a Map.
func (s *scheduler) elements(op *ir.Op) int {
	if len(op.Results) == 0 {
		return op.Args[0].Type.PerThread()
	}
	return s.pressure.Distinct(op.Result())
}

// perElement returns the cycles of the function of a Map or a Reduce. Special functions have a unit of their own.
func (s *scheduler) perElement(op *ir.Op) int {
	plain, special := 0, 0
	for o := range op.Regions[0].All() {
		switch {
		case o.Code == ir.Asm || o.Code == ir.Div:
			special += s.Target.Special
		case !o.Code.Terminates():
			plain++
		}
	}
	return max(plain, special)
}

// isLight reports whether op takes no time and no registers to speak of. A Consume is light so that it comes as late as it can.
func (s *scheduler) isLight(op *ir.Op) bool {
	if op.Code == ir.Consume || op.Code == ir.SharedView || op.Code.IsArithmetic() || op.Code == ir.Relayout && plan.IsStreamed(op.Result()) {
		return true
	}
	inPlace := op.Effect() == ir.Pure || op.Code == ir.Relayout && !plan.Moves(op)
	return inPlace && op.Code != ir.MMA && len(op.Controlled()) == 0 &&
		!slices.ContainsFunc(op.Results, func(v *ir.Value) bool { return s.pressure.Registers(v) > 0 }) &&
		(op.Code != ir.Map || s.elements(op) <= 4 || len(op.Results) > 0 && op.Result().Kind().IsInt())
}

// clock plays the scheduled code for one warpgroup that has the tensor cores to itself. Others
// fill the gaps that it leaves, but never so well as it would have.
type clock struct {
	*graph
	now, tensorFree int
	ready           []int // for each node, when its latest result is there
}

// start returns when n can begin.
func (c *clock) start(n *node) int {
	at := c.now
	for _, e := range n.before {
		if !plan.IsAsync(e.Op) || n.Code == ir.Wait {
			at = max(at, c.ready[e.index])
		}
	}
	return at
}

func (c *clock) run(n *node) {
	c.now = c.start(n) + n.cycles
	if c.ready[n.index] = c.now + n.latency; plan.IsAsync(n.Op) {
		c.tensorFree = max(c.tensorFree, c.now) + n.latency
		c.ready[n.index] = c.tensorFree + c.Target.ProductLatency
	}
}

// period returns the cycles from one pass through an order to the next, once those have settled.
func (g *graph) period(order []*node, lag lags) int {
	c, last := clock{graph: g, ready: make([]int, len(order))}, 0
	var drain *node // if products run on into the next pass, the last wait before a read is for all: see sync.CountWaits
	if g.overlapsPasses(order, lag) {
		for _, n := range order {
			if n.Code == ir.Wait && !g.isTakenOver(n) {
				drain = n
			}
		}
	}
	for range 4 {
		last = c.now
		earlier := slices.Clone(c.ready)
		for _, n := range order {
			if n == drain {
				c.now = max(c.now, c.tensorFree+c.Target.ProductLatency)
			} else if n.Code != ir.Wait || lag[n.index] == lag[g.product(n).index] {
				c.run(n)
			} else { // for the pass before, whether or not this one's product has started
				c.now = max(c.now, earlier[g.product(n).index])
			}
		}
	}
	return c.now - last
}

// overlapsPasses reports whether a product of one pass starts before one of the last is waited for.
func (g *graph) overlapsPasses(order []*node, lag lags) bool {
	first := slices.IndexFunc(order, func(n *node) bool { return plan.IsAsync(n.Op) })
	return slices.ContainsFunc(order[first:], func(n *node) bool { return n.Code == ir.Wait && lag[n.index] > lag[g.product(n).index] })
}
