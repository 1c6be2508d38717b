package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// switchStmt tests the clauses in turn. A clause that is fallen into has two ways
// in, so it comes after a block that holds the tests and the clauses before it.
func (c *compiler) switchStmt(s *ast.SwitchStmt, name string) {
	c.initStmt(s.Init)
	var tag value = c.Bool(true)
	var tagType types.Type = types.Typ[types.Bool]
	if s.Tag != nil {
		tag, tagType = c.full(s.Tag), c.typeOf(s.Tag)
	}
	clauses := clausesOf(s.Body)
	entries := make([]*label, len(clauses))
	var exit *label
	run := func(i int) {
		c.within(breakable{name: name, exit: exit}, func() { c.stmts(clauses[i].Body) })
		if fallsThrough(clauses[i].Body) {
			c.jump(entries[i+1])
		}
		c.jump(exit)
	}
	enter := func(i int) {
		if entries[i] != nil {
			c.jump(entries[i])
		} else {
			run(i)
		}
	}
	var upTo func(last int)
	upTo = func(last int) {
		for i := last; i > 0; i-- {
			if fallsThrough(clauses[i-1].Body) {
				c.block(func(entry *label) { entries[i] = entry; upTo(i - 1) })
				run(i)
				return
			}
		}
		for i, clause := range clauses {
			if !isDefault(clause) && !c.Done() {
				c.branch(c.matches(clause, tag, tagType), func() { enter(i) }, nil)
			}
		}
		if i := slices.IndexFunc(clauses, isDefault); i >= 0 && !c.Done() {
			enter(i)
		}
		c.jump(exit)
	}
	c.moveTo(s.Switch)
	c.block(func(end *label) { exit = end; upTo(len(clauses) - 1) })
}

func (c *compiler) matches(clause *ast.CaseClause, tag value, tagType types.Type) *ir.Value {
	found := c.Bool(false)
	for _, e := range clause.List {
		c.frame.at = e
		found = scalarOf(c.logical(found, token.LOR, func() value { return c.equalOperands(tag, c.full(e), tagType, c.typeOf(e)) }))
	}
	return found
}

func clausesOf(body *ast.BlockStmt) []*ast.CaseClause {
	return mapped(body.List, func(s ast.Stmt) *ast.CaseClause { return s.(*ast.CaseClause) })
}

func isDefault(clause *ast.CaseClause) bool { return clause.List == nil }

func fallsThrough(body []ast.Stmt) bool {
	for _, s := range slices.Backward(body) {
		switch s := s.(type) {
		case *ast.EmptyStmt:
			continue
		case *ast.LabeledStmt:
			return fallsThrough([]ast.Stmt{s.Stmt})
		case *ast.BranchStmt:
			return s.Tok == token.FALLTHROUGH
		}
		break
	}
	return false
}

// typeSwitchStmt evaluates one clause, since dynamic types are constants.
func (c *compiler) typeSwitchStmt(s *ast.TypeSwitchStmt, name string) {
	c.initStmt(s.Init)
	var guard ast.Expr
	switch assign := s.Assign.(type) {
	case *ast.AssignStmt:
		guard = assign.Rhs[0]
	case *ast.ExprStmt:
		guard = assign.X
	}
	x := c.full(ast.Unparen(guard).(*ast.TypeAssertExpr).X)
	clauses := clausesOf(s.Body)
	chosen := slices.IndexFunc(clauses, func(clause *ast.CaseClause) bool {
		return slices.ContainsFunc(clause.List, func(e ast.Expr) bool {
			if c.frame.Info.Types[e].IsNil() {
				return x == null{}
			}
			return holdsType(x, c.typeOf(e))
		})
	})
	if chosen < 0 {
		if chosen = slices.IndexFunc(clauses, isDefault); chosen < 0 {
			return
		}
	}
	if obj, ok := c.frame.Info.Implicits[clauses[chosen]].(*types.Var); ok {
		c.declare(obj, unbox(x, c.frame.concrete(obj.Type())))
	}
	c.block(func(exit *label) {
		c.within(breakable{name: name, exit: exit}, func() { c.stmts(clauses[chosen].Body) })
	})
}

// holdsType reports whether the interface value x can be asserted to have type t.
func holdsType(x value, t types.Type) bool {
	b, ok := x.(*boxed)
	if methods, isInterface := t.Underlying().(*types.Interface); ok && isInterface {
		return types.Implements(b.typ, methods)
	}
	return ok && types.Identical(b.typ, t)
}

func unbox(x value, t types.Type) value {
	if is[*types.Interface](t) {
		return x
	}
	return x.(*boxed).value
}

func (c *compiler) typeAssertion(e *ast.TypeAssertExpr) value {
	x, t := c.expr(e.X), c.typeOf(e.Type)
	ok := holdsType(x, t)
	_, commaOK := c.typeOf(e).(*types.Tuple)
	switch {
	case ok && commaOK:
		return tuple(unbox(x, t), c.Bool(true))
	case ok:
		return unbox(x, t)
	case commaOK:
		return tuple(c.zero(t), c.Bool(false))
	}
	c.fail("%s is %s, so this assertion always panics; use the form with two results, or a type switch", textOf(e.X), describe(x))
	return nil
}
