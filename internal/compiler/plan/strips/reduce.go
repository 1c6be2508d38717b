package strips

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
)

// queue puts reductions off until something must have them, with all that is computed from them. The loads
// between them then go out together, and the warps exchange once for all that do not depend on each other.
type queue struct {
	pass
	waiting []*ir.Op
	late    valueSet // their results
}

type valueSet map[*ir.Value]bool

func (s valueSet) feeds(op *ir.Op) bool {
	return slices.ContainsFunc(op.Inputs(), func(v *ir.Value) bool { return s[v] })
}

func (s valueSet) add(op *ir.Op) {
	for _, v := range op.Results {
		s[v] = true
	}
}

func (c *cutter) reducesStrips(op *ir.Op) bool {
	return op.Code == ir.Reduce && c.isCut(op.Args[0]) && !c.makesStrips(op)
}

// postpone takes op, or else writes what must come before it.
func (q *queue) postpone(b *ir.Builder, op *ir.Op) bool {
	const longest = 256
	isControl := op.Code.Terminates() || len(op.Controlled()) > 0
	depends := !isControl && len(q.waiting) > 0 && q.late.feeds(op)
	mayWait := q.reducesStrips(op) || depends && op.Effect() == ir.Pure && !q.held[op]
	// A tile with one reader is not counted on to stay for long.
	if len(q.waiting) >= longest || !mayWait && (isControl || depends || q.held[op] && len(q.readers[op]) == 1) {
		q.flush(b)
	}
	if mayWait {
		if q.waiting = append(q.waiting, op); len(q.waiting) == 1 {
			q.late = valueSet{}
		}
		q.late.add(op)
	}
	return mayWait
}

func (q *queue) flush(b *ir.Builder) {
	for len(q.waiting) > 0 {
		var ready []*ir.Op
		later := valueSet{}
		q.waiting = slices.DeleteFunc(q.waiting, func(op *ir.Op) bool {
			blocked := later.feeds(op)
			if !blocked && !q.reducesStrips(op) {
				q.add(b, op)
				return true
			}
			if later.add(op); !blocked {
				ready = append(ready, op)
			}
			return !blocked
		})
		q.finish(b)
		q.reduce(b, ready)
	}
}

// A part is tiles that are to be reduced by the function of a Reduce, and then what they come to.
type part struct {
	of     *ir.Op
	axis   int
	values []*ir.Value
	marked bool // the last of them is not 0 where the others hold elements
}

// reduce writes reductions that do not depend on each other.
func (c *cutter) reduce(b *ir.Builder, ops []*ir.Op) {
	var all []*part
	parts := map[*ir.Op][]*part{}
	for rest := ops; len(rest) > 0; {
		n := 1
		if len(rest) > 1 && rest[0].Args[0].Type == rest[1].Args[0].Type && !c.tight { // two widen each strip once, and more would want too many registers
			n = 2
		}
		c.partsOf(b, rest[:n], parts)
		for _, op := range rest[:n] {
			if len(ops) > 1 && op.Attr.(ir.Along).Unordered { // a warp has the same elements, in vectors or in a stretch
				reduceInto(b, parts[op][0], c.threads/linear.Lanes)
			}
			all = append(all, parts[op]...)
		}
		rest = rest[n:]
	}
	const mostAtOnce = 16
	for len(all) > 0 {
		var alike []*part
		first := *all[0]
		all = slices.DeleteFunc(all, func(p *part) bool {
			fits := len(alike) < mostAtOnce && p.axis == first.axis && slices.Equal(p.values[0].Type.Shape(), first.values[0].Type.Shape())
			if fits {
				alike = append(alike, p)
			}
			return fits
		})
		reduceTogether(b, alike)
	}
	for _, op := range ops {
		b.Pos = op.Pos
		for i, v := range joinInOrder(b, parts[op]) {
			if c.with[op.Results[i]] = v; v.Type != op.Results[i].Type {
				c.with[op.Results[i]] = b.Op(ir.Reshape, nil, []*ir.Value{v}, op.Results[i].Type).Result()
			}
		}
	}
}

// partsOf makes the parts of Reduces that have as many strips, in one pass over those.
// It combines the strips element by element, if their order does not count.
func (c *cutter) partsOf(b *ir.Builder, ops []*ir.Op, parts map[*ir.Op][]*part) {
	c.eachStrip(b, readerOf(ops), ops[0].Args[0], func(i int) {
		for _, op := range ops {
			b.Pos = op.Pos
			along := op.Attr.(ir.Along)
			p := &part{of: op, axis: along.Axis, values: c.operands(b, op, i)}
			switch overhangs := c.overhangs(op.Args[0], i); {
			case !along.Unordered && overhangs:
				parts[op] = append(parts[op], reduceInto(b, c.marked(b, p), c.threads))
			case !along.Unordered:
				parts[op] = append(parts[op], reduceInto(b, p, c.threads))
			case i == 0:
				parts[op] = []*part{p}
			case overhangs:
				parts[op][0].values = mapWithin(b, op, slices.Concat(parts[op][0].values, p.values), c.within(b, op.Args[0]))
			default:
				parts[op][0].values = combine(b, op, parts[op][0].values, p.values)
			}
		}
	})
}

// reduceInto leaves n values of a row, one for each thread or warp, to free the registers of their neighbours.
func reduceInto(b *ir.Builder, p *part, n int) *part {
	if t := p.values[0].Type; isRow(t) && t.Len() > n && t.Shape().OddBits() == 0 {
		for i, v := range p.values {
			p.values[i] = b.Op(ir.Reshape, nil, []*ir.Value{v}, ir.TileOf(v.Kind(), n, t.Len()/n)).Result()
		}
		p.axis = 1
		reduceTogether(b, []*part{p})
		p.axis = 0
	}
	return p
}

func combine(b *ir.Builder, op *ir.Op, x, y []*ir.Value) []*ir.Value {
	return copyOf(b, op, ir.Map, nil, slices.Concat(x, y), func(v *ir.Value) ir.Type { return x[0].Type.With(v.Kind()) })
}

// joinInOrder combines what the parts of a Reduce have come to, in the tree that the Reduce would have.
func joinInOrder(b *ir.Builder, parts []*part) []*ir.Value {
	if half := len(parts) / 2; half > 0 {
		return combine(b, parts[0].of, joinInOrder(b, parts[:half]), joinInOrder(b, parts[half:]))
	}
	return parts[0].values[:len(parts[0].of.Args)]
}

// reduceTogether makes one Reduce of parts that have one shape.
func reduceTogether(b *ir.Builder, parts []*part) {
	along, shape := ir.Along{Axis: parts[0].axis, Unordered: true}, parts[0].values[0].Type.Shape()
	shape[along.Axis] = 1
	var args []*ir.Value
	for _, p := range parts {
		args, along.Unordered = append(args, p.values...), along.Unordered && p.of.Attr.(ir.Along).Unordered
	}
	b.Pos = parts[0].of.Pos
	made := b.Op(ir.Reduce, along, args)
	b.In(made.AddRegion(), func() {
		for _, v := range slices.Concat(args, args) {
			b.AddParam(b.Region, ir.Scalar(v.Kind()))
		}
		var results []*ir.Value
		for _, p := range parts {
			x := b.Region.Params[len(results):]
			results = append(results, p.apply(b, x[:len(p.values)], x[len(args):][:len(p.values)])...)
			for i, v := range p.values {
				p.values[i] = b.AddResult(made, ir.TileOf(v.Kind(), shape...))
			}
		}
		b.Exit(made, results...)
	})
}
