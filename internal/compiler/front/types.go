package front

import (
	"go/types"
	"slices"

	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/source"
)

var basicKinds = [...]ir.Kind{
	types.Bool: ir.Bool, types.UntypedBool: ir.Bool,
	types.Int: ir.I64, types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64,
	types.Uint: ir.U64, types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64, types.Uintptr: ir.U64,
	types.Float32: ir.F32, types.Float64: ir.F64,
	types.UntypedInt: ir.I64, types.UntypedRune: ir.I32, types.UntypedFloat: ir.F64, types.UntypedNil: ir.Invalid,
}

var narrowKinds = map[string]ir.Kind{
	"f16": ir.F16, "bf16": ir.BF16, "tf32": ir.TF32, "e4m3": ir.E4M3, "e5m2": ir.E5M2,
	"e8m0": ir.E8M0, "e2m1x2": ir.E2M1x2, "int4x2": ir.U8, "uint4x2": ir.U8,
}

// kindOf returns Invalid unless t is a number or bool.
func kindOf(t types.Type) ir.Kind {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return basicKinds[basic.Kind()]
	}
	return narrowKinds[opaqueName(t)]
}

// isNumber reports whether t has arithmetic. A type declared from a narrow float has none.
func isNumber(t types.Type) bool {
	k := kindOf(t)
	if isWrapped(t) {
		return k.IsNarrow() && tileName(t) != ""
	}
	return k != ir.Invalid && k != ir.Bool
}

// isWrapped reports whether t is a struct that stands for one scalar: a narrow float, a pair or a scale.
func isWrapped(t types.Type) bool { return narrowKinds[opaqueName(t)] != ir.Invalid }

// tileName returns the name of a type of package tile, and "" for any other.
func tileName(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == source.TilePath {
		return named.Obj().Name()
	}
	return ""
}

// opaqueName tells the opaque types of package tile apart, and types declared
// from them, by the one field of their stand-ins. It is "" for any other type.
func opaqueName(t types.Type) string {
	s, ok := t.Underlying().(*types.Struct)
	if !ok || s.NumFields() != 1 || s.Field(0).Pkg() == nil || s.Field(0).Pkg().Path() != source.TilePath {
		return ""
	}
	return s.Field(0).Name()
}

// typeArguments returns those of a named type, or of the one that t points to.
func typeArguments(t types.Type) []types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return slices.Collect(named.TypeArgs().Types())
	}
	return nil
}

// elemOf returns the element type of a pointer, slice or array.
func elemOf(t types.Type) types.Type { return t.Underlying().(interface{ Elem() types.Type }).Elem() }

func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

func isString(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

// itemCount and itemType describe the fields of a struct or the elements of an array.
func itemCount(t types.Type) int {
	if a, ok := t.Underlying().(*types.Array); ok {
		return int(a.Len())
	}
	return t.Underlying().(*types.Struct).NumFields()
}

func itemType(t types.Type, i int) types.Type {
	if s, ok := t.Underlying().(*types.Struct); ok {
		return s.Field(i).Type()
	}
	return elemOf(t)
}

func typeName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// typeTable remembers what has been worked out about types.
type typeTable struct {
	layouts   map[types.Type]*typeLayout
	instances map[*source.Func][]*instance
}

type typeLayout struct {
	plain   bool  // numbers and bools alone
	scalars int   // how many it holds, or anything past maxScalars
	size    int   // if plain
	offsets []int // of a plain struct's fields
}

func newTypeTable() *typeTable {
	return &typeTable{map[types.Type]*typeLayout{}, map[*source.Func][]*instance{}}
}

func (tt *typeTable) layoutOf(t types.Type) *typeLayout {
	if l := tt.layouts[t]; l != nil {
		return l
	}
	l := &typeLayout{scalars: 1}
	tt.layouts[t] = l
	if k := kindOf(t); k != ir.Invalid || opaqueName(t) != "" {
		l.plain, l.size = k != ir.Invalid, k.Size()
		return l
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		elem := tt.layoutOf(u.Elem())
		l.plain, l.size = elem.plain, elem.size*int(u.Len())
		l.scalars = max(elem.scalars, 1) * int(min(u.Len(), maxScalars+1))
	case *types.Struct:
		l.plain, l.scalars = true, 0
		for f := range u.Fields() {
			field := tt.layoutOf(f.Type())
			l.plain, l.scalars = l.plain && field.plain, l.scalars+max(field.scalars, 1)
		}
		if l.plain {
			l.size = int(source.Sizes.Sizeof(t))
			l.offsets = mapped(source.Sizes.Offsetsof(slices.Collect(u.Fields())), func(n int64) int { return int(n) })
		}
	}
	l.scalars = min(l.scalars, maxScalars+1)
	return l
}

func (tt *typeTable) sizeOf(t types.Type) int { return tt.layoutOf(t).size }

// offsetOf returns where item i of plain type t starts.
func (tt *typeTable) offsetOf(t types.Type, i int) int {
	if is[*types.Struct](t) {
		return tt.layoutOf(t).offsets[i]
	}
	return i * tt.sizeOf(elemOf(t))
}

// isLarge reports whether t is an array that is better indexed in memory than by selects.
func (tt *typeTable) isLarge(t types.Type) bool {
	l := tt.layoutOf(t)
	return l.plain && l.scalars > maxInSelects && is[*types.Array](t)
}

// mustBeSupported refuses a type of which kernel code can hold no value.
func (c *compiler) mustBeSupported(t types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Map:
		c.forbid("kernel code cannot use maps; use a fixed array, a switch or a tile.Array")
	case *types.Chan:
		c.forbid("kernel code cannot use channels; share data through arrays, with atomics or Sync")
	case *types.Basic:
		if u.Info()&types.IsComplex != 0 {
			c.forbid("kernel code has no complex numbers; use a struct of two floats")
		} else if u.Kind() == types.UnsafePointer {
			c.forbid(noUnsafe)
		}
	}
	if c.layoutOf(t).scalars > maxScalars {
		c.fail("a value of type %s holds more than the limit of %d numbers; keep it in a tile.Array or tile.Shared, and use one part at a time", typeName(t), maxScalars)
	}
}

const noUnsafe = "kernel code cannot use package unsafe; use tile.Bitcast for numbers, and tile.Reinterpret for arrays"

// mustBePlain refuses elements of a tile or array that memory cannot hold.
func (c *compiler) mustBePlain(t types.Type) {
	if l := c.layoutOf(t); !l.plain || l.size == 0 {
		c.fail("%s cannot be an element of a tile or array; use numbers, bools, or arrays and structs of those", typeName(t))
	}
}
