package front

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
)

// switchStmt tests the clauses in turn. A clause that is fallen into is evaluated again there.
func (c *compiler) switchStmt(s *ast.SwitchStmt, name string) {
	c.initStmt(s.Init)
	var tag value = c.Bool(true)
	var tagType types.Type = types.Typ[types.Bool]
	if s.Tag != nil {
		tag, tagType = c.full(s.Tag), c.typeOf(s.Tag)
	}
	var matches func(list []ast.Expr) value
	matches = func(list []ast.Expr) value {
		e := list[0]
		x := c.full(e)
		c.frame.at = e
		equal := c.equalOperands(tag, x, tagType, c.typeOf(e))
		switch {
		case len(list) == 1:
			return equal
		case c.frame.Info.Types[list[1]].Value != nil && len(list) == 2:
			return c.Or(equal, scalarOf(matches(list[1:])))
		}
		return c.logical(equal, token.LOR, func() value { return matches(list[1:]) })
	}
	clauses := clausesOf(s.Body)
	c.moveTo(s.Switch)
	c.block(func(exit *label) {
		run := func(first int) {
			c.within(breakable{name: name, exit: exit}, func() {
				for _, clause := range clauses[first:] {
					if c.stmts(clause.Body); !fallsThrough(clause.Body) {
						break
					}
				}
			})
			c.jump(exit)
		}
		for i, clause := range clauses {
			if clause.List != nil && !c.Done() {
				c.branch(scalarOf(matches(clause.List)), func() { run(i) }, nil)
			}
		}
		if i := slices.IndexFunc(clauses, isDefault); i >= 0 && !c.Done() {
			run(i)
		}
	})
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
	if len(branch.Results) != 1 || result != branch.Result() || exit.Target != branch || len(ops) > 16 ||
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
