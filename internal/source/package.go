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
		files, err := r.compiledFiles(importPath)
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

// fileAt returns the file that holds pos.
func (p *pkg) fileAt(pos token.Pos) *ast.File {
	return p.files[slices.IndexFunc(p.files, func(f *ast.File) bool { return f.FileStart <= pos && pos <= f.FileEnd })]
}
