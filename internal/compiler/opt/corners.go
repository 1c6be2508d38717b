package opt

import (
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// corners builds scalar code that bounds a value over all elements of a tile.
type corners struct{ *ir.Builder }

// origin follows an element through Maps and views. It returns either the Iota or the
// scalar Op that computes it, or a scalar that all elements equal, or else neither.
func origin(v *ir.Value) (op *ir.Op, uniform *ir.Value) {
	for {
		switch r := v.Home(); {
		case v.Is(ir.Reshape), v.Is(ir.Broadcast), v.Is(ir.Permute), v.Is(ir.Splat):
			v = v.Def.Args[0]
		case v.Is(ir.Map) && !slices.ContainsFunc(v.Def.Regions[0].Ops, mayLeave):
			v = v.Def.Regions[0].Last().Args[v.Index]
		case v.Is(ir.Iota):
			return v.Def, nil
		case v.Type.Tile:
			return nil, nil
		case r == nil || r.Owner == nil || r.Owner.Code != ir.Map:
			return nil, v
		case v.Region != nil:
			v = r.Owner.Args[v.Index]
		default:
			return v.Def, nil
		}
	}
}

// mayLeave reports whether the body of a Map may end at op, with other results than its last Op gives.
func mayLeave(op *ir.Op) bool {
	return len(op.Regions) > 0 || op.Code == ir.Check || op.Code == ir.Abort
}

// always returns a condition under which every element of cond is want, or nil.
func (c corners) always(cond *ir.Value, want bool) *ir.Value {
	op, uniform := origin(cond)
	if uniform != nil {
		return c.Eq(uniform, c.Bool(want))
	}
	if op == nil {
		return nil
	}
	switch op.Code {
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
	op, uniform := origin(v)
	switch {
	case v.Kind() != ir.I64, op == nil && uniform == nil:
		return nil
	case uniform != nil:
		return &span{uniform, uniform, c.And(c.Lt(c.Int(ir.I64, -maxSpanTerm), uniform), c.Lt(uniform, c.Int(ir.I64, maxSpanTerm)))}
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
