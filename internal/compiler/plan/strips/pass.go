package strips

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// A pass collects Maps whose results are held, so that they and a store that follows go through the strips
// together. Each strip is then widened once, and what they have in common is computed once.
type pass struct {
	*cutter
	members []*ir.Op
}

// add writes op, or keeps it for the pass.
func (p *pass) add(b *ir.Builder, op *ir.Op) {
	isMap := p.held[op] && op.Code == ir.Map && op.Effect() == ir.Pure
	if isMap || op.Code == ir.TileStore && p.isCut(op.Args[0]) {
		if len(p.members) > 0 && p.of[p.cutTile(op)] != p.of[p.cutTile(p.members[0])] {
			p.finish(b)
		}
		if p.members = append(p.members, op); !isMap {
			p.finish(b)
		}
		return
	}
	// The Maps have no effects, so what does not touch strips may come first.
	overtakes := !op.Code.Terminates() && len(op.Controlled()) == 0 && !p.held[op] && (p.makesStrips(op) || !slices.ContainsFunc(op.Args, p.isCut))
	if !overtakes {
		p.finish(b)
	}
	p.place(b, op)
}

// finish writes the pass, if it has any members.
func (p *pass) finish(b *ir.Builder) {
	if len(p.members) > 0 {
		p.together(b, p.members...)
		p.members = nil
	}
}

// cutTile returns the tile by which a reader, or an Op that is held, is cut.
func (c *cutter) cutTile(op *ir.Op) *ir.Value {
	if c.held[op] {
		return op.Result()
	}
	return op.Args[0]
}

// together writes Ops of one web, a strip of each at a time.
func (c *cutter) together(b *ir.Builder, ops ...*ir.Op) {
	c.eachStrip(b, readerOf(ops), c.cutTile(ops[0]), func(i int) {
		for _, op := range ops {
			b.Pos = op.Pos
			for n, strip := range c.build(b, op, i) {
				c.strips[op.Results[n]] = append(c.strips[op.Results[n]], strip)
			}
		}
	})
}

// readerOf returns an Op that stands for several, by their operands.
func readerOf(ops []*ir.Op) *ir.Op {
	reader := new(ir.Op)
	for _, op := range ops {
		reader.Args = append(reader.Args, op.Args...)
	}
	return reader
}
