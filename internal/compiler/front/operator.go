package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

var operators = map[token.Token]ir.Code{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.LSS: ir.Lt, token.LEQ: ir.Le,
}

const maxText = 1 << 16 // bytes in a string that kernel code computes

func (c *compiler) binary(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		x := scalarOf(c.full(e.X))
		return c.logical(x, e.Op, func() value { return c.full(e.Y) })
	}
	x, y := c.expr(e.X), c.expr(e.Y)
	c.moveTo(e.OpPos)
	switch e.Op {
	case token.EQL:
		return c.equalOperands(x, y, c.typeOf(e.X), c.typeOf(e.Y))
	case token.NEQ:
		return c.Not(c.equalOperands(x, y, c.typeOf(e.X), c.typeOf(e.Y)))
	}
	return c.arithmetic(e.Op, x, y)
}

// arithmetic applies any binary operator but ==, !=, && and ||.
func (c *compiler) arithmetic(op token.Token, left, right value) value {
	if a, ok := left.(text); ok {
		b := right.(text)
		if op != token.ADD {
			return c.Bool(constant.Compare(constant.MakeString(string(a)), op, constant.MakeString(string(b))))
		}
		if len(a)+len(b) > maxText {
			c.fail("the string is longer than the limit of %d bytes; print it in pieces", maxText)
		}
		return a + b
	}
	x, y := scalarOf(left), scalarOf(right)
	switch op {
	case token.GTR:
		return c.Lt(y, x)
	case token.GEQ:
		return c.Le(y, x)
	case token.AND_NOT:
		return c.And(x, c.Not(y))
	case token.SHL, token.SHR:
		if y.Kind().IsFloat() { // an untyped constant such as 2.0
			y = c.Convert(ir.U64, y)
		} else if y.Kind().IsSigned() {
			c.check(c.Le(c.Int(y.Kind(), 0), y), diag.NegativeShift)
			y = c.Convert(ir.Unsigned(y.Kind().Size()), y)
		}
	}
	return c.operate(operators[op], x, y)
}

// operate is Binary with Go's check of a divisor.
func (c *compiler) operate(code ir.Code, x, y *ir.Value) *ir.Value {
	if (code == ir.Div || code == ir.Rem) && y.Kind().IsInt() {
		c.check(c.Ne(y, c.Int(y.Kind(), 0)), diag.DivideByZero)
	}
	return c.Binary(code, x, y)
}

// equalOperands compares values of which one is assignable to the other's type.
func (c *compiler) equalOperands(x, y value, xType, yType types.Type) *ir.Value {
	t := xType
	if is[*types.Interface](yType) || t == types.Typ[types.UntypedNil] {
		t = yType
	}
	return c.equal(c.assignable(x, xType, t), c.assignable(y, yType, t), t)
}

func (c *compiler) equal(x, y value, t types.Type) *ir.Value {
	c.work(1)
	x, y = c.usable(x), c.usable(y)
	if k := kindOf(t); k.IsNarrow() {
		return c.Eq(c.Bitcast(ir.Unsigned(k.Size()), scalarOf(x)), c.Bitcast(ir.Unsigned(k.Size()), scalarOf(y)))
	} else if k != ir.Invalid {
		return c.Eq(scalarOf(x), scalarOf(y))
	}
	if opaqueName(t) != "" {
		c.fail("kernel code cannot compare values of type %s; compare their ranks, extents or elements", typeName(t))
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return c.samePointer(x, y)
	case *types.Slice:
		return c.And(c.isNilSlice(x.(*slice)), c.isNilSlice(y.(*slice)))
	case *types.Interface:
		a, ok := x.(*boxed)
		if !ok || !a.hasFormOf(y) {
			return c.Bool(x == y)
		}
		if !types.Comparable(a.typ) {
			c.fail("values of type %s cannot be compared, so this always panics; compare their parts", typeName(a.typ))
		}
		return c.equal(a.value, y.(*boxed).value, a.typ)
	case *types.Struct, *types.Array:
		same, others := c.Bool(true), c.items(y)
		for i, item := range c.items(x) {
			if s, ok := u.(*types.Struct); !ok || s.Field(i).Name() != "_" {
				same = c.And(same, c.equal(item, others[i], itemType(t, i)))
			}
		}
		return same
	}
	return c.Bool(x == y) // strings, or a function and nil
}

// assignable returns x, of type from, as a value of a type that it is assignable to.
func (c *compiler) assignable(x value, from, to types.Type) value {
	switch {
	case from == types.Typ[types.UntypedNil]:
		return c.zero(to)
	case is[*types.Interface](to) && !is[*types.Interface](from):
		return &boxed{types.Default(from), x}
	}
	return x
}

// conversion evaluates T(operand).
func (c *compiler) conversion(operand ast.Expr, to types.Type) value {
	c.mustBeSupported(to)
	k := kindOf(to)
	if known := c.frame.Info.Types[operand].Value; known != nil && (k.IsFloat() || k.IsInt() && constant.ToInt(known).Kind() == constant.Int) &&
		c.frame.Info.Types[operand].Type != types.Default(c.frame.Info.Types[operand].Type) {
		return c.literal(known, to) // an untyped constant, converted to a type parameter
	}
	x, from := c.expr(operand), c.typeOf(operand)
	c.moveTo(c.frame.at.Pos())
	switch {
	case k.IsInt() || k.IsFloat():
		return c.Convert(k, scalarOf(x))
	case isString(to) != isString(from) && !is[*types.Interface](to):
		c.fail("kernel code cannot make a string, or a slice from one, at run time; use constant strings, and index them")
	case is[*types.Slice](from) && is[*types.Array](to):
		s := x.(*slice)
		c.check(c.Le(c.int(itemCount(to)), s.length), "cannot convert slice with length %d to array or pointer to array with length %d", s.length, c.int(itemCount(to)))
		a := &aggregate{make([]value, itemCount(to))}
		for i := range a.items {
			a.items[i] = c.load(c.sliceElement(s, from, c.int(i)), elemOf(to))
		}
		return a
	case is[*types.Slice](from) && is[*types.Pointer](to):
		c.fail("kernel code cannot convert a slice to a pointer to an array; convert it to the array, or keep the slice")
	case changesElements(from, to):
		c.fail("cannot convert %s to %s; use tile.Reinterpret", typeName(from), typeName(to))
	}
	return c.assignable(x, from, to)
}

// changesElements reports whether a conversion takes one type of Array for another.
func changesElements(from, to types.Type) bool {
	if is[*types.Pointer](from) && is[*types.Pointer](to) {
		from, to = elemOf(from), elemOf(to)
	}
	return opaqueName(to) == "array" && !types.Identical(from, to)
}
