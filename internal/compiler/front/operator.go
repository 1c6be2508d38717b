package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/ir"
)

var operators = map[token.Token]ir.Code{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.SHL: ir.Shl, token.SHR: ir.Shr,
	token.LSS: ir.Lt, token.LEQ: ir.Le,
}

func (c *compiler) binary(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		x := scalarOf(c.full(e.X))
		return c.logical(x, e.Op, func() value { return c.full(e.Y) })
	}
	x, y := c.expr(e.X), c.rightOperand(e.Op, e.Y)
	c.moveTo(e.OpPos)
	switch e.Op {
	case token.EQL:
		return c.equalOperands(x, y, c.typeOf(e.X), c.typeOf(e.Y))
	case token.NEQ:
		return c.Not(c.equalOperands(x, y, c.typeOf(e.X), c.typeOf(e.Y)))
	}
	return c.arithmetic(e.Op, x, y)
}

// rightOperand evaluates e. A constant shift count, such as 2.0 or 1<<63, has no type to hold it.
func (c *compiler) rightOperand(op token.Token, e ast.Expr) value {
	if count := c.frame.Info.Types[e].Value; count != nil && (op == token.SHL || op == token.SHR) {
		c.mustNotUseUnsafe(e)
		return c.literal(count, types.Typ[types.Uint64])
	}
	return c.expr(e)
}

// maxInVain is the most arithmetic that the right side of && or || does when its value is not needed.
const maxInVain = 16

// logical returns x && y or x || y.
func (c *compiler) logical(x *ir.Value, op token.Token, y func() value) value {
	decided := func() value { return c.Bool(op == token.LOR) }
	then, otherwise := y, decided
	if op == token.LOR {
		then, otherwise = decided, y
	}
	start := len(c.Region.Ops)
	result := c.branchValue(x, then, otherwise)
	if x.IsConst() {
		return result
	}
	// Arithmetic may run in vain, and conditions are easier to reason about without a branch.
	branch := c.Region.Ops[start]
	side := branch.Regions[0]
	if op == token.LOR {
		side = branch.Regions[1]
	}
	ops, exit := side.Ops[:len(side.Ops)-1], side.Last()
	if len(branch.Results) != 1 || result != branch.Result() || exit.Target != branch || len(ops) > maxInVain ||
		slices.ContainsFunc(ops, func(op *ir.Op) bool { return !op.Code.IsArithmetic() || op.Code == ir.Assume }) {
		return result
	}
	for _, op := range ops {
		op.Parent = c.Region
	}
	c.Region.Ops = append(c.Region.Ops[:start], ops...)
	if op == token.LOR {
		return c.Or(x, exit.Args[0])
	}
	return c.And(x, exit.Args[0])
}

// arithmetic applies any binary operator but ==, !=, && and ||.
func (c *compiler) arithmetic(op token.Token, left, right value) value {
	if a, ok := left.(text); ok {
		return c.stringOperator(op, a, right.(text))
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
		if y.Kind().IsSigned() {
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
	if k := kindOf(t); isWrapped(t) {
		return c.Eq(c.Bitcast(ir.Unsigned(k.Size()), scalarOf(x)), c.Bitcast(ir.Unsigned(k.Size()), scalarOf(y)))
	} else if k != ir.Invalid {
		return c.Eq(scalarOf(x), scalarOf(y))
	}
	if opaqueName(t) != "" {
		return c.equalOpaque(x, y, t)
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

// equalOpaque can tell only whether an Array is the zero value.
func (c *compiler) equalOpaque(x, y value, t types.Type) *ir.Value {
	if isUnset(x) {
		x, y = y, x
	}
	if !isUnset(y) || opaqueName(t) != "array" {
		c.fail("kernel code cannot compare values of type %s; compare their ranks, extents or elements", typeName(t))
	}
	if o, ok := x.(*optional); ok {
		return c.Not(o.isSet)
	}
	return c.Bool(isUnset(x))
}
