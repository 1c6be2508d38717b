package check

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// constants holds, by a field's name, the values that a package gives it or compares it with.
type constants map[string][]constant.Value

func constantsOf(pass *analysis.Pass) constants {
	given, compared := constants{}, constants{}
	note := func(in constants, field, value ast.Expr) {
		if selector, ok := field.(*ast.SelectorExpr); ok {
			field = selector.Sel
		}
		name, ok := field.(*ast.Ident)
		if v := pass.TypesInfo.Types[value].Value; ok && v != nil && !slices.Contains(in[name.Name], v) {
			in[name.Name] = append(in[name.Name], v)
		}
	}
	for _, file := range pass.Files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.KeyValueExpr:
				note(given, node.Key, node.Value)
			case *ast.BinaryExpr:
				if node.Op == token.EQL || node.Op == token.NEQ {
					note(compared, node.X, node.Y)
				}
			case *ast.SwitchStmt:
				for _, clause := range node.Body.List {
					for _, value := range clause.(*ast.CaseClause).List {
						note(compared, node.Tag, value)
					}
				}
			}
		}
	}
	for name, values := range compared {
		given[name] = append(given[name], values...)
	}
	return given
}
