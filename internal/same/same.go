// Package same says when two devices have computed the same plain data: the
// same bits, but for a NaN's payload and a struct's padding.
package same

import (
	"math"
	"reflect"
	"unsafe"
)

// Value reports whether x and y are the same.
func Value[T any](x, y T) bool {
	size := unsafe.Sizeof(x)
	if unsafe.String((*byte)(unsafe.Pointer(&x)), size) == unsafe.String((*byte)(unsafe.Pointer(&y)), size) {
		return true
	}
	a, b := x, y // only these copies escape
	return fields(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}

// narrow is a narrow float of package tile.
type narrow interface{ Float32() float32 }

func fields(x, y reflect.Value) bool {
	switch x.Kind() {
	case reflect.Float32, reflect.Float64:
		return floats(x.Float(), y.Float())
	case reflect.Array:
		for i := range x.Len() {
			if !fields(x.Index(i), y.Index(i)) {
				return false
			}
		}
		return true
	case reflect.Struct:
		if x.Type().PkgPath() == "github.com/gotile/gotile/tile" {
			if a, ok := pointer(x).(narrow); ok {
				return floats(float64(a.Float32()), float64(pointer(y).(narrow).Float32()))
			}
		}
		for i := range x.NumField() {
			if !fields(x.Field(i), y.Field(i)) {
				return false
			}
		}
		return true
	}
	return x.Equal(y)
}

// pointer returns v's address, even if v is an unexported field.
func pointer(v reflect.Value) any {
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Interface()
}

func floats(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}
