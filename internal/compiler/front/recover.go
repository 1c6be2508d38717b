package front

import (
	"fmt"
	"go/ast"
	"go/types"
	"runtime/debug"
)

// A mistake gives up its statement, by a panic, and the evaluator goes on with the
// next. What the statement would have set is poison, whose use gives up silently.
type (
	givenUp   struct{}
	abandoned struct{} // gives up the kernel
)

// attempt runs f, and reports whether it did so without a mistake of its own.
func (c *compiler) attempt(f func()) (ok bool) {
	context, region, point, reads := c.context, c.Region, c.order.point, len(c.order.reads)
	defer func() {
		switch r := recover(); r.(type) {
		case nil:
			return
		case unreachable:
			ok = true
		case givenUp:
			c.failures++
		case abandoned:
			panic(r)
		case *rolledLoop:
			defer panic(r)
		default:
			if c.failures == 0 {
				c.report(c.errorAt(c.frame.at, fmt.Sprintf("internal error in gotile, please report it: %v\n%s", r, debug.Stack())))
			}
			c.failures++
		}
		c.context, c.Region = context, region
		c.order.rewind(point, reads)
	}()
	f()
	return true
}

func (c *compiler) recoverAbandoned() {
	if r := recover(); r != nil && r != (abandoned{}) {
		panic(r)
	}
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
