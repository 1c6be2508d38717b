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
		var running []*ir.Value // in the order of issue; nil where a later product took over the sums
		p.rebuild(r, func(b *ir.Builder, op *ir.Op) {
			wait := func(count int) {
				done := slices.DeleteFunc(slices.Clone(running[:count]), func(v *ir.Value) bool { return v == nil })
				if running = running[count:]; len(done) == 0 {
					return
				}
				w := b.Op(ir.Scheduled, Wait{len(running)}, done)
				for _, v := range done {
					settled := p.settle(w, v)
					for _, user := range users[v] {
						user.Args[slices.Index(user.Args, v)] = settled
					}
				}
			}
			due := 0
			for i, v := range running {
				if p.runsAhead(op) && v == op.Args[2] && len(users[v]) == 1 && p.Products[v.Def].Width == p.Products[op].Width {
					running[i] = nil
				} else if v != nil && uses(op, v) {
					due = i + 1
				}
			}
			if len(running) > 0 && (len(escapes(op)) > 0 || op.Code == ir.Loop || len(op.Regions) > 0 && holds(op, ir.MMA) ||
				p.runsAhead(op) && p.crowded(running, op)) {
				due = len(running)
			}
			wait(due)
			keep(b, op)
			if p.runsAhead(op) && !p.InFlight[op.Args[2]] {
				if running = append(running, op.Result()); p.Products[op].ScratchBytes() > 0 {
					wait(len(running))
				}
			}
		})
	}
}

// crowded reports whether the registers of running products leave no room for one more.
func (p *Plan) crowded(running []*ir.Value, next *ir.Op) bool {
	held := spareRegisters + p.Products[next].registers()
	for _, v := range running {
		if v != nil {
			held += p.Products[v.Def].registers()
		}
	}
	return held > p.BodyRegisters
}

// settle adds the result of a Wait for the running sums v.
func (p *Plan) settle(wait *ir.Op, v *ir.Value) *ir.Value {
	settled := p.AddResult(wait, v.Type)
	p.Layouts[settled] = p.Layouts[v]
	return settled
}

// carryProducts lets the products of a loop that only accumulates run on into
// the next trip. Their stages are then released a trip late.
func carryProducts(p *Plan) (changed bool) {
	p.held = map[*Ring]bool{}
	users := ir.Uses(p.Func)
	for _, loop := range p.collect(ir.Loop) {
		products, rings := p.accumulation(loop, users)
		if products == nil {
			continue
		}
		changed = true
		body, sums := loop.Regions[0], []*ir.Value(nil)
		for _, op := range products {
			p.InFlight[op.Args[2]], sums = true, append(sums, op.Args[2])
		}
		var jumps []*ir.Op
		for _, op := range body.Ops[:len(body.Ops)-1] {
			jumps = append(jumps, escapes(op)...)
		}
		for _, jump := range jumps {
			p.onEscape(jump, func(b *ir.Builder) {
				w := b.Op(ir.Scheduled, Wait{}, sums)
				for _, v := range sums {
					settled := p.settle(w, v)
					for i := range jump.Args {
						if jump.Args[i] == v {
							jump.Args[i] = settled
						}
					}
				}
				for _, r := range rings {
					b.Op(ir.Scheduled, ReleaseHeld{r}, nil)
				}
			})
		}
		p.before(body.Last(), func(b *ir.Builder) {
			b.Op(ir.Scheduled, Wait{len(products)}, nil)
			for _, r := range rings {
				b.Op(ir.Scheduled, ReleaseHeld{r}, nil)
				b.Op(ir.Scheduled, Hold{r}, nil)
				p.held[r] = true
			}
		})
	}
	return changed
}

// accumulation returns the products of a loop, and the rings that they read, if
// each adds to a parameter that is used for nothing else until the loop ends, and
// the loop ends only before the first of them has its factors.
func (p *Plan) accumulation(loop *ir.Op, users map[*ir.Value][]*ir.Op) (products []*ir.Op, rings []*Ring) {
	body := loop.Regions[0]
	again, started, held := body.Last(), false, spareRegisters
	if again.Code != ir.Continue || again.Target != loop {
		return nil, nil
	}
	for _, op := range body.Ops[:len(body.Ops)-1] {
		_, acquires := scheduled[Acquire](op)
		started = started || acquires || op.Code == ir.MMA
		for _, jump := range escapes(op) {
			if started || jump.Code == ir.Continue && jump.Target == loop {
				return nil, nil
			}
		}
		if op.Code != ir.MMA {
			if holds(op, ir.MMA) || op.Code == ir.Loop {
				return nil, nil
			}
			continue
		}
		product, sums := p.Products[op], op.Args[2]
		if !p.runsAhead(op) || product.A.Place != InRing || product.B.Place != InRing ||
			sums.Region != body || again.Args[sums.Index] != op.Result() || len(users[op.Result()]) != 1 {
			return nil, nil
		}
		for _, user := range users[sums] {
			if user != op && (user.Code != ir.Exit || user.Target != nil && user.Target.Inside(loop)) {
				return nil, nil
			}
		}
		for _, factor := range op.Args[:2] {
			if ring := SlotOf(factor).Ring; factor.Def.Parent == body && !slices.Contains(rings, ring) {
				rings = append(rings, ring)
			}
		}
		products, held = append(products, op), held+product.registers()
	}
	if held > p.BodyRegisters || slices.ContainsFunc(rings, func(r *Ring) bool { return r.Stages < 3 }) {
		return nil, nil
	}
	return products, rings
}
