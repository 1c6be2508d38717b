package front

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

func (c *compiler) rangeStmt(s *ast.RangeStmt, name string) {
	t := c.typeOf(s.X)
	array := t
	if is[*types.Pointer](t) {
		array = elemOf(t)
	}
	var x value
	// Go does not evaluate an array of which only the length is wanted.
	if !is[*types.Array](array) || !isBlank(s.Value) || c.hasCall(s.X) {
		x = c.full(s.X)
	}
	c.frame.at = s.X
	intType := types.Typ[types.Int]
	switch t.Underlying().(type) {
	case *types.Signature:
		c.rangeOverFunc(s, name, x)
	case *types.Slice:
		c.count(s, name, x.(*slice).length, intType, elemOf(t), func(i *ir.Value) value { return c.load(c.sliceElement(x.(*slice), t, i), elemOf(t)) })
	case *types.Array, *types.Pointer:
		if t == array && x != nil {
			x = c.temporary(t, s.Range, x)
		}
		c.count(s, name, c.int(itemCount(array)), intType, elemOf(array), func(i *ir.Value) value { return c.load(c.into(x, array, step{index: i}), elemOf(array)) })
	default:
		if isString(t) {
			c.rangeOverString(s, name, x.(text))
		} else {
			c.count(s, name, scalarOf(x), t, nil, nil)
		}
	}
}

func isBlank(e ast.Expr) bool {
	id, ok := ast.Unparen(e).(*ast.Ident)
	return e == nil || ok && id.Name == "_"
}

// count loops from 0 up to n.
func (c *compiler) count(s *ast.RangeStmt, name string, n *ir.Value, key, elem types.Type, element func(i *ir.Value) value) {
	var counter *variable
	c.loop(&loop{
		stmt:  s,
		start: func() { counter = c.newVariable(key, s.For, c.Int(n.Kind(), 0)) },
		test:  func() *ir.Value { return c.Lt(scalarOf(counter.value), n) },
		body: func(exit *label) {
			i := scalarOf(counter.value)
			c.frame.at = s.X
			c.moveTo(s.For)
			if isBlank(s.Value) {
				c.bindRange(s, []value{i}, key)
			} else {
				c.bindRange(s, []value{i, element(i)}, key, elem)
			}
			if c.loopBody(s.Body, name, exit); !c.Done() {
				c.moveTo(s.For)
				c.set(counter, c.Add(i, c.Int(i.Kind(), 1)))
			}
		},
	})
}

// bindRange sets the key and the value of one trip.
func (c *compiler) bindRange(s *ast.RangeStmt, values []value, from ...types.Type) {
	lhs := slices.DeleteFunc([]ast.Expr{s.Key, s.Value}, func(e ast.Expr) bool { return e == nil })
	lhs = lhs[:min(len(lhs), len(values))]
	c.assign(lhs, func() ([]value, []types.Type) { return values, from })
}
