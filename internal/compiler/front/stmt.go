package front

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/gotile/gotile/internal/source"
)

// moveTo gives new Ops the position pos, unless that is in gotile's own code.
func (c *compiler) moveTo(pos token.Pos) {
	if !c.frame.Library {
		c.Pos = source.Position(pos)
	}
}

func (c *compiler) stmts(list []ast.Stmt) {
	for _, s := range list {
		if c.Done() {
			return
		}
		if !c.attempt(func() { c.stmt(s, "") }) {
			c.skip(s)
		}
	}
}

// stmt evaluates s, which has the given label or none.
func (c *compiler) stmt(s ast.Stmt, name string) {
	c.frame.at = s
	c.work(1)
	c.moveTo(s.Pos())
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.LabeledStmt:
		c.stmt(s.Stmt, s.Label.Name)
	case *ast.BlockStmt:
		c.stmts(s.List)
	case *ast.ExprStmt:
		c.sequenced(func() { c.evaluate(s.X) })
	case *ast.DeclStmt:
		c.declStmt(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		c.assignStmt(s)
	case *ast.IncDecStmt:
		c.incDecStmt(s)
	case *ast.IfStmt:
		c.ifStmt(s)
	case *ast.SwitchStmt:
		c.switchStmt(s, name)
	case *ast.TypeSwitchStmt:
		c.typeSwitchStmt(s, name)
	case *ast.ForStmt:
		c.forStmt(s, name)
	case *ast.RangeStmt:
		c.rangeStmt(s, name)
	case *ast.BranchStmt:
		c.branchStmt(s)
	case *ast.ReturnStmt:
		c.returnStmt(s)
	case *ast.GoStmt:
		c.fail("kernel code cannot use go; use b.Threads, or more blocks")
	case *ast.DeferStmt:
		c.fail("kernel code cannot use defer; make the call before each return")
	case *ast.SelectStmt:
		c.fail("kernel code cannot use select; wait on a flag with tile.AtomicLoad")
	case *ast.SendStmt:
		c.fail("kernel code cannot use channels; share data through arrays, with atomics or Sync")
	default:
		c.fail("kernel code cannot use this kind of statement")
	}
}

func (c *compiler) ifStmt(s *ast.IfStmt) {
	c.initStmt(s.Init)
	cond := scalarOf(c.full(s.Cond))
	c.moveTo(s.If)
	c.branch(cond, func() { c.stmts(s.Body.List) }, func() {
		if s.Else != nil {
			c.stmts([]ast.Stmt{s.Else})
		}
	})
}

func (c *compiler) initStmt(s ast.Stmt) {
	if s != nil {
		c.stmt(s, "")
		c.mustGoOn()
	}
}

func (c *compiler) returnStmt(s *ast.ReturnStmt) {
	f := c.frame
	if len(s.Results) > 0 {
		var values []value
		var from []types.Type
		c.sequenced(func() { values, from = c.operands(s.Results) })
		for i, result := range f.results {
			f.at = s.Results[min(i, len(s.Results)-1)]
			c.write(result, nil, c.assignable(values[i], from[i], result.typ))
		}
	}
	c.leave(f.end)
}

// skip poisons all that a statement with a mistake might have set.
func (c *compiler) skip(s ast.Stmt) {
	f := c.frame
	spoil := func(e ast.Expr) {
		switch obj := f.Info.ObjectOf(rootOf(e)).(type) {
		case *types.Var:
			if f.Info.Defs[rootOf(e)] != nil {
				c.declare(obj, poison)
			} else if p, ok := f.variables[obj].(*pointer); ok && (e == rootOf(e) || c.holdsShape(f.Info.TypeOf(e))) {
				c.set(p.variable, poison)
			}
		}
	}
	returns := false
	ast.Inspect(s, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			for _, lhs := range n.Lhs {
				spoil(lhs)
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				spoil(name)
			}
		case *ast.ReturnStmt:
			returns = true
		}
		_, isFunc := n.(*ast.FuncLit)
		return !isFunc
	})
	if returns && !c.Done() {
		for _, result := range f.results {
			c.set(result, poison)
		}
		c.attempt(func() { c.leave(f.end) })
	}
}

// holdsShape reports whether a stale value of type t could look like a new mistake.
func (c *compiler) holdsShape(t types.Type) bool {
	return t != nil && !c.layoutOf(c.frame.concrete(t)).plain
}

// rootOf returns the variable that e is a field or element of, or nil.
func rootOf(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return rootOf(e.X)
	case *ast.IndexExpr:
		return rootOf(e.X)
	}
	return nil
}
