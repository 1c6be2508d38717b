// Package kernels finds the kernels of a Go package, and builds programs around them.
package kernels

import (
	"go/types"
	"iter"
	"slices"

	"github.com/gotile/gotile/internal/source"
)

// Module is gotile's import path.
const Module = "github.com/gotile/gotile"

// Of returns the kernel types that a package declares, and its aliases of any, in order of name.
func Of(pkg *types.Package) (found []*types.TypeName) {
	for _, name := range pkg.Scope().Names() {
		if obj, ok := pkg.Scope().Lookup(name).(*types.TypeName); ok && Is(obj.Type()) {
			found = append(found, obj)
		}
	}
	return found
}

// Is reports whether t, or a pointer to it, is a kernel type.
func Is(t types.Type) bool {
	method := func(name string) *types.Signature {
		obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		if fn, ok := obj.(*types.Func); ok {
			return fn.Signature()
		}
		return new(types.Signature)
	}
	_, isStruct := t.Underlying().(*types.Struct)
	grid, run := method("Grid"), method("Run")
	return isStruct && grid.Params().Len() == 0 && grid.Results().Len() == 1 && TileName(grid.Results().At(0).Type()) == "Grid" &&
		run.Results().Len() == 0 && run.Params().Len() == 1 && TileName(run.Params().At(0).Type()) == "Block"
}

// TileName returns the name of a type of package tile, and "" for any other.
func TileName(t types.Type) string { return nameIn(source.TilePath, t) }

// IsLayout reports whether t is layout.Layout.
func IsLayout(t types.Type) bool { return nameIn(source.LayoutPath, t) == "Layout" }

// IsQueue reports whether t is gotile.Queue.
func IsQueue(t types.Type) bool { return nameIn(Module, t) == "Queue" }

// IsNarrow reports whether t is one of package tile's floats.
func IsNarrow(t types.Type) bool {
	return slices.Contains([]string{"F16", "BF16", "TF32", "E4M3", "E5M2"}, TileName(t))
}

func nameIn(importPath string, t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == importPath {
		return named.Obj().Name()
	}
	return ""
}

// Types returns the named types of a package that need no type arguments and are no interfaces.
func Types(pkg *types.Package) (found []types.Type) {
	for _, name := range pkg.Scope().Names() {
		obj, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if ok && !obj.IsAlias() && TypeParams(obj.Type()) == 0 && !types.IsInterface(obj.Type()) {
			found = append(found, obj.Type())
		}
	}
	return found
}

// TypeParams counts the type arguments that t lacks.
func TypeParams(t types.Type) int {
	if s, ok := t.(*types.Signature); ok {
		return s.TypeParams().Len()
	} else if generic, ok := t.(interface {
		TypeParams() *types.TypeParamList
		TypeArgs() *types.TypeList
	}); ok {
		return generic.TypeParams().Len() - generic.TypeArgs().Len()
	}
	return 0
}

// Numbers returns the named element types, from package tile or Go's own.
func Numbers(tile *types.Package, names ...string) (found []types.Type) {
	for _, name := range names {
		obj := types.Universe.Lookup(name)
		if obj == nil {
			obj = tile.Scope().Lookup(name)
		}
		found = append(found, obj.Type())
	}
	return found
}

// Tile returns package tile, as the package of a kernel or of a function that takes a queue sees it.
func Tile(t types.Type) *types.Package {
	method := "Run"
	if s, ok := t.(*types.Signature); ok {
		t, method = s.Params().At(0).Type(), "Launch"
	}
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, method)
	return types.Unalias(found.(*types.Func).Signature().Params().At(0).Type()).(*types.Named).Obj().Pkg()
}

// Instances yields ways to give t its type arguments from among the candidates, and what each makes of t.
func Instances(t types.Type, candidates []types.Type) iter.Seq2[[]types.Type, types.Type] {
	return func(yield func([]types.Type, types.Type) bool) {
		choices := make([]int, TypeParams(t))
		if len(choices) == 0 {
			yield(nil, t)
			return
		}
		const maxTries = 1 << 14
		for range maxTries {
			args := make([]types.Type, len(choices))
			for i, choice := range choices {
				args[i] = candidates[choice]
			}
			if instance, err := types.Instantiate(nil, t, args, true); err == nil && !yield(args, instance) {
				return
			}
			i := len(choices) - 1
			for ; i >= 0 && choices[i] == len(candidates)-1; i-- {
				choices[i] = 0
			}
			if i < 0 {
				return
			}
			choices[i]++
		}
	}
}
