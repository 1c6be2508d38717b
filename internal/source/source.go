// Package source gives the compiler the typed syntax of kernel code.
//
// A program registers the files of its packages, and nothing happens until a
// kernel is compiled. A package is then parsed and its declarations are checked,
// without the imports that nobody registered. A function's body is checked when
// the compiler reaches it, and is refused if it depends in any way on something
// missing. Host code may thus import whatever it likes.
//
// gotile's own packages, and the few standard ones that kernels may use, come
// from package library.
//
// Everything here is safe from many goroutines, and every error is a *diag.CompileError.
package source

import (
	"embed"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"net/url"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/source/library"
)

// Import paths of the language.
const (
	TilePath   = library.TilePath
	LayoutPath = library.LayoutPath
)

// Sizes is Go's layout of data, on the host and on every device.
var Sizes = types.SizesFor("gc", "amd64")

var fset = token.NewFileSet()

// store is locked by the exported functions, and by no others.
var store = struct {
	sync.Mutex
	registered map[string][]registration
	loaded     map[string]*pkg // by path; nil for one that was wanted and is missing
	owners     map[*types.Package]*pkg
	texts      map[string]string // by file name
	digest     []byte            // nil until it is asked for
}{
	registered: map[string][]registration{},
	loaded:     map[string]*pkg{},
	owners:     map[*types.Package]*pkg{},
	texts:      map[string]string{},
}

// A registration is one call of Register.
type registration struct {
	files  fs.FS
	dir    string            // as runtime.Callers names it
	caller token.Position    // zero for RegisterPackage
	exact  map[string][]byte // from Replace, in place of the rest
}

// Register records files as the source of a calling package: that of Register's
// caller if skip is 0, of its caller if 1, and so on.
func Register(files fs.FS, skip int) {
	var pc [1]uintptr
	runtime.Callers(skip+2, pc[:])
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	importPath, _ := splitSymbol(frame.Function)
	register(importPath, registration{files: files, dir: path.Dir(frame.File), caller: token.Position{Filename: frame.File, Line: frame.Line}})
}

// RegisterPackage records files as the source of the package at importPath, as if they lay in dir.
func RegisterPackage(importPath, dir string, files fs.FS) {
	register(importPath, registration{files: files, dir: dir})
}

// Replace is for tools that know which files are compiled. It makes those, by
// their full names, the only source of a package. With none it is unregistered.
func Replace(importPath string, files map[string][]byte) {
	store.Lock()
	defer store.Unlock()
	delete(store.registered, importPath)
	if files != nil {
		store.registered[importPath] = []registration{{exact: files}}
	}
	forget(importPath)
}

func register(importPath string, r registration) {
	store.Lock()
	defer store.Unlock()
	if r.files == nil {
		r.files = embed.FS{}
	}
	store.registered[importPath] = append(store.registered[importPath], r)
	forget(importPath)
}

// forget drops what was worked out from a package whose source has changed.
func forget(importPath string) {
	store.digest = nil
	if _, stale := store.loaded[importPath]; !stale {
		return
	}
	// A compile came first. What it holds stays usable through store.owners.
	for importPath, p := range store.loaded {
		if p == nil || !p.library {
			delete(store.loaded, importPath)
		}
	}
}

// splitSymbol splits a linker's name, such as "gopkg.in/x%2ev2.init.0", into an import path and the rest.
func splitSymbol(symbol string) (importPath, name string) {
	head, _, _ := strings.Cut(symbol, "[")
	slash := strings.LastIndexByte(head, '/') + 1
	last, name, ok := strings.Cut(symbol[slash:], ".")
	if !ok {
		return "", symbol
	}
	importPath = symbol[:slash] + last
	if plain, err := url.PathUnescape(importPath); err == nil {
		importPath = plain
	}
	return importPath, name
}

// Lookup returns a package-level object.
func Lookup(importPath, name string) (types.Object, error) {
	store.Lock()
	defer store.Unlock()
	return lookup(importPath, name)
}

func lookup(importPath, name string) (types.Object, error) {
	p := load(importPath)
	if p == nil {
		return nil, Errorf(token.NoPos, "cannot find the source of %s: %s", name, unregistered(importPath))
	}
	if p.err != nil {
		return nil, p.err
	}
	obj := p.types.Scope().Lookup(name)
	if obj == nil {
		if local, ok := p.localType(name); ok {
			return nil, localTypeError(local, name)
		}
		return nil, &diag.CompileError{Pos: p.registeredAt, Message: fmt.Sprintf(
			"the registered source of package %q does not declare %s; embed all of its files, with //go:embed *.go", importPath, name)}
	}
	return obj, newAudit().object(obj)
}

func localTypeError(pos token.Pos, name string) error {
	return Errorf(pos, "type %s is declared inside a function; move it to package level", name)
}

// unregistered says what to do about a package with no source.
func unregistered(importPath string) string {
	return fmt.Sprintf("package %q is not registered. Add to that package\n"+
		"\t//go:embed *.go\n\tvar source embed.FS\n\tfunc init() { gotile.Register(source) }\n"+
		"and launch no kernel before that init has run, as a package variable's initializer would", importPath)
}

// Position names the file as runtime.Callers does.
func Position(pos token.Pos) token.Position { return fset.Position(pos) }

// Line returns the line of source at pos, without its ending, or "" if it is unknown.
func Line(pos token.Position) string {
	store.Lock()
	text := store.texts[pos.Filename]
	store.Unlock()
	n := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if n++; n == pos.Line {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

// Errorf returns a refusal of the code at pos.
func Errorf(pos token.Pos, format string, args ...any) *diag.CompileError {
	return &diag.CompileError{Pos: Position(pos), Message: fmt.Sprintf(format, args...)}
}
