package export

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/tools/go/packages"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
	"github.com/gotile/gotile/internal/dtype"
)

// An operator is a function as PyTorch sees it, by the //torch: lines of its comment.
type operator struct {
	results  []result
	written  []string        // the inputs that it may write
	needed   map[string]bool // the tensors that cannot be None
	backward *function
}

// A result is a field that the operator allocates. Its shape and dtype are in Python.
type result struct {
	name  string
	shape []string
	dtype string // empty if the caller must choose it
}

func (o *operator) returns(name string) bool {
	return slices.ContainsFunc(o.results, func(r result) bool { return r.name == name })
}

// declareOperators gives one to each function that PyTorch can call.
func declareOperators(pkg *packages.Package, functions []*function) error {
	for _, f := range functions {
		o, declared := &operator{needed: map[string]bool{}}, false
		for _, line := range cmp.Or(f.doc, new(ast.CommentGroup)).List {
			if directive, ok := strings.CutPrefix(line.Text, "//torch:"); ok {
				if err := o.read(f, directive); err != nil {
					return fmt.Errorf("%v: //torch:%s: %w", pkg.Fset.Position(line.Pos()), directive, err)
				}
				declared = true
			}
		}
		if err := o.complete(f, declared); err == nil {
			f.operator = o
		} else if declared {
			return fmt.Errorf("%v: %s cannot be an operator: %w", pkg.Fset.Position(f.obj.Pos()), f.obj.Name(), err)
		}
	}
	for _, f := range functions {
		i := slices.IndexFunc(functions, func(b *function) bool { return b.obj.Name() == f.obj.Name()+"Backward" })
		if i < 0 || f.operator == nil || f.operator.results == nil {
			continue
		} else if err := checkBackward(f, functions[i]); err != nil {
			return fmt.Errorf("%v: %s cannot give the gradients of %s: %w", pkg.Fset.Position(functions[i].obj.Pos()), functions[i].obj.Name(), f.obj.Name(), err)
		}
		f.operator.backward = functions[i]
	}
	return nil
}

func (o *operator) read(f *function, directive string) error {
	verb, rest, _ := strings.Cut(directive, " ")
	name, shape, hasShape := strings.Cut(rest, "=")
	name = strings.TrimSpace(name)
	i := f.index(name)
	switch {
	case verb != "returns" && verb != "writes" || hasShape != (verb == "returns"):
		return errors.New(`write "//torch:returns Out = shape" or "//torch:writes Field"`)
	case i < 0 || !holdsTensors(f.fields[i].Type()) || hasShape && !isArray(f.fields[i].Type()):
		return fmt.Errorf("%q is no array of %s", name, f.obj.Name())
	case o.returns(name) || slices.Contains(o.written, name):
		return fmt.Errorf("%s is named twice", name)
	case !hasShape:
		o.written = append(o.written, name)
		return nil
	}
	list, err := parser.ParseExpr("shape(" + shape + ")")
	call, ok := list.(*ast.CallExpr)
	if err != nil || !ok || types.ExprString(call.Fun) != "shape" {
		return errors.New("the shape is no list of extents, such as X[0], 2*N")
	}
	r := result{name: name}
	for _, item := range call.Args {
		text, err := o.extents(f, item, true)
		if err != nil {
			return err
		}
		r.shape = append(r.shape, text)
	}
	o.results = append(o.results, r)
	return nil
}

// extents translates an item of a shape, which may stand for several axes if it is not within another.
func (o *operator) extents(f *function, item ast.Expr, several bool) (_ string, err error) {
	number := func(e ast.Expr) (text string) {
		if e != nil && err == nil {
			text, err = o.extents(f, e, false)
		}
		return text
	}
	shapeOf := func(e ast.Expr) string {
		name := types.ExprString(e)
		if i := f.index(name); i < 0 || !isArray(f.fields[i].Type()) {
			err = fmt.Errorf("%s is no array of %s", name, f.obj.Name())
		}
		o.needed[name] = true
		return parameterName(name) + ".shape"
	}
	var text string
	switch e := item.(type) {
	case *ast.Ident:
		if i := f.index(e.Name); i >= 0 && schemaType(f.fields[i].Type()) == "int" {
			text = parameterName(e.Name)
		} else if several {
			text = "*" + shapeOf(e)
		}
	case *ast.SliceExpr:
		if several && !e.Slice3 {
			text = "*" + shapeOf(e.X) + "[" + number(e.Low) + ":" + number(e.High) + "]"
		}
	case *ast.IndexExpr:
		text = shapeOf(e.X) + "[" + number(e.Index) + "]"
	case *ast.BasicLit:
		if n, bad := strconv.ParseInt(e.Value, 0, 64); bad == nil {
			text = fmt.Sprint(n)
		}
	case *ast.ParenExpr:
		text = "(" + number(e.X) + ")"
	case *ast.UnaryExpr:
		if e.Op == token.SUB {
			text = "-" + number(e.X)
		}
	case *ast.BinaryExpr:
		if op := map[token.Token]string{token.ADD: "+", token.SUB: "-", token.MUL: "*", token.QUO: "//"}[e.Op]; op != "" {
			text = number(e.X) + " " + op + " " + number(e.Y)
		}
	}
	if text == "" && err == nil {
		err = fmt.Errorf("%s is no extent: use X[i], int fields, numbers, +, -, * and /", types.ExprString(item))
	}
	return text, err
}

