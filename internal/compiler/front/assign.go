package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

func (c *compiler) declStmt(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok || d.Tok != token.VAR {
			continue
		}
		if len(spec.Values) > 0 {
			names := mapped(spec.Names, func(id *ast.Ident) ast.Expr { return id })
			c.assign(names, func() ([]value, []types.Type) { return c.operands(spec.Values) })
			continue
		}
		for _, name := range spec.Names {
			c.frame.at = name
			obj := c.declaredBy(name)
			c.declare(obj, c.zero(c.frame.concrete(obj.Type())))
		}
	}
}

func (c *compiler) assignStmt(s *ast.AssignStmt) {
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		c.assign(s.Lhs, func() ([]value, []types.Type) { return c.operands(s.Rhs) })
		return
	}
	op := s.Tok - token.ADD_ASSIGN + token.ADD // the two runs of tokens are in the same order
	c.update(s.Lhs[0], op, s.TokPos, func() value { return c.rightOperand(op, s.Rhs[0]) })
}

func (c *compiler) incDecStmt(s *ast.IncDecStmt) {
	op := token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	c.update(s.X, op, s.TokPos, func() value { return c.Convert(kindOf(c.typeOf(s.X)), c.int(1)) })
}

// assign sets or declares lhs. Unless calls on the left must come first, the right
// is evaluated first, so that its effects precede a fault on the left, as they do natively.
func (c *compiler) assign(lhs []ast.Expr, rhs func() ([]value, []types.Type)) {
	var values []value
	var from []types.Type
	places, leftFirst := make([]value, len(lhs)), slices.ContainsFunc(lhs, c.hasCall)
	c.sequenced(func() {
		if !leftFirst {
			values, from = rhs()
		}
		for i, e := range lhs {
			if !isBlank(e) && c.declaredBy(e) == nil {
				places[i] = c.place(e)
			}
		}
		if leftFirst {
			values, from = rhs()
		}
	})
	for i, e := range lhs {
		if isBlank(e) {
			continue
		}
		c.frame.at = e
		t := c.typeOf(e)
		if x := c.assignable(values[i], from[i], t); places[i] == nil {
			c.declare(c.declaredBy(e), x)
		} else {
			c.moveTo(e.Pos())
			c.store(places[i], t, x)
		}
	}
}

// declaredBy returns the variable that e declares, or nil.
func (c *compiler) declaredBy(e ast.Expr) *types.Var {
	name, _ := e.(*ast.Ident)
	obj, _ := c.frame.Info.Defs[name].(*types.Var)
	return obj
}

// update evaluates lhs op= rhs.
func (c *compiler) update(lhs ast.Expr, op token.Token, pos token.Pos, rhs func() value) {
	var place, x, y value
	stmt, t := c.frame.at, c.typeOf(lhs)
	c.sequenced(func() {
		if c.hasCall(lhs) {
			place, y = c.place(lhs), rhs()
		} else {
			y, place = rhs(), c.place(lhs)
		}
		c.noteRead(place, lhs, c.hasCall(lhs))
		x = c.usableAt(lhs, c.load(place, t))
	})
	c.frame.at = stmt
	c.moveTo(pos)
	result := c.arithmetic(op, x, y)
	c.frame.at = lhs
	c.store(place, t, result)
}

// operands evaluates a list of expressions, or one with several results.
func (c *compiler) operands(list []ast.Expr) ([]value, []types.Type) {
	if len(list) == 1 {
		if results, ok := c.typeOf(list[0]).(*types.Tuple); ok {
			return c.items(c.expr(list[0])), tupleTypes(results)
		}
	}
	return mapped(list, c.expr), mapped(list, c.typeOf)
}

func tupleTypes(t *types.Tuple) []types.Type {
	return mapped(slices.Collect(t.Variables()), (*types.Var).Type)
}

// hasCall reports whether evaluating e calls a function.
func (c *compiler) hasCall(e ast.Expr) (found bool) {
	if _, ok := e.(*ast.Ident); ok {
		return false
	}
	ast.Inspect(e, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok {
			fun := c.frame.Info.Types[call.Fun]
			found = found || !fun.IsType() && !fun.IsBuiltin()
		}
		_, isFunc := n.(*ast.FuncLit)
		return !found && !isFunc
	})
	return found
}
