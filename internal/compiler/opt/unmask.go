package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// Unmask gives a Map that fills in elements by their coordinates, as a causal or
// ragged mask does, a second version without the mask. A test of the tile's
// corners chooses between them. It pays only beside products, where arithmetic is
// what the kernel waits for.
func Unmask(f *ir.Func) bool {
	multiplies := map[*ir.Region]bool{}
	for op := range f.Body.All() {
		if op.Code == ir.MMA && op.Owner() != nil {
			multiplies[op.Parent] = op.Owner().Code == ir.Loop
		}
	}
	return f.Rewrite(func(b *ir.Builder, op *ir.Op) ([]*ir.Value, bool) {
		if op.Code != ir.Map || !multiplies[op.Parent] {
			return nil, false
		}
		interior, kept := b.Bool(true), map[*ir.Op]*ir.Value{}
		for _, choice := range op.Regions[0].Ops {
			if choice.Code != ir.Select {
				continue
			}
			x, y := choice.Args[1], choice.Args[2]
			if definedInside(x, op) == definedInside(y, op) {
				continue // neither is a plain filler
			}
			keepsFirst := definedInside(x, op)
			if always := (corners{b}).always(choice.Args[0], keepsFirst); always != nil {
				interior, kept[choice] = b.And(interior, always), b.Bool(keepsFirst)
			}
		}
		if interior.IsConst() {
			return nil, false
		}
		masked := func() []*ir.Value { return b.Clone(op, ir.NewMapping()) }
		return b.If(interior, func() []*ir.Value {
			for choice, cond := range kept {
				defer func(was *ir.Value) { choice.Args[0] = was }(choice.Args[0])
				choice.Args[0] = cond
			}
			return masked()
		}, masked), true
	})
}

// corners builds scalar code that bounds a value over all elements of a tile.
type corners struct{ *ir.Builder }

// uniform is the code of a stand-in Op whose operand is the same for all elements.
const uniform ir.Code = 0

// source follows an element, through Maps and views, to the Op that computes it.
func source(v *ir.Value) (op *ir.Op, known bool) {
	for {
		switch r := v.Home(); {
		case v.Is(ir.Reshape), v.Is(ir.Broadcast), v.Is(ir.Permute), v.Is(ir.Splat):
			v = v.Def.Args[0]
		case v.Is(ir.Map):
			body := v.Def.Regions[0]
			if slices.ContainsFunc(body.Ops, func(op *ir.Op) bool { return len(op.Regions) > 0 || op.Code == ir.Check || op.Code == ir.Abort }) {
				return nil, false
			}
			v = body.Last().Args[v.Index]
		case v.Type.Tile:
			return v.Def, v.Is(ir.Iota)
		case r == nil || r.Owner == nil || r.Owner.Code != ir.Map:
			return &ir.Op{Code: uniform, Args: []*ir.Value{v}}, true
		case v.Region != nil:
			v = r.Owner.Args[v.Index]
		default:
			return v.Def, true
		}
	}
}

// always returns a condition under which every element of cond is want, or nil.
func (c corners) always(cond *ir.Value, want bool) *ir.Value {
	op, known := source(cond)
	if !known {
		return nil
	}
	switch op.Code {
	case uniform:
		return c.Eq(op.Args[0], c.Bool(want))
	case ir.Not:
		return c.always(op.Args[0], !want)
	case ir.And, ir.Or:
		x, y := c.always(op.Args[0], want), c.always(op.Args[1], want)
		switch both := want == (op.Code == ir.And); {
		case x == nil || y == nil:
			return nil
		case both:
			return c.And(x, y)
		}
		return c.Or(x, y)
	case ir.Lt, ir.Le:
		x, y := c.span(op.Args[0], maxSpanDepth), c.span(op.Args[1], maxSpanDepth)
		if x == nil || y == nil {
			return nil
		}
		holds := c.Binary(op.Code, x.hi, y.lo)
		if !want {
			holds = c.Not(c.Binary(op.Code, x.lo, y.hi))
		}
		return c.And(holds, c.And(x.exact, y.exact))
	}
	return nil
}

// span bounds an int, provided that exact holds: then nothing has wrapped around.
type span struct{ lo, hi, exact *ir.Value }

// Terms below 2⁴⁰ cannot wrap around in so few steps, with such factors.
const (
	maxSpanDepth  = 4
	maxSpanFactor = 32
	maxSpanTerm   = 1 << 40
)

func (c corners) span(v *ir.Value, depth int) *span {
	op, known := source(v)
	if !known || v.Kind() != ir.I64 {
		return nil
	}
	switch {
	case op.Code == uniform:
		v = op.Args[0]
		return &span{v, v, c.And(c.Lt(c.Int(ir.I64, -maxSpanTerm), v), c.Lt(v, c.Int(ir.I64, maxSpanTerm)))}
	case op.Code == ir.Iota:
		return &span{c.Int(ir.I64, 0), c.Int(ir.I64, op.Result().Type.Dim(op.Attr.(int))-1), c.Bool(true)}
	case depth == 0 || len(op.Args) != 2:
		return nil
	}
	x, y := c.span(op.Args[0], depth-1), c.span(op.Args[1], depth-1)
	if x == nil || y == nil {
		return nil
	}
	exact, factor := c.And(x.exact, y.exact), op.Args[1]
	positive := factor.IsConst() && factor.Int() > 0
	switch {
	case op.Code == ir.Sub:
		return &span{c.Sub(x.lo, y.hi), c.Sub(x.hi, y.lo), exact}
	case op.Code == ir.Add, op.Code == ir.Min, op.Code == ir.Max,
		op.Code == ir.Div && positive, op.Code == ir.Mul && positive && factor.Int() <= maxSpanFactor:
		return &span{c.Binary(op.Code, x.lo, y.lo), c.Binary(op.Code, x.hi, y.hi), exact}
	}
	return nil
}
