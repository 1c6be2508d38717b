package schedule

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// producer copies a slice into a region of its own, with a Fill for each load that has a slot.
type producer struct {
	*ir.Builder
	slice   *slice
	slots   map[*ir.Op]*Slot
	mapping *ir.Mapping
	indices *ir.Region // holds the tiles that Gathers need. It never runs: a Fill computes just the elements that it wants.
}

func buildProducer(s *slice, slots map[*ir.Op]*Slot) *ir.Region {
	p := producer{&ir.Builder{Func: s.Func, Region: &ir.Region{}}, s, slots, ir.NewMapping(), &ir.Region{}}
	p.copyRegion(s.Body)
	for from, to := range p.mapping.Values {
		if from.Kind() == ir.Ptr && !to.IsConst() {
			s.Memory.roots[to] = s.Memory.roots[from]
		}
	}
	return p.Region
}

func (p producer) copyRegion(r *ir.Region) {
	for _, op := range r.Ops {
		if p.Pos = op.Pos; p.slots[op] != nil {
			p.fill(op)
		}
		switch {
		case op.Code.Terminates():
			p.Op(op.Code, nil, p.passedOn(op)).Target = p.mapping.Targets[op.Target]
		case slices.ContainsFunc(op.Results, func(v *ir.Value) bool { return v.Type.Tile && p.slice.values[v] }):
			p.In(p.indices, func() { p.Clone(op, p.mapping) })
		case !p.slice.ops[op] || p.slots[op] != nil:
		case op.Code == ir.Check: // the body reports the fault
			p.When(p.Not(p.Mapped(p.mapping, op.Args[0])), func() { p.Op(ir.Abort, nil, nil) })
		case len(op.Regions) == 0:
			p.Clone(op, p.mapping)
		default:
			p.copyControl(op)
		}
	}
}

func (p producer) fill(op *ir.Op) {
	load := &ir.Op{Code: op.Code, Attr: op.Attr, Args: p.MappedAll(p.mapping, op.Args), Results: op.Results, Pos: op.Pos}
	var scalars []*ir.Value
	seen := map[*ir.Value]bool{}
	for queue := slices.Clone(load.Args); len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !v.Type.Tile {
			scalars = append(scalars, v)
		} else if !seen[v] {
			seen[v], queue = true, append(queue, inputs(v.Def)...)
		}
	}
	p.Op(ir.Scheduled, Fill{p.slots[op], load}, scalars)
}

// copyControl copies a Block, If or Loop, with only the results and parameters that are in the slice.
func (p producer) copyControl(op *ir.Op) {
	copied := p.Op(op.Code, nil, p.passedOn(op))
	if p.mapping.Targets[op] = copied; op.Code == ir.If {
		copied.Args = p.MappedAll(p.mapping, op.Args)
	}
	for _, v := range op.Results {
		if p.slice.values[v] {
			p.mapping.Set(v, p.AddResult(copied, v.Type))
		}
	}
	for _, r := range op.Regions {
		p.In(copied.AddRegion(), func() {
			for _, v := range r.Params {
				if p.slice.values[v] {
					p.mapping.Set(v, p.AddParam(p.Region, v.Type))
				}
			}
			p.copyRegion(r)
		})
	}
}

// passedOn returns the operands of a Loop or a jump that become values of the slice.
func (p producer) passedOn(op *ir.Op) (kept []*ir.Value) {
	flows(op, func(from, to *ir.Value) {
		if p.slice.values[to] {
			kept = append(kept, p.Mapped(p.mapping, from))
		}
	})
	return kept
}
