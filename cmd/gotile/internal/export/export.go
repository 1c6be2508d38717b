// Package export builds a Python package around the kernels of a Go package. It holds
// __init__.py, which module.go writes; _runtime.py, a copy of package python's
// runtime.py; and kernels.so, the Go package linked with package python.
package export

import (
	"errors"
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
	if old, err := os.ReadFile(filepath.Join(folder, "__init__.py")); err == nil && !strings.HasPrefix(string(old), generated) {
		return "", fmt.Errorf("%s is a Python package that gotile did not write: choose another --name or --output", folder)
	}
	files, err := build(pkg)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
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

// build returns the files of the Python package, by name.
func build(pkg *packages.Package) (map[string][]byte, error) {
	functions, err := functionsOf(pkg)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"__init__.py": module(pkg, functions), "py.typed": nil}
	if files["_runtime.py"], err = runtime(); err != nil {
		return nil, err
	}
	files["kernels.so"], err = library(pkg, functions)
	return files, err
}

// runtime returns the Python half of the version of gotile that the user's module has.
func runtime() ([]byte, error) {
	found, err := kernels.LoadAll(&packages.Config{Mode: packages.NeedFiles}, kernels.Module+"/python")
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(found[0].Dir, "runtime.py"))
}

// library links the shared library, which numbers the functions in their order here.
func library(pkg *packages.Package, functions []function) ([]byte, error) {
	program := kernels.NewProgram(pkg)
	for _, f := range functions {
		var names []string
		for _, field := range f.fields {
			names = append(names, field.Name())
		}
		args := []string{strconv.Quote(strings.Join(names, " "))}
		for _, instance := range f.instances {
			args = append(args, program.New(instance))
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

// A function is a kernel as Python sees it.
type function struct {
	obj       *types.TypeName
	fields    []*types.Var
	instances []types.Type
}

// elements are what a type parameter ranges over, by the kernel's number of them.
// Each instance takes time to build.
var elements = [][]string{
	1: {"float32", "BF16", "F16", "float64", "int64", "int32", "int16", "int8", "uint8", "E4M3", "E5M2", "bool"},
	2: {"float32", "BF16", "F16", "int64", "int32"},
}

func functionsOf(pkg *packages.Package) (functions []function, err error) {
	for _, obj := range kernels.Of(pkg.Types) {
		if !obj.Exported() {
			continue
		}
		f := function{obj: obj, fields: tensorsFirst(fieldsOf(obj.Type(), obj.Type(), pkg.Types))}
		if n := kernels.TypeParams(obj.Type()); n < len(elements) {
			f.instances = kernels.Instances(obj.Type(), kernels.Numbers(kernels.Tile(obj.Type()), elements[n]...), -1)
		}
		if f.instances == nil {
			fmt.Fprintf(os.Stderr, "%v: %s is left out, as its type arguments cannot come from dtypes: export an instance, with type Name = %[2]s[...]\n",
				pkg.Fset.Position(obj.Pos()), obj.Name())
			continue
		}
		functions = append(functions, f)
	}
	if functions == nil {
		return nil, errors.New(pkg.PkgPath + " exports no kernel: a struct type with a capital letter, and the methods Grid and Run")
	}
	return functions, nil
}

// tensorsFirst lets the dtypes choose an instance before any number is checked, so that an error blames the number.
func tensorsFirst(fields []*types.Var) []*types.Var {
	var tensors, others []*types.Var
	for _, f := range fields {
		if annotation, _ := annotate(f.Type()); strings.Contains(annotation, "Tensor") {
			tensors = append(tensors, f)
		} else {
			others = append(others, f)
		}
	}
	return append(tensors, others...)
}

// fieldsOf lists the fields of part that the kernel can select. Embedded structs give theirs.
func fieldsOf(kernel, part types.Type, pkg *types.Package) (fields []*types.Var) {
	for f := range part.Underlying().(*types.Struct).Fields() {
		_, isStruct := f.Type().Underlying().(*types.Struct)
		if f.Embedded() && isStruct && kernels.TileName(f.Type()) == "" && !kernels.IsLayout(f.Type()) {
			fields = append(fields, fieldsOf(kernel, f.Type(), pkg)...)
		} else if obj, _, _ := types.LookupFieldOrMethod(kernel, true, pkg, f.Name()); obj == f {
			fields = append(fields, f)
		}
	}
	return fields
}
