package schedule

import (
	"maps"

	"github.com/gotile/gotile/internal/ir"
)

// slice is the part of the body that decides whether, and where, some loads run.
type slice struct {
	*Plan
	ops    map[*ir.Op]bool
	values map[*ir.Value]bool
	jumps  map[*ir.Op][]*ir.Op // by target
}

func newSlice(p *Plan) *slice {
	s := &slice{p, map[*ir.Op]bool{}, map[*ir.Value]bool{}, map[*ir.Op][]*ir.Op{}}
	for op := range blockOps(p.Body) {
		if op.Target != nil {
			s.jumps[op.Target] = append(s.jumps[op.Target], op)
		}
	}
	return s
}

// add extends the slice to a load, unless that needs what the producer cannot compute.
func (s *slice) add(load *ir.Op) bool {
	t := &slice{s.Plan, maps.Clone(s.ops), maps.Clone(s.values), s.jumps}
	if !t.needOp(load) || !t.needValues(load.Args) {
		return false
	}
	// Any way out that can come before the load decides whether it runs.
	loop, passed := outermostLoop(load), false
	for op := range blockOps(s.Body) {
		passed = passed || op == load
		if passed && (loop == nil || !op.Inside(loop)) {
			break
		}
		ends := op.Code == ir.Check || op.Code.Terminates() && op.Target == nil
		if (ends || op.Target != nil && load.Inside(op.Target)) && !t.needOp(op) {
			return false
		}
	}
	*s = *t
	return true
}

// needOp keeps op, and the control flow that leads to it.
func (s *slice) needOp(op *ir.Op) bool {
	if op == nil || s.ops[op] {
		return true
	}
	s.ops[op] = true
	for _, jump := range s.jumps[op] {
		if !s.needOp(jump) {
			return false
		}
	}
	if (op.Code == ir.If || op.Code == ir.Check) && !s.needValues(op.Args[:1]) {
		return false
	}
	return s.needOp(op.Owner())
}

func (s *slice) needValues(values []*ir.Value) bool {
	for _, v := range values {
		if !v.IsConst() && !s.values[v] && !s.needValue(v) {
			return false
		}
	}
	return true
}

func (s *slice) needValue(v *ir.Value) bool {
	s.values[v] = true
	op, incoming := v.Def, ir.Exit
	if op == nil {
		op, incoming = v.Region.Owner, ir.Continue
	}
	switch {
	case v.Type.Tile || !s.needOp(op):
		return false
	case len(op.Regions) == 0:
		repeatable := op.OwnEffect() == ir.Pure || op.Code == ir.Element ||
			op.Code == ir.Load && s.Memory.Space(op.Args[0]) == Global && s.Memory.Constant(op.Args[0])
		return repeatable && s.needValues(op.Args)
	case incoming == ir.Continue && !s.needValues(op.Args[v.Index:][:1]):
		return false
	}
	for _, jump := range s.jumps[op] {
		if jump.Code == incoming && !s.needValues(jump.Args[v.Index:][:1]) {
			return false
		}
	}
	return true
}

// build copies the slice into a region of its own, with a Fill for each load.
// The body reports faults, so the copy only gives up where the body does.
func (s *slice) build(slots map[*ir.Op]*Slot) *ir.Region {
	b, m := &ir.Builder{Func: s.Func, Region: &ir.Region{}}, ir.NewMapping()
	needed := func(from, to []*ir.Value) (kept []*ir.Value) {
		for i, v := range to {
			if s.values[v] {
				kept = append(kept, b.Mapped(m, from[i]))
			}
		}
		return kept
	}
	var copyRegion func(r *ir.Region)
	copyRegion = func(r *ir.Region) {
		for _, op := range r.Ops {
			switch b.Pos = op.Pos; {
			case op.Code.Terminates():
				b.Op(op.Code, nil, needed(op.Args, destinations(op))).Target = m.Targets[op.Target]
			case !s.ops[op]:
			case op.Code == ir.Check:
				b.When(b.Not(b.Mapped(m, op.Args[0])), func() { b.Op(ir.Abort, nil, nil) })
			case slots[op] != nil:
				load := &ir.Op{Code: op.Code, Attr: op.Attr, Args: b.MappedAll(m, op.Args), Results: op.Results, Pos: op.Pos}
				b.Op(ir.Scheduled, Fill{slots[op], load}, load.Args)
			case len(op.Regions) == 0:
				b.Clone(op, m)
			default:
				c := b.Op(op.Code, nil, needed(op.Args, destinations(op)))
				if m.Targets[op] = c; op.Code == ir.If {
					c.Args = b.MappedAll(m, op.Args)
				}
				for _, v := range op.Results {
					if s.values[v] {
						m.Set(v, b.AddResult(c, v.Type))
					}
				}
				for _, from := range op.Regions {
					b.In(c.AddRegion(), func() {
						for _, v := range from.Params {
							if s.values[v] {
								m.Set(v, b.AddParam(b.Region, v.Type))
							}
						}
						copyRegion(from)
					})
				}
			}
		}
	}
	copyRegion(s.Body)
	for from, to := range m.Values {
		if from.Kind() == ir.Ptr && !to.IsConst() {
			s.Memory.roots[to] = s.Memory.roots[from]
		}
	}
	return b.Region
}