// complete works out what the lines leave open. Without any, each tensor may be written.
func (o *operator) complete(f *function, declared bool) error {
	if !fitsSchema(f.obj.Name()) {
		return errors.New("PyTorch cannot read its name")
	}
	for _, field := range f.fields {
		if !fitsSchema(field.Name()) {
			return fmt.Errorf("PyTorch cannot read the name %s", field.Name())
		} else if schemaType(field.Type()) == "" {
			return fmt.Errorf("PyTorch has no argument like %s, a %v", field.Name(), field.Type())
		} else if o.needed[field.Name()] && o.returns(field.Name()) {
			return fmt.Errorf("a shape is made from %s, which is no input", field.Name())
		} else if !declared && holdsTensors(field.Type()) {
			o.written = append(o.written, field.Name())
		}
	}
	arrays := slices.DeleteFunc(o.inputs(f), func(v *types.Var) bool { return !isArray(v.Type()) })
	if len(arrays) == 0 {
		return errors.New("no input is a tensor, which would say where it runs")
	}
	// Where any tensor would do, one that a shape needs anyway leaves the others optional.
	if len(o.needed) == 0 {
		o.needed[arrays[0].Name()] = true
	}
	arrays = slices.Concat(slices.DeleteFunc(slices.Clone(arrays), func(v *types.Var) bool { return !o.needed[v.Name()] }), arrays)
	for i, r := range o.results {
		dtypes := f.dtypes(r.name)
		if like := slices.IndexFunc(arrays, func(v *types.Var) bool { return slices.Equal(f.dtypes(v.Name()), dtypes) }); slices.Contains(dtypes, "") {
			return fmt.Errorf("no tensor holds the elements of %s", r.name)
		} else if len(slices.Compact(slices.Clone(dtypes))) == 1 {
			o.results[i].dtype = "_torch." + dtypes[0]
		} else if like >= 0 {
			o.results[i].dtype, o.needed[arrays[like].Name()] = parameterName(arrays[like].Name())+".dtype", true
		}
	}
	return nil
}

// fitsSchema reports whether PyTorch can parse a name. One that it cannot would fail the import of all operators.
func fitsSchema(name string) bool {
	return name != "Ellipsis" && name != "NoneType" && !strings.ContainsFunc(name, func(c rune) bool { return c > unicode.MaxASCII })
}

func (o *operator) inputs(f *function) []*types.Var {
	return slices.DeleteFunc(slices.Clone(f.fields), func(v *types.Var) bool { return o.returns(v.Name()) })
}

func (f *function) index(name string) int {
	return slices.IndexFunc(f.fields, func(v *types.Var) bool { return v.Name() == name })
}

// dtypes returns PyTorch's name for the elements of an array, in each instance.
func (f *function) dtypes(name string) (names []string) {
	for _, in := range f.instances {
		element := types.Unalias(in.fields[f.index(name)].Type()).(*types.Named).TypeArgs().At(0)
		goName := kernels.TileName(element)
		if basic, ok := element.Underlying().(*types.Basic); ok && goName == "" {
			goName = types.Typ[basic.Kind()].Name()
		}
		goName = cmp.Or(map[string]string{"int": "int64", "uint": "uint64", "TF32": "float32", "Int4x2": "uint8", "Uint4x2": "uint8"}[goName], goName)
		d, _ := dtype.Find(func(d dtype.DType) bool { return d.Go.Name() == goName })
		names = append(names, d.Name)
	}
	return names
}

// gradientOf returns the field of f that has the given name but for "Grad" before it, or "".
func gradientOf(f *function, name string) string {
	i := slices.IndexFunc(f.fields, func(v *types.Var) bool { return strings.EqualFold("grad"+v.Name(), name) })
	if i < 0 {
		return ""
	}
	return f.fields[i].Name()
}

// lookalikes returns two values of f, if there are any, that the Python runtime's differentiate would take for one.
func lookalikes(f *function) (a, b string) {
	key := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	seen := map[string]string{}
	for _, r := range f.operator.results {
		seen[key("grad"+r.name)] = "the gradient of " + r.name
	}
	for _, v := range f.fields {
		if other := seen[key(v.Name())]; other != "" {
			return other, v.Name()
		}
		seen[key(v.Name())] = v.Name()
	}
	return "", ""
}

func checkBackward(f, backward *function) error {
	o := backward.operator
	if f.operator.written != nil || o == nil || o.results == nil || o.written != nil {
		return errors.New("each needs //torch:returns lines, and neither may write an input")
	}
	if a, b := lookalikes(f); a != "" {
		return fmt.Errorf("it could not tell %s from %s, since case and underscores do not count here: rename one", a, b)
	}
	for _, v := range backward.fields {
		of := gradientOf(f, v.Name())
		if o.returns(v.Name()) && (of == "" || f.operator.returns(of) || !isArray(f.fields[f.index(of)].Type())) {
			return fmt.Errorf("its result %s is not named Grad and then an input array of %s", v.Name(), f.obj.Name())
		} else if !o.returns(v.Name()) && f.index(v.Name()) < 0 && !f.operator.returns(of) {
			return fmt.Errorf("its input %s is neither a field of %s, nor named Grad and then a result of it", v.Name(), f.obj.Name())
		}
	}
	if slices.ContainsFunc(o.results, func(r result) bool { return r.dtype == "" }) {
		return errors.New("a result's dtype follows from no input: give it the field that the gradient is of")
	}
	return nil
}
