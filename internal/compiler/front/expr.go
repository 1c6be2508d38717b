package front

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/gotile/gotile/internal/ir"
)

func (c *compiler) typeOf(e ast.Expr) types.Type {
	return c.frame.concrete(types.Default(c.frame.Info.TypeOf(e)))
}

// full evaluates an expression that is part of no other.
func (c *compiler) full(e ast.Expr) (x value) {
	c.sequenced(func() { x = c.expr(e) })
	return x
}

func (c *compiler) expr(e ast.Expr) value { return c.usableAt(e, c.evaluate(e)) }

func (c *compiler) evaluate(e ast.Expr) value {
	f, outer := c.frame, c.frame.at
	f.at = e
	c.work(1)
	x := c.dispatch(e)
	f.at = outer
	return x
}

func (c *compiler) dispatch(e ast.Expr) value {
	info := c.frame.Info
	if tv := info.Types[e]; tv.Value != nil {
		c.mustNotUseUnsafe(e)
		return c.literal(tv.Value, c.typeOf(e))
	} else if tv.IsNil() {
		if t := c.typeOf(e); is[*types.Slice](t) {
			return c.zero(t)
		}
		return null{}
	}
	if fn, ok := c.namedFunction(e); ok {
		return fn
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.evaluate(e.X)
	case *ast.Ident, *ast.StarExpr:
		return c.readPlace(e)
	case *ast.SelectorExpr:
		if s := info.Selections[e]; s != nil && s.Kind() != types.FieldVal {
			return c.selectMethod(e, s)
		}
		return c.readPlace(e)
	case *ast.IndexExpr:
		if isString(c.typeOf(e.X)) {
			return c.indexString(e)
		}
		return c.readPlace(e)
	case *ast.SliceExpr:
		return c.sliceExpr(e)
	case *ast.UnaryExpr:
		return c.unary(e)
	case *ast.BinaryExpr:
		return c.binary(e)
	case *ast.CallExpr:
		return c.callExpr(e)
	case *ast.CompositeLit:
		return c.compositeLit(e)
	case *ast.FuncLit:
		return c.closure(e)
	case *ast.TypeAssertExpr:
		return c.typeAssertion(e)
	}
	c.fail("kernel code cannot use this kind of expression")
	return nil
}

// mustNotUseUnsafe looks into a constant expression, since sizes of opaque types are not the host's.
func (c *compiler) mustNotUseUnsafe(e ast.Expr) {
	switch e.(type) {
	case *ast.BasicLit, *ast.Ident:
		return
	}
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok && c.frame.Info.Uses[id] != nil && c.frame.Info.Uses[id].Pkg() == types.Unsafe {
			c.fail(noUnsafe)
		}
	}
}

// literal returns a Go constant as a value of type t.
func (c *compiler) literal(v constant.Value, t types.Type) value {
	switch k := kindOf(t); {
	case v.Kind() == constant.String:
		return text(constant.StringVal(v))
	case k == ir.Bool:
		return c.Bool(constant.BoolVal(v))
	case k == ir.F32:
		x, _ := constant.Float32Val(constant.ToFloat(v))
		return c.Float(k, float64(x)+0) // constants have no negative zero
	case k == ir.F64:
		x, _ := constant.Float64Val(constant.ToFloat(v))
		return c.Float(k, x+0)
	case k.IsInt():
		n, exact := constant.Int64Val(constant.ToInt(v))
		if !exact {
			bits, _ := constant.Uint64Val(constant.ToInt(v))
			return c.Const(k, bits)
		}
		return c.Const(k, uint64(n))
	}
	c.mustBeSupported(t)
	c.fail("kernel code cannot use a constant of type %s", typeName(t))
	return nil
}

func (c *compiler) readPlace(e ast.Expr) value {
	calls := c.order.calls
	place := c.place(e)
	c.noteRead(place, e, c.order.calls > calls)
	return c.load(place, c.typeOf(e))
}

// place returns a reference to e, or to a copy of it if it has no address.
func (c *compiler) place(e ast.Expr) value {
	f, outer := c.frame, c.frame.at
	f.at = e
	ref := c.findPlace(e)
	f.at = outer
	return ref
}

