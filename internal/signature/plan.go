package signature

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/gotile/gotile/internal/view"
)

// FieldError is a refusal of a kernel's field.
type FieldError struct {
	Owner   reflect.Type // the struct that declares the field, or nil for the kernel as a whole
	Field   int
	Message string
}

func (e *FieldError) Error() string { return e.Message }

// A plan is what a type alone tells of how to pack its values, so that a launch needs no reflection.
type plan struct {
	id       uint32
	typ      reflect.Type
	kind     Kind
	size     uintptr
	align    int
	refusal  string  // why no value of the type can be an argument
	definite bool    // its Node is the same for every value
	pieces   []piece // Const
	inWord   bool    // an interface holds the value itself, not its address
	elemSize int     // Array
	fields   []field // Struct; for a fixed array, none
	elem     *plan   // List, Pointer, and a Struct that is a fixed array
}

type field struct {
	*plan
	name   string
	offset uintptr
}

var (
	plans    sync.Map // of reflect.Type to *plan
	planning sync.Mutex
	planned  = map[reflect.Type]*plan{} // with those still being made
)

func planOf(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	planning.Lock()
	defer planning.Unlock()
	p := makePlan(t)
	if t.Kind() != reflect.Interface && t.Size() == unsafe.Sizeof(uintptr(0)) && !Plain(t) {
		if _, known := plans.Load(t); !known {
			zero := reflect.Zero(t).Interface()
			p.inWord = *dataWord(unsafe.Pointer(&zero)) == nil
		}
	}
	plans.Store(t, p)
	return p
}

func dataWord(iface unsafe.Pointer) *unsafe.Pointer { return &(*[2]unsafe.Pointer)(iface)[1] }

func makePlan(t reflect.Type) *plan {
	if p := planned[t]; p != nil {
		return p
	}
	p := &plan{id: uint32(len(planned) + 1), typ: t, size: t.Size(), align: t.Align()}
	planned[t] = p
	switch {
	case isArray(t):
		ptr, _ := t.MethodByName("Ptr")
		p.kind, p.elemSize = Array, int(ptr.Type.Out(0).Elem().Size())
	case t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Type == reflect.TypeFor[view.Packed]():
		p.refusal = fmt.Sprintf("%v is defined from tile.Array, and so has lost its methods: make it an alias, or a struct that embeds one", t)
	case t.PkgPath() == module+"/tile" && strings.HasPrefix(t.Name(), "Tile["):
		p.kind, p.definite = Struct, true // with no parts: the compiler refuses a use of it, at its line
	case t.PkgPath() == module+"/layout" && !Plain(t):
		p.refusal = fmt.Sprintf("a %v cannot be a run-time value: tag the field `tile:\"const\"`", t)
	case t.Kind() == reflect.Struct:
		planStruct(p)
	case t.Kind() == reflect.Array:
		p.kind, p.elem = Struct, makePlan(t.Elem())
		p.definite = p.elem.definite
		if p.elem.kind == Data && p.elem.refusal == "" && Plain(t) {
			p.kind = Data
		}
	case t.Kind() == reflect.Slice:
		p.kind = List
		p.elem = makePlan(t.Elem())
		p.definite = p.elem.definite
	case t.Kind() == reflect.Interface:
		p.kind = Interface
	case t.Kind() == reflect.Pointer:
		p.kind = Pointer
		p.elem = makePlan(t.Elem())
	case t.Kind() == reflect.String:
		p.refusal = "a string cannot be a run-time value: tag the field `tile:\"const\"`"
	case Plain(t):
		p.kind, p.definite = Data, true
	default:
		p.refusal = fmt.Sprintf("a kernel cannot take a %v: use numbers, tile.Array, or structs, slices and interfaces of those", t)
	}
	return p
}

func planStruct(p *plan) {
	p.kind = Struct
	data, definite := Plain(p.typ), true
	for i := range p.typ.NumField() {
		f := p.typ.Field(i)
		part := planField(f)
		p.fields = append(p.fields, field{part, f.Name, f.Offset})
		data = data && part.kind == Data && part.refusal == ""
		definite = definite && part.definite
	}
	if p.definite = definite; data {
		p.kind = Data
	}
}

func planField(f reflect.StructField) *plan {
	tag, tagged := f.Tag.Lookup("tile")
	switch {
	case !tagged && !strings.HasPrefix(string(f.Tag), "tile:"):
		return makePlan(f.Type)
	case tag != "const":
		return &plan{refusal: fmt.Sprintf("unknown tag `%s`: the only one is `tile:\"const\"`", f.Tag)}
	case !madeOf(f.Type, true):
		return &plan{refusal: fmt.Sprintf("a %v cannot be const: use numbers, bools, strings, or fixed arrays and structs of those", f.Type)}
	}
	return &plan{typ: f.Type, kind: Const, size: f.Type.Size(), pieces: appendPieces(nil, f.Type, 0)}
}

// A piece is a part of a constant that decides its value, as padding does not.
type piece struct {
	offset, size uintptr
	isString     bool
}

func appendPieces(pieces []piece, t reflect.Type, offset uintptr) []piece {
	switch last := len(pieces) - 1; {
	case t.Size() == 0:
	case t.Kind() == reflect.Array:
		for i := range t.Len() {
			pieces = appendPieces(pieces, t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			pieces = appendPieces(pieces, t.Field(i).Type, offset+t.Field(i).Offset)
		}
	case t.Kind() == reflect.String:
		pieces = append(pieces, piece{offset, 0, true})
	case last >= 0 && !pieces[last].isString && pieces[last].offset+pieces[last].size == offset:
		pieces[last].size += t.Size()
	default:
		pieces = append(pieces, piece{offset, t.Size(), false})
	}
	return pieces
}

const module = "github.com/gotile/gotile"

func isArray(t reflect.Type) bool {
	return t.PkgPath() == module+"/tile" && strings.HasPrefix(t.Name(), "Array[")
}

// Plain reports whether t is plain data: a number, a bool, or an array or struct of those.
func Plain(t reflect.Type) bool { return madeOf(t, false) }

func madeOf(t reflect.Type, stringsToo bool) bool {
	switch t.Kind() {
	case reflect.Array:
		return madeOf(t.Elem(), stringsToo)
	case reflect.Struct:
		for i := range t.NumField() {
			if !madeOf(t.Field(i).Type, stringsToo) {
				return false
			}
		}
		return true
	case reflect.String:
		return stringsToo
	}
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
}
