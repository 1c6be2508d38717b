package front

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/source"
)

// An instance is a function with types for its type parameters, if it has any.
type instance struct {
	*source.Func
	typeArgs    []types.Type
	substituted map[types.Type]types.Type
	captures    map[*ast.FuncLit][]*types.Var
}

func (tt *typeTable) instantiate(f *source.Func, typeArgs []types.Type) *instance {
	for _, in := range tt.instances[f] {
		if slices.EqualFunc(in.typeArgs, typeArgs, types.Identical) {
			return in
		}
	}
	in := &instance{f, typeArgs, map[types.Type]types.Type{}, map[*ast.FuncLit][]*types.Var{}}
	for i, p := range f.TypeParams {
		in.substituted[p] = typeArgs[i]
	}
	tt.instances[f] = append(tt.instances[f], in)
	return in
}

// concrete returns t with the type parameters replaced.
func (in *instance) concrete(t types.Type) types.Type {
	if len(in.typeArgs) == 0 {
		return t
	}
	u := in.substituted[t]
	if u == nil {
		u = in.substitute(t)
		in.substituted[t] = u
	}
	return u
}

func (in *instance) substitute(t types.Type) types.Type {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return types.NewPointer(in.concrete(t.Elem()))
	case *types.Slice:
		return types.NewSlice(in.concrete(t.Elem()))
	case *types.Array:
		return types.NewArray(in.concrete(t.Elem()), t.Len())
	case *types.Tuple:
		return in.concreteTuple(t)
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, in.concreteTuple(t.Params()), in.concreteTuple(t.Results()), t.Variadic())
	case *types.Struct:
		var fields []*types.Var
		var tags []string
		for f := range t.Fields() {
			tags = append(tags, t.Tag(len(fields)))
			fields = append(fields, types.NewField(f.Pos(), f.Pkg(), f.Name(), in.concrete(f.Type()), f.Embedded()))
		}
		return types.NewStruct(fields, tags)
	case *types.Interface:
		return types.NewInterfaceType(mapped(slices.Collect(t.Methods()), func(m *types.Func) *types.Func {
			return types.NewFunc(m.Pos(), m.Pkg(), m.Name(), in.substitute(m.Type()).(*types.Signature))
		}), nil).Complete()
	case *types.Named:
		return in.substituteNamed(t)
	default:
		return t
	}
}

func (in *instance) substituteNamed(t *types.Named) types.Type {
	obj, args := t.Obj(), mapped(typeArguments(t), in.concrete)
	switch {
	case len(args) > 0:
		u, _ := types.Instantiate(nil, t.Origin(), args, false) // it fails only when asked to validate
		if obj.Parent() == obj.Pkg().Scope() {
			return u
		}
		// A generic type declared in the function may use the function's parameters too.
		for old, known := range in.substituted {
			if named, ok := old.(*types.Named); ok && named.Obj() == obj && types.Identical(named, u) {
				return known
			}
		}
		t = u.(*types.Named)
	case obj.Pos() < in.Decl.Pos() || obj.Pos() >= in.Decl.End():
		return t
	}
	// A type declared in the function is another type in each instance.
	if known := in.substituted[t]; known != nil {
		return known
	}
	u := types.NewNamed(types.NewTypeName(obj.Pos(), obj.Pkg(), obj.Name(), nil), nil, nil)
	in.substituted[t] = u
	u.SetUnderlying(in.concrete(t.Underlying()))
	return u
}

func (in *instance) concreteTuple(t *types.Tuple) *types.Tuple {
	return types.NewTuple(mapped(slices.Collect(t.Variables()), func(v *types.Var) *types.Var {
		return types.NewParam(v.Pos(), v.Pkg(), v.Name(), in.concrete(v.Type()))
	})...)
}