func (c *compiler) findPlace(e ast.Expr) value {
	info := c.frame.Info
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.place(e.X)
	case *ast.Ident:
		if obj, ok := info.Uses[e].(*types.Var); ok {
			return c.variable(obj)
		}
	case *ast.StarExpr:
		ref := c.expr(e.X)
		c.moveTo(e.Star)
		return c.through(ref, func(target value) value { return target })
	case *ast.SelectorExpr:
		if s := info.Selections[e]; s != nil && s.Kind() == types.FieldVal {
			ref, t := c.operand(e.X)
			c.moveTo(e.Sel.Pos())
			ref, _ = c.followFields(ref, t, s.Index())
			return ref
		} else if obj, ok := info.Uses[e.Sel].(*types.Var); ok {
			return c.variable(obj)
		}
	case *ast.IndexExpr:
		if t := c.typeOf(e.X); !isString(t) && !is[*types.Signature](t) {
			return c.element(e)
		}
	}
	return c.temporary(c.typeOf(e), e.End(), c.expr(e))
}

func (c *compiler) variable(obj *types.Var) value {
	if obj.Parent() == obj.Pkg().Scope() {
		c.fail("kernel code cannot use the package-level variable %s; make it a constant, or a field of the kernel", obj.Name())
	}
	return c.usable(c.frame.variables[obj])
}

// operand returns a reference to e, or e itself if it is a pointer, and the type referred to.
func (c *compiler) operand(e ast.Expr) (value, types.Type) {
	t := c.typeOf(e)
	if is[*types.Pointer](t) {
		return c.expr(e), elemOf(t)
	}
	return c.place(e), t
}

// followFields goes from a reference to a struct of type t to one of its fields, through embedded ones.
func (c *compiler) followFields(ref value, t types.Type, path []int) (value, types.Type) {
	for _, i := range path {
		if is[*types.Pointer](t) {
			ref, t = c.load(ref, t), elemOf(t)
		}
		ref, t = c.into(ref, t, c.field(i)), itemType(t, i)
	}
	return ref, t
}

func (c *compiler) unary(e *ast.UnaryExpr) value {
	if e.Op == token.AND {
		return c.place(e.X)
	}
	if e.Op == token.ARROW {
		c.mustBeSupported(c.typeOf(e.X))
	}
	x := scalarOf(c.expr(e.X))
	c.moveTo(e.OpPos)
	switch e.Op {
	case token.SUB:
		return c.Neg(x)
	case token.NOT, token.XOR:
		return c.Not(x)
	}
	return x
}

func (c *compiler) compositeLit(e *ast.CompositeLit) value {
	t := c.typeOf(e)
	if is[*types.Pointer](t) { // &T was elided
		return c.temporary(elemOf(t), e.Lbrace, c.compose(e, elemOf(t)))
	}
	return c.compose(e, t)
}

func (c *compiler) compose(e *ast.CompositeLit, t types.Type) value {
	c.mustBeSupported(t)
	if len(e.Elts) == 0 && !is[*types.Slice](t) {
		return c.zero(t)
	}
	given, next, length := map[int]value{}, 0, 0
	for _, element := range e.Elts {
		if kv, ok := element.(*ast.KeyValueExpr); ok {
			next, element = c.keyIndex(kv.Key, t), kv.Value
		}
		given[next] = c.assignable(c.expr(element), c.typeOf(element), itemType(t, next))
		next++
		length = max(length, next)
	}
	whole := t
	if is[*types.Slice](t) {
		whole = types.NewArray(elemOf(t), int64(length))
		c.mustBeSupported(whole)
	}
	a := &aggregate{make([]value, itemCount(whole))}
	for i := range a.items {
		if a.items[i] = given[i]; a.items[i] == nil {
			a.items[i] = c.zero(itemType(whole, i))
		}
	}
	if whole != t {
		return c.sliceOf(a.items, elemOf(t), e.Lbrace)
	}
	return a
}

func (c *compiler) keyIndex(key ast.Expr, t types.Type) int {
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return int(scalarOf(c.literal(c.frame.Info.Types[key].Value, types.Typ[types.Int])).Int())
	}
	for i := range s.NumFields() {
		if s.Field(i).Name() == key.(*ast.Ident).Name {
			return i
		}
	}
	c.failAt(key, "kernel code cannot set a field of an embedded struct here; write a literal of that struct")
	return 0
}
