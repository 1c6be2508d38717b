package export

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

// A function is what Python can call: a kernel, a Go function that queues work, or a variable that lists instances of one.
type function struct {
	obj       types.Object
	doc       *ast.CommentGroup
	fields    []*types.Var // or parameters, after the queue
	instances []instance
	operator  *operator // nil if PyTorch cannot take the fields
}

// An instance has all its type arguments.
type instance struct {
	typeArgs []types.Type
	fields   []*types.Var
}

func (f *function) isKernel() bool {
	_, ok := f.obj.(*types.TypeName)
	return ok
}

// elements are what a type parameter ranges over, by the number of them. Each instance takes time to build.
var elements = [][]string{
	1: {"float32", "BF16", "F16", "float64", "int64", "int32", "int16", "int8", "uint8", "E4M3", "E5M2", "bool"},
	2: {"float32", "BF16", "F16", "int64", "int32"},
}

func functionsOf(pkg *packages.Package) (functions []*function, err error) {
	for _, name := range pkg.Types.Scope().Names() {
		obj := pkg.Types.Scope().Lookup(name)
		if !obj.Exported() {
			continue
		}
		doc, value := declarationOf(pkg, obj)
		f := &function{obj: obj, doc: doc}
		switch obj.(type) {
		case *types.TypeName:
			if kernels.Is(obj.Type()) {
				f.instantiate(pkg, func(t types.Type) []*types.Var { return fieldsOf(t, t, pkg.Types) })
			}
		case *types.Func, *types.Var:
			if _, queues := parametersOf(obj.Type()); queues {
				f.instantiate(pkg, func(t types.Type) []*types.Var { fields, _ := parametersOf(t); return fields })
			} else {
				f.list(pkg, value)
			}
		}
		if f.instances != nil {
			functions = append(functions, f)
		}
	}
	if functions == nil {
		return nil, errors.New(pkg.PkgPath + " exports no kernel: a struct type with a capital letter, and the methods Grid and Run")
	}
	return functions, nil
}

// instantiate finds the instances that dtypes can choose among.
func (f *function) instantiate(pkg *packages.Package, fieldsOf func(types.Type) []*types.Var) {
	t := f.obj.Type()
	f.fields = fieldsOf(t)
	if n := kernels.TypeParams(t); n == 0 {
		f.instances = []instance{{nil, f.fields}}
	} else if n < len(elements) {
		for args, each := range kernels.Instances(t, kernels.Numbers(kernels.Tile(t), elements[n]...)) {
			f.instances = append(f.instances, instance{args, fieldsOf(each)})
		}
	}
	if ambiguous(f.instances) {
		f.instances = nil
	}
	if form := "var Name = %[2]s[...]"; f.instances == nil {
		if f.isKernel() {
			form = "type Name = %[2]s[...]"
		}
		fmt.Fprintf(os.Stderr, "%v: %s is left out, as its type arguments cannot come from dtypes: export an instance, with "+form+"\n",
			pkg.Fset.Position(f.obj.Pos()), f.obj.Name())
	}
}

// ambiguous reports whether two instances take the same tensors. A call would get the first, such as one that sums in float32.
func ambiguous(instances []instance) bool {
	seen := map[string]bool{}
	for _, in := range instances {
		key := ""
		for _, v := range in.fields {
			if holdsTensors(v.Type()) || schemaType(v.Type()) == "" { // a struct may hold some
				key += v.Type().String() + ";"
			}
		}
		if seen[key] {
			return true
		}
		seen[key] = true
	}
	return false
}

// list takes the instances from a value such as []any{f[float32], f[tile.BF16]}.
func (f *function) list(pkg *packages.Package, value ast.Expr) {
	literal, ok := value.(*ast.CompositeLit)
	if !ok || !types.Identical(f.obj.Type(), types.NewSlice(types.Universe.Lookup("any").Type())) {
		return
	}
	for _, element := range literal.Elts {
		fields, ok := parametersOf(pkg.TypesInfo.TypeOf(element))
		if !ok || f.instances != nil && len(fields) != len(f.fields) {
			f.instances = nil
			return
		}
		f.fields, f.instances = slices.Clone(fields), append(f.instances, instance{nil, fields})
	}
	// A number that is an int in one instance and a float in another is typed as it is in a generic function.
	for i, v := range f.fields {
		kind := schemaType(v.Type())
		if slices.Contains([]string{"bool", "int", "float"}, kind) && slices.ContainsFunc(f.instances, func(in instance) bool { return schemaType(in.fields[i].Type()) != kind }) {
			f.fields[i] = types.NewParam(v.Pos(), v.Pkg(), v.Name(), types.NewTypeParam(types.NewTypeName(v.Pos(), v.Pkg(), "T", nil), types.NewInterfaceType(nil, nil)))
		}
	}
}

// parametersOf takes a func(q gotile.Queue, ...) error whose parameters have names, and returns those after q.
func parametersOf(t types.Type) (_ []*types.Var, ok bool) {
	s, ok := t.(*types.Signature)
	if !ok || s.Params().Len() == 0 || !kernels.IsQueue(s.Params().At(0).Type()) || s.Results().Len() != 1 || s.Results().At(0).Type().String() != "error" {
		return nil, false
	}
	rest := slices.Collect(s.Params().Variables())[1:]
	return rest, !slices.ContainsFunc(rest, func(v *types.Var) bool { return v.Name() == "" || v.Name() == "_" })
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

// declarationOf returns the comment of an object, and for a variable its value, where there is one.
func declarationOf(pkg *packages.Package, obj types.Object) (doc *ast.CommentGroup, value ast.Expr) {
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Pos() == obj.Pos() {
				return fn.Doc, nil
			}
			group, ok := decl.(*ast.GenDecl)
			for i := 0; ok && i < len(group.Specs); i++ {
				if spec, ok := group.Specs[i].(*ast.TypeSpec); ok && spec.Pos() == obj.Pos() {
					return cmp.Or(spec.Doc, group.Doc), nil
				} else if spec, ok := group.Specs[i].(*ast.ValueSpec); ok && spec.Pos() == obj.Pos() && len(spec.Values) == 1 {
					return cmp.Or(spec.Doc, group.Doc), spec.Values[0]
				}
			}
		}
	}
	return nil, nil
}
