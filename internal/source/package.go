package source

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/gotile/gotile/internal/source/library"
)

// pkg is a package whose declarations are checked, and whose bodies are not.
type pkg struct {
	types        *types.Package
	library      bool
	registeredAt token.Position
	err          error // it could not be read
	files        []*ast.File
	info         *types.Info
	problems     []types.Error // mostly in host code, where they do no harm
	decls        map[types.Object]*decl
	funcs        map[*types.Func]*Func
	localTypes   map[string]token.Pos // filled on first use
}

// decl is the declaration of a package-level object or a method.
type decl struct {
	node  ast.Node  // a *ast.FuncDecl, *ast.TypeSpec or *ast.ValueSpec
	again token.Pos // another declaration of the same name
	sound bool      // it has passed the audit
}

// load returns the package at importPath, or nil if it has no source.
func load(importPath string) *pkg {
	if p, ok := store.loaded[importPath]; ok {
		return p
	}
	store.loaded[importPath] = nil // which also ends an import cycle
	p := &pkg{info: newInfo(), decls: map[types.Object]*decl{}, funcs: map[*types.Func]*Func{}}
	if texts := library.Files(importPath); texts != nil {
		p.readLibrary(importPath, texts)
	} else if registrations := store.registered[importPath]; registrations != nil {
		p.read(importPath, registrations)
	} else {
		return nil
	}
	config := types.Config{
		Importer:         importer{},
		Sizes:            Sizes,
		IgnoreFuncBodies: true,
		Error:            func(err error) { p.problems = append(p.problems, err.(types.Error)) },
	}
	p.types, _ = config.Check(importPath, fset, p.files, p.info)
	p.index()
	store.loaded[importPath], store.owners[p.types] = p, p
	return p
}

func (p *pkg) readLibrary(importPath string, texts map[string][]byte) {
	p.library = true
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		file, err := parse(path.Join("<gotile>", path.Base(importPath), name), texts[name])
		if err != nil {
			panic(err) // gotile's own text
		}
		p.files = append(p.files, file)
	}
}

// read takes the union of the registrations, as a package and its tests may each make one.
func (p *pkg) read(importPath string, registrations []registration) {
	seen := map[string]bool{}
	for _, r := range registrations {
		files, err := compiledFiles(importPath, r)
		if err != nil {
			p.err = err
		}
		p.registeredAt = r.caller
		for _, file := range files {
			if name := fileName(file); !seen[name] {
				seen[name] = true
				p.files = append(p.files, file)
			}
		}
	}
}

func newInfo() *types.Info {
	return &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
		Instances:  map[*ast.Ident]types.Instance{},
	}
}

type importer struct{}

func (importer) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if p := load(importPath); p != nil && p.err == nil {
		return p.types, nil
	}
	// A likely name lets the audit say which package a selector wants.
	return types.NewPackage(importPath, path.Base(majorVersion.ReplaceAllString(importPath, ""))), errors.New("no source")
}

var majorVersion = regexp.MustCompile(`/v[2-9]$`)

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
				var repeated *ast.ValueSpec // a constant with no value repeats the one before
				for _, spec := range d.Specs {
					switch spec := spec.(type) {
					case *ast.TypeSpec:
						add(spec.Name.Name, spec.Name, spec)
					case *ast.ValueSpec:
						if repeated == nil || d.Tok == token.VAR || spec.Values != nil {
							repeated = spec
						}
						for _, name := range spec.Names {
							add(name.Name, name, repeated)
						}
					}
				}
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

// fileAt returns the file that holds pos.
func (p *pkg) fileAt(pos token.Pos) *ast.File {
	return p.files[slices.IndexFunc(p.files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
}
