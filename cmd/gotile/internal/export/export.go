// Package export builds a Python package around the kernels and functions of a Go package, which functions.go finds.
// It holds __init__.py, which module.go writes; operators.py, which operators.go writes as directives.go has read;
// and in _runtime, a copy of package python's Python half and kernels.so, the Go package linked with its Go half.
package export

import (
	"bytes"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

// Options say what to call the Python package, and where to put it.
type Options struct{ Name, Version, Dir string }

var (
	validName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	validVersion = regexp.MustCompile(`^\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?$`)
)

// Python writes the package as a folder, ready to import, and as a wheel, whose path it returns.
func Python(pkg *packages.Package, o Options) (wheel string, err error) {
	if !validName.MatchString(o.Name) || slices.Contains(keywords, o.Name) {
		return "", fmt.Errorf("%q is no name for a Python package: choose another with --name", o.Name)
	} else if !validVersion.MatchString(o.Version) {
		return "", fmt.Errorf("%q is no version of a Python package: write one such as 1.2.0", o.Version)
	}
	platform, err := platform()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(o.Dir, o.Name)
	if isOthers(folder) {
		return "", fmt.Errorf("%s holds Python that gotile did not write: choose another --name or --output", folder)
	}
	files, err := build(pkg)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(folder, "_runtime"), 0o777); err != nil {
		return "", err
	}
	for name, data := range files {
		os.Remove(filepath.Join(folder, name)) // a running interpreter keeps the library that it has mapped
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o666); err != nil {
			return "", err
		}
	}
	return writeWheel(o, platform, files)
}

// isOthers reports whether export would overwrite Python in a folder that it has not made.
func isOthers(folder string) bool {
	layer, _ := os.ReadFile(filepath.Join(folder, "_go.py"))
	return !isGenerated(layer) && (isHandWritten(folder, "__init__.py") || isHandWritten(folder, "operators.py"))
}

func isGenerated(text []byte) bool { return bytes.HasPrefix(text, []byte(generated)) }

func isHandWritten(folder, name string) bool {
	text, err := os.ReadFile(filepath.Join(folder, name))
	return err == nil && !isGenerated(text)
}

// build returns the files of the Python package, by name.
func build(pkg *packages.Package) (map[string][]byte, error) {
	functions, err := functionsOf(pkg)
	if err == nil {
		err = declareOperators(pkg, functions)
	}
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"__init__.py": module(pkg, functions), "operators.py": operators(functions), "py.typed": nil}
	if err := addOwnLayer(files, pkg.Dir); err != nil {
		return nil, err
	}
	// The version of gotile is the one that the user's module has.
	found, err := kernels.LoadAll(&packages.Config{Mode: packages.NeedFiles}, kernels.Module+"/python")
	if err == nil {
		err = addPython(files, "_runtime/", filepath.Join(found[0].Dir, "runtime"))
	}
	if err == nil {
		files[libraryName], err = library(pkg, functions)
	}
	return files, err
}

const libraryName = "_runtime/kernels.so"

// addOwnLayer puts the Python of a Go package's folder, if it has any, over the generated module.
func addOwnLayer(files map[string][]byte, dir string) error {
	if !isHandWritten(dir, "__init__.py") {
		return nil
	}
	files["_go.py"] = files["__init__.py"]
	return addPython(files, "", dir)
}

// addPython adds the Python files of a folder, other than tests and those of an earlier export, whose functions have other numbers.
func addPython(files map[string][]byte, prefix, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && strings.HasSuffix(name, ".py") && !strings.HasPrefix(name, "test_") {
			var text []byte
			if text, err = os.ReadFile(filepath.Join(dir, name)); !isGenerated(text) {
				files[prefix+name] = text
			}
		}
	}
	return err
}

// library links the shared library, which numbers the functions in their order here.
func library(pkg *packages.Package, functions []*function) ([]byte, error) {
	program := kernels.NewProgram(pkg)
	for _, f := range functions {
		var names []string
		for _, field := range f.fields {
			name := field.Name()
			if o := f.operator; o != nil && (o.returns(name) || slices.Contains(o.written, name)) {
				name += "!"
			} else if holdsTensors(field.Type()) {
				name += "*"
			}
			names = append(names, name)
		}
		args := []string{strconv.Quote(f.obj.Name()), strconv.Quote(strings.Join(names, " "))}
		if _, isList := f.obj.Type().(*types.Slice); isList {
			program.Call("python", "Export", append(args, f.obj.Name()+"...")...)
			continue
		}
		for _, in := range f.instances {
			instance := program.Instance(f.obj, in.typeArgs)
			if f.isKernel() {
				instance = "new(" + instance + ")"
			}
			args = append(args, instance)
		}
		program.Call("python", "Export", args...)
	}
	scratch, err := os.MkdirTemp("", "gotile")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	name := filepath.Join(scratch, "kernels.so")
	// Symbolic binding keeps the Go runtimes of two exported packages apart.
	if err := program.Build(name, []string{"-buildmode=c-shared", "-ldflags=-s -w -extldflags=-Wl,-Bsymbolic"}, []string{"CGO_ENABLED=1"}); err != nil {
		return nil, err
	}
	return os.ReadFile(name)
}
