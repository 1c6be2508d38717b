package overlap

import (
	"fmt"
	"reflect"

	"github.com/gotile/gotile/internal/view"
)

// Held is [In], for all the arrays that a value holds in its fields, lists and interfaces, as a user's function may.
// Like a launch, it follows a pointer only where an interface holds it.
func Held(name string, value any) Argument { return Argument{name: name, holder: value} }

// These are beyond what a kernel takes, and end the walk of a value that refers to itself.
const (
	maxDepth = 128
	maxParts = 1 << 26
)

// checkHeld tests the arrays of one argument against all that are written.
func checkHeld(arguments []Argument, holder int) error {
	var c conflict
	found, s := false, newSearch(1)
	w := walk{visit: func(held footprint) bool {
		held.index = holder
		s.steps += len(arguments) // so that a long list alone does not end the search
		for i := range arguments {
			if out := arguments[i].footprint; out.size > 0 && out.use == written && s.overlaps(&out, &held) {
				out.index = i
				c, found = s.conflict(&out, &held), true
				return false
			}
		}
		return true
	}}
	switch whole := w.through(reflect.Indirect(reflect.ValueOf(arguments[holder].holder)), 0); {
	case found:
		return c.describe(arguments)
	case !whole:
		return fmt.Errorf("%s is nested more than %d deep, or has more than %d parts: does it refer to itself?", arguments[holder].name, maxDepth, maxParts)
	}
	return nil
}

// A walk visits the arrays in a value that have elements, until visit returns false.
type walk struct {
	visit func(footprint) bool
	parts int
}

// through reports whether it came to the end of v.
func (w *walk) through(v reflect.Value, depth int) bool {
	if w.parts++; w.parts > maxParts || depth > maxDepth {
		return false
	}
	switch v.Kind() {
	case reflect.Interface:
		return w.through(reflect.Indirect(v.Elem()), depth+1)
	case reflect.Array, reflect.Slice:
		if v.Type().Elem().Kind() <= reflect.Complex128 { // numbers
			return true
		}
		for i := range v.Len() {
			if !w.through(v.Index(i), depth+1) {
				return false
			}
		}
	case reflect.Struct:
		if v.NumField() == 2 && v.Field(1).Type() == reflect.TypeFor[view.Packed]() {
			f := reflected(v)
			return f.size == 0 || w.visit(f)
		}
		for i := range v.NumField() {
			if !w.through(v.Field(i), depth+1) {
				return false
			}
		}
	}
	return true
}

// reflected gives the footprint of a tile.Array. It goes field by field, since reflect will not hand over an unexported value whole.
func reflected(array reflect.Value) footprint {
	element, inside := array.Field(0).Type().Elem().Elem(), array.Field(1)
	return footprintOfView(&view.Packed{
		Buffer: (*view.Buffer)(inside.FieldByName("Buffer").UnsafePointer()),
		Offset: int(inside.FieldByName("Offset").Int()),
		Layout: (*view.Layout)(inside.FieldByName("Layout").UnsafePointer()),
	}, int(element.Size()), read)
}
