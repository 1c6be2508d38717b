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
	if !p.Hopper || p.Signature.Hints.Stages == 1 || p.ringBytes(2) > p.sharedRoom()-reserveBytes {
		return false
	}
	for _, loop := range p.collect(ir.Loop) {
		r, ok := p.rotation(loop)
		if !ok && r.last != nil {
			p.note(r.last, "does not overlap the next trip: the loop has other effects, or needs these sums sooner")
		}
		if ok {
			p.rotated = true
			p.note(r.last, "overlaps the arithmetic of the loop's next trip")
			p.before(loop, func(b *ir.Builder) { r.build(p, b) })
			loop.Parent.Ops = slices.DeleteFunc(loop.Parent.Ops, func(op *ir.Op) bool { return op == loop })
		}
	}
	if p.rotated {
		traceMemory(p)
	}
	return p.rotated
}

// rotation is a loop cut into the parts that change places.
type rotation struct {
	loop  *ir.Op
	early []*ir.Op // up to the first product
	late  []*ir.Op // the rest, with what needs the sums at the end
	tail  []*ir.Op // the last product, after the Acquire and views of its b
	last  *ir.Op
	sums  *ir.Value // the parameter that last feeds
}

func (p *Plan) rotation(loop *ir.Op) (r rotation, ok bool) {
	body := loop.Regions[0]
	ops, again := body.Ops[:len(body.Ops)-1], body.Last()
	products := slices.DeleteFunc(slices.Clone(ops), func(op *ir.Op) bool { return !holds(op, ir.MMA) })
	if again.Code != ir.Continue || again.Target != loop || len(products) != 2 {
		return r, false
	}
	held := spareRegisters
	for _, op := range products {
		if op.Code != ir.MMA {
			return r, false
		}
		product := p.product(op, true)
		if held += product.registers(); product.Unit != Warpgroup || product.ScratchBytes() > 0 {
			return r, false
		}
	}
	users, last := ir.Uses(p.Func), products[1]
	feeds := slices.Index(again.Args, last.Result())
	if held > p.BodyRegisters || feeds < 0 || len(users[last.Result()]) != 1 || isLoaded(last.Args[0]) {
		return r, false
	}
	r = rotation{loop: loop, last: last, sums: body.Params[feeds], tail: []*ir.Op{last}}
	for v := last.Args[1]; ; v = v.Def.Args[0] {
		if len(users[v]) != 1 || v.Def.Parent != body || len(v.Def.Results) != 1 {
			return r, false
		}
		if r.tail = slices.Insert(r.tail, 0, v.Def); !isView(v.Def) {
			break
		}
	}

	first := slices.Index(ops, products[0])
	after, dependent := []*ir.Op(nil), []*ir.Value{r.sums}
	for i, op := range ops {
		jumps := escapes(op)
		switch {
		case slices.Contains(r.tail, op):
		case op.Code == ir.Loop || holds(op, ir.Shared) || holds(op, ir.Threads):
			return r, false
		case len(jumps) > 0:
			// A way out must come before the producer has loaded this trip's b.
			skips := slices.ContainsFunc(jumps, func(j *ir.Op) bool { return j.Code == ir.Continue && j.Target == loop })
			if skips || i > slices.Index(ops, r.tail[0]) || uses(op, dependent[1:]...) || !isPlainExit(op, r.sums) {
				return r, false
			}
			if i < first {
				r.early = append(r.early, op)
			} else {
				r.late = append(r.late, op)
			}
		case uses(op, dependent...) || op == last.Args[0].Def && len(users[last.Args[0]]) == 1 && len(op.Results) == 1:
			// The new a must not take the registers of the old while the product runs.
			if op.Effect() != ir.Pure || op.Code == ir.MMA {
				return r, false
			}
			after, dependent = append(after, op), append(dependent, op.Results...)
		case op.Effect() == ir.Writes && op.Code != ir.Scheduled:
			return r, false
		case i <= first:
			r.early = append(r.early, op)
		default:
			r.late = append(r.late, op)
		}
	}
	r.late = append(r.late, after...)
	return r, true
}

// isPlainExit reports whether op does nothing but leave or not, and passes on the sums only as they are.
func isPlainExit(op *ir.Op, sums *ir.Value) bool {
	for o := range op.All() {
		switch {
		case o.Code == ir.Scheduled || o.Code == ir.Atomic:
			return false
		case slices.Contains(o.Args, sums) && !slices.Contains(escapes(op), o):
			return false
		}
	}
	return true
}

// build makes the first trip without its last product, and then the rotated loop.
func (r rotation) build(p *Plan, b *ir.Builder) {
	body := r.loop.Regions[0]
	again := body.Last()
	whole := b.Op(ir.Block, nil, nil)
	whole.Results = r.loop.Results
	for _, v := range whole.Results {
		v.Def = whole
	}
	cloneAll := func(m *ir.Mapping, ops []*ir.Op) {
		for _, op := range ops {
			b.Clone(op, m)
		}
	}
	// The sums' place carries c, and a follows the other parameters.
	carried := func(m *ir.Mapping) []*ir.Value {
		values := append(slices.Clone(again.Args), r.last.Args[0])
		values[r.sums.Index] = r.last.Args[2]
		return b.MappedAll(m, values)
	}
	b.In(whole.AddRegion(), func() {
		m := ir.NewMapping()
		m.SetAll(body.Params, r.loop.Args)
		m.Targets[r.loop] = whole
		cloneAll(m, r.early)
		cloneAll(m, r.late)

		loop := b.Op(ir.Loop, nil, carried(m), whole.ExitTypes()...)
		b.In(loop.AddRegion(), func() {
			for _, v := range loop.Args {
				b.AddParam(b.Region, v.Type)
			}
			params := b.Region.Params
			finish := func(b *ir.Builder) *ir.Value {
				t := ir.NewMapping()
				for _, op := range r.tail[:len(r.tail)-1] {
					b.Clone(op, t)
				}
				b.Pos = r.last.Pos
				return mma(b, params[len(params)-1], t.Values[r.last.Args[1]], params[r.sums.Index])
			}
			m := ir.NewMapping()
			m.SetAll(body.Params, params)
			m.Targets[r.loop] = loop
			cloneAll(m, r.early)
			var exits []*ir.Op
			for _, op := range b.Region.Ops {
				exits = append(exits, escapes(op)...)
			}
			for _, exit := range exits {
				p.onEscape(exit, func(b *ir.Builder) {
					// The producer has loaded b, so it must be taken, even where the sums are not wanted.
					if sums := params[r.sums.Index]; slices.Contains(exit.Args, sums) {
						substitute([]*ir.Op{exit}, sums, finish(b))
					} else {
						b.Clone(r.tail[0], ir.NewMapping())
					}
				})
			}
			m.Set(r.sums, finish(b))
			cloneAll(m, r.late)
			b.Continue(loop, carried(m)...)
		})
		b.Exit(whole, loop.Results...)
	})
}

// substitute makes ops, and all inside them, use to in place of from.
func substitute(ops []*ir.Op, from, to *ir.Value) {
	for op := range (&ir.Region{Ops: ops}).All() {
		for i, v := range op.Args {
			if v == from {
				op.Args[i] = to
			}
		}
	}
}
