package tile

import (
	"reflect"
	"unsafe"

	"github.com/gotile/gotile/internal/diag"
	"github.com/gotile/gotile/internal/narrow"
)

// Float is any floating-point type, Go's or narrow.
type Float interface {
	~float32 | ~float64 | F16 | BF16 | TF32 | E4M3 | E5M2
}

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number is any Float or Integer.
type Number interface{ Float | Integer }

// Convert returns v as a To, on the host or in a kernel. To a float it rounds
// once, to nearest even, and to E4M3 and E5M2 it saturates at the largest finite
// value. From a float to an integer it truncates and saturates, and NaN gives 0.
// Between integers it wraps, as Go does.
func Convert[To, From Number](v From) To { return convert[To](v, numberOf[To](), numberOf[From]()) }

// Bitcast returns the To that has v's bits. The two types have the same size.
func Bitcast[To, From Number](v From) To {
	if sizeOf[To]() != sizeOf[From]() {
		diag.Fail("Bitcast needs types of one size, and %T has %d bytes where %T has %d", v, sizeOf[From](), *new(To), sizeOf[To]())
	}
	return cast[To](v)
}

// number says how a type's bits stand for a value.
type number struct {
	class  class
	format *narrow.Format // of a narrow float
}

type class uint8

const (
	signed class = iota
	unsigned
	single
	double
	narrowFloat
)

func numberOf[T any]() number {
	switch any((*T)(nil)).(type) {
	case *F16:
		return number{narrowFloat, narrow.F16}
	case *BF16:
		return number{narrowFloat, narrow.BF16}
	case *TF32:
		return number{narrowFloat, narrow.TF32}
	case *E4M3:
		return number{narrowFloat, narrow.E4M3}
	case *E5M2:
		return number{narrowFloat, narrow.E5M2}
	}
	switch kind := reflect.TypeFor[T]().Kind(); {
	case kind == reflect.Float32:
		return number{class: single}
	case kind == reflect.Float64:
		return number{class: double}
	case reflect.Int <= kind && kind <= reflect.Int64:
		return number{class: signed}
	case kind < reflect.Uint || kind > reflect.Uintptr:
		diag.Fail("%v is not a number, so it has no arithmetic: use Map2 or Reduce with a function", reflect.TypeFor[T]())
	}
	return number{class: unsigned}
}

// convert goes through int64, uint64 or float64, whichever holds v exactly.
func convert[To, From any](v From, to, from number) To {
	if to == from && to.class >= single {
		return cast[To](v)
	}
	switch from.class {
	case signed:
		spare := 64 - 8*sizeOf[From]()
		return fromInteger[To](int64(bitsOf(v))<<spare>>spare, to, (*narrow.Format).FromInt)
	case unsigned:
		return fromInteger[To](bitsOf(v), to, (*narrow.Format).FromUint)
	case single:
		return fromFloat[To](float64(cast[float32](v)), to)
	case double:
		return fromFloat[To](cast[float64](v), to)
	}
	return fromFloat[To](float64(from.format.Float32(uint32(bitsOf(v)))), to)
}

func fromInteger[To any, N int64 | uint64](n N, to number, round func(*narrow.Format, N) uint32) To {
	switch to.class {
	case single:
		return cast[To](float32(n))
	case double:
		return cast[To](float64(n))
	case narrowFloat:
		return fromBits[To](uint64(round(to.format, n)))
	}
	return fromBits[To](uint64(n))
}

func fromFloat[To any](x float64, to number) To {
	switch to.class {
	case signed:
		return fromBits[To](uint64(narrow.Signed(x, 8*sizeOf[To]())))
	case unsigned:
		return fromBits[To](narrow.Unsigned(x, 8*sizeOf[To]()))
	case single:
		return cast[To](float32(x))
	case double:
		return cast[To](x)
	}
	return fromBits[To](uint64(to.format.FromFloat(x)))
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}

// cast returns v's bits as a To of the same size.
func cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

func bitsOf[T any](v T) uint64 {
	switch unsafe.Sizeof(v) {
	case 1:
		return uint64(cast[uint8](v))
	case 2:
		return uint64(cast[uint16](v))
	case 4:
		return uint64(cast[uint32](v))
	}
	return cast[uint64](v)
}

func fromBits[T any](bits uint64) T {
	switch sizeOf[T]() {
	case 1:
		return cast[T](uint8(bits))
	case 2:
		return cast[T](uint16(bits))
	case 4:
		return cast[T](uint32(bits))
	}
	return cast[T](bits)
}
