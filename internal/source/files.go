package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gotile/gotile/internal/diag"
)

// texts returns the registered Go files, by their full names.
func (r registration) texts() (map[string][]byte, error) {
	if r.exact != nil {
		return r.exact, nil
	}
	entries, err := fs.ReadDir(r.files, ".")
	texts := map[string][]byte{}
	for _, entry := range entries {
		if name := entry.Name(); err == nil && !entry.IsDir() && strings.HasSuffix(name, ".go") {
			texts[path.Join(r.dir, name)], err = fs.ReadFile(r.files, name)
		}
	}
	return texts, err
}

// mayBeCompiled judges a file by its name and its build constraints.
func (r registration) mayBeCompiled(importPath, name string, text []byte) bool {
	if r.exact != nil || r.isCaller(name) { // "go run" compiles the files that it is given, whatever their constraints
		return true
	}
	return thisBuild().matches(path.Base(name), text) && (!isTest(name) || isTest(r.caller.Filename) || thisBuild().mayTest(importPath))
}

func (r registration) isCaller(name string) bool {
	return r.caller.IsValid() && path.Base(name) == path.Base(r.caller.Filename)
}

// compiledFiles parses those of the registered files that went into this binary.
// The pattern *.go also embeds other systems' files, ignored ones and tests.
func (r registration) compiledFiles(importPath string) ([]*ast.File, error) {
	refuse := func(format string, args ...any) ([]*ast.File, error) {
		return nil, &diag.CompileError{Pos: r.caller, Message: fmt.Sprintf(format, args...)}
	}
	texts, err := r.texts()
	if err != nil {
		return refuse("cannot read the registered source: %v", err)
	}
	var files []*ast.File
	clause := "" // the package's name, in the calling file
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !r.mayBeCompiled(importPath, name, texts[name]) {
			continue
		}
		file, err := parse(name, texts[name])
		switch {
		case err != nil && (r.isCaller(name) || !r.caller.IsValid()):
			return refuse("the registered source does not parse: %v", err)
		case err != nil, r.exact == nil && importsC(file) && !thisBuild().context.CgoEnabled:
			continue // it cannot have been compiled
		case r.isCaller(name):
			clause = file.Name.Name
		}
		files = append(files, file)
	}
	if !r.caller.IsValid() {
		return files, nil
	}
	if clause == "" {
		return refuse("the source given to gotile.Register lacks %s, which makes the call; "+
			"each package must register its own files, with //go:embed *.go", path.Base(r.caller.Filename))
	}
	tested := isTest(r.caller.Filename) || thisBuild().tests(importPath, clause)
	return slices.DeleteFunc(files, func(file *ast.File) bool {
		return file.Name.Name != clause || isTest(fileName(file)) && !tested
	}), nil
}

func parse(name string, text []byte) (*ast.File, error) {
	store.texts[name] = string(text)
	return parser.ParseFile(fset, name, text, parser.ParseComments|parser.SkipObjectResolution)
}

func fileName(file *ast.File) string { return fset.File(file.FileStart).Name() }

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

func importsC(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` })
}

// importedPath returns the path that spec imports.
func importedPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

// within reports whether pos lies in node.
func within(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }
