package source

import (
	"go/ast"
	"go/token"
)

// decl is the declaration of a package-level object or a method.
type decl struct {
	node  ast.Node  // a *ast.FuncDecl, *ast.TypeSpec or *ast.ValueSpec
	again token.Pos // another declaration of the same name
	sound bool      // it has passed the audit
}

// index fills p.decls.
func (p *pkg) index() {
	first := map[string]*decl{}
	add := func(key string, name *ast.Ident, node ast.Node) {
		d := &decl{node: node}
		if earlier := first[key]; earlier != nil && name.Name != "_" {
			earlier.again, d.again = name.Pos(), earlier.node.Pos()
		}
		first[key] = d
		if obj := p.info.Defs[name]; obj != nil {
			p.decls[obj] = d
		}
	}
	for _, file := range p.files {
		for _, d := range file.Decls {
			switch d := d.(type) {
			case *ast.FuncDecl:
				add(receiverName(d)+d.Name.Name, d.Name, d)
			case *ast.GenDecl:
				eachName(d, func(name *ast.Ident, spec ast.Spec) { add(name.Name, name, spec) })
			}
		}
	}
}

// eachName calls f for each type, constant or variable in d, with the spec that defines it.
func eachName(d *ast.GenDecl, f func(*ast.Ident, ast.Spec)) {
	var repeated *ast.ValueSpec // a constant with no value repeats the one before
	for _, spec := range d.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			f(spec.Name, spec)
		case *ast.ValueSpec:
			if repeated == nil || d.Tok == token.VAR || spec.Values != nil {
				repeated = spec
			}
			for _, name := range spec.Names {
				f(name, repeated)
			}
		}
	}
}

// receiverName returns "T." for a method of T, and "" for a function.
func receiverName(d *ast.FuncDecl) string {
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return ""
	}
	for node := range ast.Preorder(d.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name + "."
		}
	}
	return ""
}

// localType finds a type of the given name that is declared inside a function.
func (p *pkg) localType(name string) (token.Pos, bool) {
	if p.localTypes == nil {
		p.localTypes = localTypes(p.files)
	}
	pos, ok := p.localTypes[name]
	return pos, ok
}

func localTypes(files []*ast.File) map[string]token.Pos {
	first := map[string]token.Pos{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if stmt, ok := node.(*ast.DeclStmt); ok {
				for _, spec := range stmt.Decl.(*ast.GenDecl).Specs {
					if spec, ok := spec.(*ast.TypeSpec); ok && !spec.Assign.IsValid() && !first[spec.Name.Name].IsValid() {
						first[spec.Name.Name] = spec.Pos()
					}
				}
			}
		}
	}
	return first
}
