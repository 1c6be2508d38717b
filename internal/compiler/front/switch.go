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
	c.simpleStmt(s.Init)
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
