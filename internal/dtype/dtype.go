// Package dtype relates Go's element types to their names in tensor files and in Python.
package dtype

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/gotile/gotile/internal/narrow"
	"github.com/gotile/gotile/tile"
)

// DType is a type of element that other libraries know too.
type DType struct {
	Go          reflect.Type
	Name        string // PyTorch's
	NumPy       string // a .npy file's, without the byte order; "" if it has none
	Safetensors string
	DLPack      DLPack
}

var all = []DType{
	{reflect.TypeFor[bool](), "bool", "b1", "BOOL", dlBool | 8},
	{reflect.TypeFor[int8](), "int8", "i1", "I8", dlInt | 8},
	{reflect.TypeFor[int16](), "int16", "i2", "I16", dlInt | 16},
	{reflect.TypeFor[int32](), "int32", "i4", "I32", dlInt | 32},
	{reflect.TypeFor[int64](), "int64", "i8", "I64", dlInt | 64},
	{reflect.TypeFor[uint8](), "uint8", "u1", "U8", dlUint | 8},
	{reflect.TypeFor[uint16](), "uint16", "u2", "U16", dlUint | 16},
	{reflect.TypeFor[uint32](), "uint32", "u4", "U32", dlUint | 32},
	{reflect.TypeFor[uint64](), "uint64", "u8", "U64", dlUint | 64},
	{reflect.TypeFor[tile.F16](), "float16", "f2", "F16", dlFloat | 16},
	{reflect.TypeFor[float32](), "float32", "f4", "F32", dlFloat | 32},
	{reflect.TypeFor[float64](), "float64", "f8", "F64", dlFloat | 64},
	{reflect.TypeFor[tile.BF16](), "bfloat16", "V2", "BF16", dlBFloat | 16}, // as ml_dtypes saves it
	{reflect.TypeFor[tile.E4M3](), "float8_e4m3fn", "", "F8_E4M3", dlE4M3 | 8},
	{reflect.TypeFor[tile.E5M2](), "float8_e5m2", "", "F8_E5M2", dlE5M2 | 8},
	{reflect.TypeFor[tile.E8M0](), "float8_e8m0fnu", "", "F8_E8M0", dlE8M0 | 8},
	{reflect.TypeFor[tile.E2M1x2](), "float4_e2m1fn_x2", "", "F4", dlE2M1 | 8},
}

// Find returns the first type that matches.
func Find(matches func(DType) bool) (DType, bool) {
	for _, d := range all {
		if matches(d) {
			return d, true
		}
	}
	return DType{}, false
}

// Of returns the type whose bytes mean what those of t do. TF32 is a float32 with some bits unused,
// and other libraries keep pairs of integers in a uint8.
func Of(t reflect.Type) (DType, bool) {
	kind := t.Kind()
	switch {
	case kind == reflect.Int:
		kind = reflect.Int64
	case kind == reflect.Uint:
		kind = reflect.Uint64
	case t == reflect.TypeFor[tile.TF32]():
		kind = reflect.Float32
	case t == reflect.TypeFor[tile.Int4x2](), t == reflect.TypeFor[tile.Uint4x2]():
		kind = reflect.Uint8
	}
	return Find(func(d DType) bool { return d.Go == t || kind != reflect.Struct && d.Go.Kind() == kind })
}

// IsCode reports whether t is a pair or a scale. One that stands alone is given as its byte.
func IsCode(t reflect.Type) bool {
	return t.PkgPath() == reflect.TypeFor[tile.Grid]().PkgPath() && narrow.IsCode(t.Name())
}

// Size is that of an element, in bytes.
func (d DType) Size() int { return int(d.Go.Size()) }

// DLPack is a DLDataType: its code, shifted left by 8, and its bits. It has one lane, or two of 4 bits.
type DLPack int64

const (
	dlInt    DLPack = 0 << 8
	dlUint   DLPack = 1 << 8
	dlFloat  DLPack = 2 << 8
	dlBFloat DLPack = 4 << 8
	dlBool   DLPack = 6 << 8
	dlE4M3   DLPack = 10 << 8
	dlE5M2   DLPack = 12 << 8
	dlE8M0   DLPack = 14 << 8
	dlE2M1   DLPack = 17 << 8
)

func (code DLPack) String() string {
	if d, ok := Find(func(d DType) bool { return d.DLPack == code }); ok {
		return d.Name
	}
	return fmt.Sprintf("DLPack's type %d, of %d bits", code>>8, code&0xff)
}

// ElementOf returns T if t is tile.Array[T].
func ElementOf(t reflect.Type) (reflect.Type, bool) {
	if t.PkgPath() != reflect.TypeFor[tile.Grid]().PkgPath() || !strings.HasPrefix(t.Name(), "Array[") {
		return nil, false
	}
	ptr, _ := t.MethodByName("Ptr")
	return ptr.Type.Out(0).Elem(), true
}
