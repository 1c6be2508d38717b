package front

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/diag"
)

// function is a declared function, or a method with its receiver.
type function struct {
	obj      *types.Func
	typeArgs []types.Type
	receiver []value // none or one
}

func (f *function) parts() []value           { return f.receiver }
func (f *function) with(parts []value) value { return &function{f.obj, f.typeArgs, parts} }
func (f *function) hasFormOf(v value) bool {
	g, ok := v.(*function)
	return ok && f.obj == g.obj && slices.EqualFunc(f.typeArgs, g.typeArgs, types.Identical)
}

// closure is a function literal, with a reference to each variable that it captures.
type closure struct {
	lit      *ast.FuncLit
	in       *instance
	captured []value
}

func (f *closure) parts() []value           { return f.captured }
func (f *closure) with(parts []value) value { return &closure{f.lit, f.in, parts} }
func (f *closure) hasFormOf(v value) bool {
	g, ok := v.(*closure)
	return ok && f.lit == g.lit && f.in == g.in
}

// methodExpr is T.Method, which takes its receiver as an argument.
type methodExpr struct {
	typ types.Type
	obj types.Object
}

func (m *methodExpr) parts() []value     { return nil }
func (m *methodExpr) with([]value) value { return m }
func (m *methodExpr) hasFormOf(v value) bool {
	other, ok := v.(*methodExpr)
	return ok && m.obj == other.obj && types.Identical(m.typ, other.typ)
}

func (c *compiler) closure(lit *ast.FuncLit) value {
	f := c.frame
	return &closure{lit, f.instance, mapped(f.capturedBy(lit), func(obj *types.Var) value { return f.variables[obj] })}
}

// capturedBy returns the variables that lit uses and the function around it declares.
func (in *instance) capturedBy(lit *ast.FuncLit) []*types.Var {
	captured, ok := in.captures[lit]
	if ok {
		return captured
	}
	seen := map[*types.Var]bool{}
	for n := range ast.Preorder(lit.Body) {
		id, _ := n.(*ast.Ident)
		obj, ok := in.Info.Uses[id].(*types.Var)
		if ok && !seen[obj] && !obj.IsField() && obj.Parent() != obj.Pkg().Scope() && (obj.Pos() < lit.Pos() || obj.Pos() >= lit.End()) {
			seen[obj], captured = true, append(captured, obj)
		}
	}
	in.captures[lit] = captured
	return captured
}

// namedFunction returns the package-level function that e names, if it does.
func (c *compiler) namedFunction(e ast.Expr) (*function, bool) {
	info := c.frame.Info
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.namedFunction(e.X)
	case *ast.IndexExpr:
		return c.namedFunction(e.X)
	case *ast.IndexListExpr:
		return c.namedFunction(e.X)
	case *ast.SelectorExpr:
		if info.Selections[e] == nil {
			return c.namedFunction(e.Sel)
		}
	case *ast.Ident:
		if obj, ok := info.Uses[e].(*types.Func); ok {
			return &function{obj: obj.Origin(), typeArgs: mapped(slices.Collect(info.Instances[e].TypeArgs.Types()), c.frame.concrete)}, true
		}
	}
	return nil, false
}

func (c *compiler) selectMethod(e *ast.SelectorExpr, s *types.Selection) value {
	if s.Kind() == types.MethodExpr {
		return &methodExpr{c.typeOf(e.X), s.Obj()}
	}
	calls := c.order.calls
	ref, t := c.operand(e.X)
	c.moveTo(e.Sel.Pos())
	return c.methodAt(ref, t, s.Obj(), func(ref value, t types.Type) value {
		c.noteRead(ref, e.X, c.order.calls > calls)
		return c.usableAt(e.X, c.load(ref, t))
	})
}

// method returns the method of x, of type t, that has the name of m.
func (c *compiler) method(x value, t types.Type, m types.Object) value {
	if is[*types.Pointer](t) {
		return c.methodAt(x, elemOf(t), m, c.load)
	}
	return c.methodAt(c.temporary(t, m.Pos(), x), t, m, c.load)
}

// methodAt is method, for what ref refers to. It reads a receiver with load.
func (c *compiler) methodAt(ref value, t types.Type, m types.Object, load func(value, types.Type) value) value {
	obj, path, _ := types.LookupFieldOrMethod(t, true, m.Pkg(), m.Name())
	if ref, t = c.followFields(ref, t, path[:len(path)-1]); is[*types.Pointer](t) {
		ref, t = load(ref, t), elemOf(t)
	}
	if is[*types.Interface](t) {
		b, ok := c.usable(load(ref, t)).(*boxed)
		if !ok {
			c.fault(diag.NilPointer)
		}
		return c.method(b.value, b.typ, m)
	}
	fn := obj.(*types.Func)
	if fn.Signature().TypeParams().Len() > 0 {
		c.fail("kernel code cannot call a generic method; make it a generic function")
	}
	if !is[*types.Pointer](fn.Signature().Recv().Type()) {
		ref = load(ref, t)
	}
	return &function{fn.Origin(), typeArguments(t), []value{ref}}
}
