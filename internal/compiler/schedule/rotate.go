package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// rotateLoops overlaps arithmetic with a product in loops of the form
//
//	s = MMA(...); a, c = arithmetic(s, sums); sums = MMA(a, b, c)
//
// by putting the last product off to the next trip, just after the first:
//
//	s = MMA(...); sums = MMA(a, b, c); a, c = arithmetic(s, sums)
//
// The arithmetic on s then runs while the tensor cores make sums.
func rotateLoops(p *Plan) bool {
	if !p.Hopper || p.Signature.Hints.Stages == 1 || p.ringBytes(2) > p.sharedRoom(1)-reserveBytes {
		return false
	}
	users := ir.Uses(p.Func)
	for _, loop := range p.collect(ir.Loop) {
		switch r := p.findRotation(loop, users); {
		case r == nil:
		case !r.findTail(users) || !r.cut(users):
			p.note(r.last, "does not overlap the next trip: the loop has other effects, or needs these sums sooner")
		default:
			p.note(r.last, "overlaps the arithmetic of the loop's next trip")
			p.before(loop, r.build)
			remove(loop)
			p.rotated, users = true, ir.Uses(p.Func)
		}
	}
	if p.rotated {
		traceMemory(p)
	}
	return p.rotated
}

// rotation is a loop cut into the parts that change places.
type rotation struct {
	*Plan
	loop        *ir.Op
	first, last *ir.Op    // the products
	sums        *ir.Value // the parameter that last feeds
	early       []*ir.Op  // up to the first product
	late        []*ir.Op  // the rest, with what needs the sums at the end
	tail        []*ir.Op  // the Acquire and the views that give last its b
}

// findRotation returns nil unless a loop has two products that can run at once,
// the last of which takes a computed a, and sums that only the next trip uses.
func (p *Plan) findRotation(loop *ir.Op, users map[*ir.Value][]*ir.Op) *rotation {
	products := slices.DeleteFunc(slices.Clone(trip(loop)), func(op *ir.Op) bool { return !holds(op, ir.MMA) })
	if len(products) != 2 {
		return nil
	}
	held := spareRegisters
	for _, op := range products {
		if op.Code != ir.MMA {
			return nil
		}
		product := p.product(op, true)
		if held += product.registers(); product.Unit != Warpgroup || product.ScratchBytes() > 0 {
			return nil
		}
	}
	body, last := loop.Regions[0], products[1]
	feeds := slices.Index(body.Last().Args, last.Result())
	if held > p.BodyRegisters || feeds < 0 || len(users[last.Result()]) != 1 || isLoaded(last.Args[0]) {
		return nil
	}
	return &rotation{Plan: p, loop: loop, first: products[0], last: last, sums: body.Params[feeds]}
}

// findTail reports whether the last product's b is acquired in the loop, and for nothing else.
func (r *rotation) findTail(users map[*ir.Value][]*ir.Op) bool {
	for v := r.last.Args[1]; len(users[v]) == 1 && v.Def.Parent == r.last.Parent && len(v.Def.Results) == 1; v = v.Def.Args[0] {
		if r.tail = slices.Insert(r.tail, 0, v.Def); !isView(v.Def) {
			return true
		}
	}
	return false
}

// cut sorts the other Ops into early and late, and reports whether they can be put in that order.
func (r *rotation) cut(users map[*ir.Value][]*ir.Op) bool {
	var needSums []*ir.Op
	var fromSums []*ir.Value
	part, loadedB := &r.early, false
	for _, op := range trip(r.loop) {
		// The new a must not take the registers of the old while the product runs.
		makesA := op == r.last.Args[0].Def && len(users[r.last.Args[0]]) == 1 && len(op.Results) == 1
		switch {
		case op == r.last || slices.Contains(r.tail, op):
			loadedB = true
		case op.Code == ir.Loop || holds(op, ir.Shared) || holds(op, ir.Threads):
			return false
		case len(escapes(op)) > 0:
			// A way out must come before the producer has loaded this trip's b.
			if loadedB || uses(op, fromSums...) || !r.isPlainExit(op) {
				return false
			}
			*part = append(*part, op)
		case uses(op, r.sums) || uses(op, fromSums...) || makesA:
			if op.Effect() != ir.Pure || op.Code == ir.MMA {
				return false
			}
			needSums, fromSums = append(needSums, op), append(fromSums, op.Results...)
		case op.Effect() == ir.Writes && op.Code != ir.Scheduled:
			return false
		default:
			*part = append(*part, op)
		}
		if op == r.first {
			part = &r.late
		}
	}
	r.late = append(r.late, needSums...)
	return true
}

// isPlainExit reports whether op does nothing but leave the loop or not, and passes on the sums only as they are.
func (r *rotation) isPlainExit(op *ir.Op) bool {
	jumps := escapes(op)
	for o := range op.All() {
		if repeats(o, r.loop) || o.Code == ir.Scheduled || o.Code == ir.Atomic || slices.Contains(o.Args, r.sums) && !slices.Contains(jumps, o) {
			return false
		}
	}
	return true
}

// build makes the first trip without its last product, and then the rotated loop.
func (r *rotation) build(b *ir.Builder) {
	whole := b.Op(ir.Block, nil, nil)
	whole.Results = r.loop.Results
	for _, v := range whole.Results {
		v.Def = whole
	}
	b.In(whole.AddRegion(), func() {
		m := r.startTrip(b, whole, r.loop.Args)
		loop := b.Op(ir.Loop, nil, r.endTrip(b, m), whole.ExitTypes()...)
		b.In(loop.AddRegion(), func() { r.rotatedTrip(b, loop) })
		b.Exit(whole, loop.Results...)
	})
}

func (r *rotation) rotatedTrip(b *ir.Builder, loop *ir.Op) {
	for _, v := range loop.Args {
		b.AddParam(b.Region, v.Type)
	}
	params := b.Region.Params
	a, c := params[len(params)-1], params[r.sums.Index]
	m := r.startTrip(b, loop, params)
	for _, exit := range escapes(b.Region.Ops...) {
		r.onEscape(exit, func(b *ir.Builder) {
			if slices.Contains(exit.Args, c) {
				substitute([]*ir.Op{exit}, c, r.lastProduct(b, a, c))
			} else {
				b.Clone(r.tail[0], ir.NewMapping()) // the producer has loaded b, so it must be taken
			}
		})
	}
	m.Set(r.sums, r.lastProduct(b, a, c))
	b.Continue(loop, r.endTrip(b, m)...)
}

// startTrip builds the early Ops, with jumps to target in place of the loop.
func (r *rotation) startTrip(b *ir.Builder, target *ir.Op, params []*ir.Value) *ir.Mapping {
	m := ir.NewMapping()
	m.SetAll(r.loop.Regions[0].Params, params)
	m.Targets[r.loop] = target
	cloneAll(b, m, r.early)
	return m
}

// endTrip builds the late Ops, and returns the next trip's parameters: c in the sums' place, and a after the others.
func (r *rotation) endTrip(b *ir.Builder, m *ir.Mapping) []*ir.Value {
	cloneAll(b, m, r.late)
	values := append(slices.Clone(r.loop.Regions[0].Last().Args), r.last.Args[0])
	values[r.sums.Index] = r.last.Args[2]
	return b.MappedAll(m, values)
}

// lastProduct builds the product that the trip before put off.
func (r *rotation) lastProduct(b *ir.Builder, a, c *ir.Value) *ir.Value {
	m := ir.NewMapping()
	cloneAll(b, m, r.tail)
	b.Pos = r.last.Pos
	return mma(b, a, m.Values[r.last.Args[1]], c)
}
