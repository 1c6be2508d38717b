package partition

import (
	"maps"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// producer copies a slice into a role of its own, with a Produce for each batch.
type producer struct {
	*ir.Builder
	slice   *slice
	tma     map[*ir.Op]*ir.TMA
	batches map[*ir.Op]*batch // by their last Ops
	mapping *ir.Mapping
}

func (p *partition) buildProducer(s *slice, batches []*batch, warps int) {
	code := p.AddRole(ir.RoleAttr{Producer: true, Warps: warps}, p.Blocks())
	role := producer{&ir.Builder{Func: p.Func, Region: code}, s, p.tma, map[*ir.Op]*batch{}, ir.NewMapping()}
	for _, b := range batches {
		if last := b.ops[len(b.ops)-1]; last.Code == ir.Item || slices.Contains(s.loads, last) {
			role.batches[last] = b
		}
	}
	for _, poll := range s.has(ir.Poll) {
		ir.Edit(poll, func(a *ir.PollAttr) { a.Joint = true })
	}
	role.copyRegion(s.code)
}

func (p producer) copyRegion(r *ir.Region) {
	for _, op := range r.Ops {
		switch p.Pos = op.Pos; {
		case op.Code.Terminates():
			p.Op(op.Code, nil, p.passedOn(op)).Target = p.mapping.Targets[op.Target]
		case !p.slice.ops[op]:
		case op.Code == ir.Check: // the consumer reports the fault
			p.When(p.Not(p.Mapped(p.mapping, op.Args[0])), func() { p.Op(ir.Abort, nil, nil) })
		case len(op.Controlled()) == 0:
			p.Clone(op, p.mapping)
		default:
			p.copyControl(op)
		}
		if b := p.batches[op]; b != nil {
			p.produce(b)
		}
	}
}

// produce copies a batch's loads, with the tiles that they take their indices from.
func (p producer) produce(b *batch) {
	produce, copied := p.Op(ir.Produce, nil, []*ir.Value{b.channel.handle}), map[*ir.Op]bool{}
	m := &ir.Mapping{Values: maps.Clone(p.mapping.Values), Targets: map[*ir.Op]*ir.Op{}}
	var copyOperands func(op *ir.Op)
	copyOperands = func(op *ir.Op) {
		for _, v := range op.Inputs() {
			if v.Type.Tile && !copied[v.Def] {
				copied[v.Def] = true
				copyOperands(v.Def)
				p.Clone(v.Def, m)
			}
		}
	}
	p.In(produce.AddRegion(), func() {
		var tiles []*ir.Value
		for i, op := range b.ops {
			if op.Code == ir.Item {
				tiles = p.Op(ir.Splat, nil, p.MappedAll(m, op.Results), b.channel.Tiles[i]).Results
				break
			}
			copyOperands(op)
			p.Pos = op.Pos
			load := p.Op(op.Code, op.Attr, p.MappedAll(m, op.Args), b.channel.Tiles[i])
			if tma := p.tma[op]; tma != nil {
				ir.SetTMA(load, tma)
			}
			tiles = append(tiles, load.Result())
		}
		p.Exit(produce, tiles...)
	})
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
	for from, to := range op.Flows {
		if p.slice.values[to] {
			kept = append(kept, p.Mapped(p.mapping, from))
		}
	}
	return kept
}
