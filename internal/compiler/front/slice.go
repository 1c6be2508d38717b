package front

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

// slice is a run of the elements of an array or list.
type slice struct {
	of                      value // a reference
	start, length, capacity *ir.Value
}

func (s *slice) parts() []value { return []value{s.of, s.start, s.length, s.capacity} }

func (s *slice) with(parts []value) value {
	return &slice{parts[0], scalarOf(parts[1]), scalarOf(parts[2]), scalarOf(parts[3])}
}

func (s *slice) hasFormOf(v value) bool {
	_, ok := v.(*slice)
	return ok
}

// sliceOf returns a slice of a new array.
func (c *compiler) sliceOf(items []value, elem types.Type, pos token.Pos) *slice {
	n := c.int(len(items))
	return &slice{c.temporary(types.NewArray(elem, int64(len(items))), pos, &aggregate{items}), c.int(0), n, n}
}

// sliceElement returns a reference to element i, which is in range, of a slice of type t.
func (c *compiler) sliceElement(s *slice, t types.Type, i *ir.Value) value {
	return c.forOptions(s.of, func(of value) value {
		at := c.Add(s.start, i)
		if p, ok := of.(*pointer); ok && isFalse(c.below(at, c.int(itemCount(p.path.typeIn(p.variable.typ))))) {
			c.fault(diag.GoIndex, i, s.length) // never reached, as a run-time check has failed
		}
		return c.into(of, t, step{index: at})
	})
}

func (c *compiler) isNilSlice(s *slice) *ir.Value {
	return scalarOf(c.forOptions(s.of, func(of value) value {
		if _, ok := of.(*list); ok {
			c.fail("a list is neither nil nor not nil in kernel code; test its len")
		}
		return c.Bool(of == null{})
	}))
}

// index evaluates an index or a bound, of any integer type.
func (c *compiler) index(e ast.Expr) *ir.Value { return c.Convert(ir.I64, scalarOf(c.expr(e))) }

// element returns a reference to an element of an array or slice.
func (c *compiler) element(e *ast.IndexExpr) value {
	t := c.typeOf(e.X)
	if is[*types.Map](t) {
		c.expr(e.X)
		c.mustBeSupported(t)
	}
	if is[*types.Slice](t) {
		s, i := c.expr(e.X).(*slice), c.index(e.Index)
		c.moveTo(e.Lbrack)
		c.check(c.below(i, s.length), diag.GoIndex, i, s.length)
		return c.sliceElement(s, t, i)
	}
	ref, t := c.operand(e.X)
	i, n := c.index(e.Index), c.int(itemCount(t))
	c.moveTo(e.Lbrack)
	ref = c.through(ref, func(target value) value { return target })
	c.check(c.below(i, n), diag.GoIndex, i, n)
	return c.into(ref, t, step{index: i})
}

func (c *compiler) sliceExpr(e *ast.SliceExpr) value {
	var s slice
	switch t := c.typeOf(e.X); {
	case isString(t):
		str := c.expr(e.X).(text)
		n := c.int(len(str))
		lo, hi, _ := c.bounds(e, n, n)
		return str[c.constant(lo, e, "a bound of a string"):c.constant(hi, e, "a bound of a string")]
	case is[*types.Slice](t):
		s = *c.expr(e.X).(*slice)
	default:
		ref, array := c.operand(e.X)
		c.moveTo(e.Lbrack)
		n := c.int(itemCount(array))
		s = slice{c.through(ref, func(target value) value { return target }), c.int(0), n, n}
	}
	lo, hi, end := c.bounds(e, s.length, s.capacity)
	return &slice{s.of, c.Add(s.start, lo), c.Sub(hi, lo), c.Sub(end, lo)}
}

// bounds evaluates and checks those of a slice expression, from the last as Go does.
func (c *compiler) bounds(e *ast.SliceExpr, length, capacity *ir.Value) (lo, hi, end *ir.Value) {
	exprs, bounds := []ast.Expr{e.Low, e.High, e.Max}, []*ir.Value{c.int(0), length, capacity, capacity}
	for i, bound := range exprs {
		if bound != nil {
			bounds[i] = c.index(bound)
		}
	}
	c.moveTo(e.Lbrack)
	for i := 2; i >= 0; i-- {
		if exprs[i] != nil {
			c.check(c.And(c.Le(c.int(0), bounds[i]), c.Le(bounds[i], bounds[i+1])), diag.SliceBound, bounds[i], bounds[i+1])
		}
	}
	return bounds[0], bounds[1], bounds[2]
}

// elements returns those of a slice of type t, whose length must be a constant.
func (c *compiler) elements(s *slice, t types.Type, n ast.Node) []value {
	length := max(0, c.constant(s.length, n, "the length of this slice"))
	c.work(length)
	items := make([]value, length)
	for i := range items {
		items[i] = c.usableAt(n, c.load(c.sliceElement(s, t, c.int(i)), elemOf(t)))
	}
	return items
}

func (c *compiler) copySlice(e *ast.CallExpr) value {
	var operands []value
	var from []types.Type
	c.sequenced(func() { operands, from = c.operands(e.Args) })
	if s, ok := operands[1].(text); ok {
		operands[1], from[1] = c.stringToSlice(s, elemOf(from[0])), from[0]
	}
	dst, src := operands[0].(*slice), operands[1].(*slice)
	n := c.Min(dst.length, src.length)
	c.mustKnowLength(n, e)
	for i, item := range c.elements(&slice{src.of, src.start, n, n}, from[1], e) {
		c.store(c.sliceElement(dst, from[0], c.int(i)), elemOf(from[0]), item)
	}
	return n
}

func (c *compiler) clearSlice(e *ast.CallExpr) {
	t := c.typeOf(e.Args[0])
	s := c.full(e.Args[0]).(*slice)
	c.mustKnowLength(s.length, e)
	for i := range int(s.length.Int()) {
		c.work(1)
		c.store(c.sliceElement(s, t, c.int(i)), elemOf(t), c.zero(elemOf(t)))
	}
}

func (c *compiler) mustKnowLength(n *ir.Value, e *ast.CallExpr) {
	if !n.IsConst() {
		c.failBecause(conflict{choice: n}, e, "%s needs slices of constant length in kernel code; write a loop over the elements", textOf(e.Fun))
	}
}
