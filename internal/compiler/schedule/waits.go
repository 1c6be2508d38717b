package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// runsAhead reports whether op is a product that goes on while its warps do other things.
func (p *Plan) runsAhead(op *ir.Op) bool {
	return p.Products[op] != nil && p.Products[op].Unit == Warpgroup
}

// placeWaits waits for each wgmma as late as it can: where its sums are needed,
// or before control flow that could leave or start other products.
func placeWaits(p *Plan) {
	users := ir.Uses(p.Func)
	for _, r := range blockRegions(p.Body) {
		q := &queue{Plan: p, users: users}
		p.rebuild(r, q.append)
	}
}

// queue follows the products that are running, through a region.
type queue struct {
	*Plan
	users   map[*ir.Value][]*ir.Op
	running []*ir.Op // in the order of issue; nil where a later product took over the sums
}

// append keeps op, after a Wait for the products that must be done by then.
func (q *queue) append(b *ir.Builder, op *ir.Op) {
	due := 0
	for i, product := range q.running {
		switch {
		case product == nil:
		case q.takesOver(op, product):
			q.running[i] = nil
		case uses(op, product.Result()):
			due = i + 1
		}
	}
	if len(q.running) > 0 && q.needsAllDone(op) {
		due = len(q.running)
	}
	q.wait(b, due)
	keep(b, op)
	if q.runsAhead(op) && !q.InFlight[op.Args[2]] {
		q.running = append(q.running, op)
		if q.Products[op].ScratchBytes() > 0 {
			q.wait(b, len(q.running)) // the next Op may need the scratch
		}
	}
}

// takesOver reports whether op can add to the sums of a running product, in their registers.
func (q *queue) takesOver(op, running *ir.Op) bool {
	sums := running.Result()
	return q.runsAhead(op) && op.Args[2] == sums && len(q.users[sums]) == 1 && q.Products[running].Width == q.Products[op].Width
}

func (q *queue) needsAllDone(op *ir.Op) bool {
	if q.runsAhead(op) {
		return !q.fitTogether(append(q.first(len(q.running)), op)...)
	}
	return len(escapes(op)) > 0 || holds(op, ir.Loop) || len(op.Regions) > 0 && holds(op, ir.MMA)
}

// first returns those of the first n products that still have their sums.
func (q *queue) first(n int) []*ir.Op {
	return slices.DeleteFunc(slices.Clone(q.running[:n]), func(op *ir.Op) bool { return op == nil })
}

// wait ends the first n products.
func (q *queue) wait(b *ir.Builder, n int) {
	done := q.first(n)
	if q.running = q.running[n:]; len(done) == 0 {
		return
	}
	wait := b.Op(ir.Scheduled, Wait{len(q.running)}, nil)
	for _, product := range done {
		sums := product.Result()
		settled := q.settle(wait, sums)
		for _, user := range q.users[sums] {
			user.Args[slices.Index(user.Args, sums)] = settled
		}
		wait.Args = append(wait.Args, sums)
	}
}

// fitTogether reports whether a thread has the registers for some products to run at once.
func (p *Plan) fitTogether(products ...*ir.Op) bool {
	held := spareRegisters
	for _, op := range products {
		held += p.Products[op].registers()
	}
	return held <= p.BodyRegisters
}

// settle adds the result of a Wait for the running sums v.
func (p *Plan) settle(wait *ir.Op, v *ir.Value) *ir.Value {
	settled := p.AddResult(wait, v.Type)
	p.Layouts[settled] = p.Layouts[v]
	return settled
}
