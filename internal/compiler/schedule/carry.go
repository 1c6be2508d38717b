package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// carryProducts lets the products of a loop that only accumulates run on into
// the next trip. Their stages are then released a trip late.
func carryProducts(p *Plan) (changed bool) {
	p.held = map[*Ring]bool{}
	users := ir.Uses(p.Func)
	for _, loop := range p.collect(ir.Loop) {
		products := p.accumulation(loop, users)
		rings := ringsFilledFor(products)
		shallow := slices.ContainsFunc(rings, func(r *Ring) bool { return r.Stages < enoughStages })
		if len(products) > 0 && p.fitTogether(products...) && !shallow {
			p.carry(loop, products, rings)
			changed = true
		}
	}
	return changed
}

func (p *Plan) carry(loop *ir.Op, products []*ir.Op, rings []*Ring) {
	var sums []*ir.Value
	for _, op := range products {
		p.InFlight[op.Args[2]], sums = true, append(sums, op.Args[2])
	}
	for _, jump := range escapes(trip(loop)...) {
		p.onEscape(jump, func(b *ir.Builder) {
			wait := b.Op(ir.Scheduled, Wait{}, sums)
			for _, v := range sums {
				substitute([]*ir.Op{jump}, v, p.settle(wait, v))
			}
			for _, r := range rings {
				b.Op(ir.Scheduled, ReleaseHeld{r}, nil)
			}
		})
	}
	p.before(loop.Regions[0].Last(), func(b *ir.Builder) {
		b.Op(ir.Scheduled, Wait{len(products)}, nil) // for those of the trip before
		for _, r := range rings {
			b.Op(ir.Scheduled, ReleaseHeld{r}, nil)
			b.Op(ir.Scheduled, Hold{r}, nil)
			p.held[r] = true
		}
	})
}

// accumulation returns the products of a loop, if all only accumulate, and the
// loop ends only before the first of them has its factors.
func (p *Plan) accumulation(loop *ir.Op, users map[*ir.Value][]*ir.Op) (products []*ir.Op) {
	started := false
	for _, op := range trip(loop) {
		_, acquires := scheduled[Acquire](op)
		started = started || acquires || op.Code == ir.MMA
		switch {
		case slices.ContainsFunc(escapes(op), func(jump *ir.Op) bool { return started || repeats(jump, loop) }):
			return nil
		case op.Code == ir.MMA && p.onlyAccumulates(op, users):
			products = append(products, op)
		case holds(op, ir.MMA) || op.Code == ir.Loop:
			return nil
		}
	}
	return products
}

// onlyAccumulates reports whether a wgmma in the body of a loop reads rings alone,
// and adds to a parameter that is used for nothing else until the loop ends.
func (p *Plan) onlyAccumulates(op *ir.Op, users map[*ir.Value][]*ir.Op) bool {
	product, sums, body := p.Products[op], op.Args[2], op.Parent
	usesSums := func(user *ir.Op) bool {
		leavesLoop := user.Code == ir.Exit && (user.Target == nil || !user.Target.Inside(body.Owner))
		return user != op && !leavesLoop
	}
	return p.runsAhead(op) && product.A.Place == InRing && product.B.Place == InRing &&
		sums.Region == body && body.Last().Args[sums.Index] == op.Result() && len(users[op.Result()]) == 1 &&
		!slices.ContainsFunc(users[sums], usesSums)
}

// ringsFilledFor returns the rings from which some products take new factors on each trip.
func ringsFilledFor(products []*ir.Op) (rings []*Ring) {
	for _, op := range products {
		for _, factor := range op.Args[:2] {
			if ring := SlotOf(factor).Ring; factor.Def.Parent == op.Parent && !slices.Contains(rings, ring) {
				rings = append(rings, ring)
			}
		}
	}
	return rings
}
